import pytest

from signtext.core.errors import InputError
from signtext.rephrasing.files import read_paraphrases

GOOD = '{"text": "Hi.", "paraphrases": ["Hello."]}'


def test_a_file_as_an_editor_saves_it(tmp_path):
    lines = [GOOD, "", GOOD, GOOD.replace("Hello", "Hé\u2028"), '{"text":"No.","paraphrases":[]}']
    (tmp_path / "file").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_paraphrases(tmp_path / "file") == {"Hi.": ("Hello.", "Hé\u2028."), "No.": ()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (GOOD[:-5], "cut short"),
        ("[]", "needs a text"),
        ('{"text": "Hi.", "paraphrases": "Hello."}', "list of paraphrases"),
        ('{"text": "Hi.", "paraphrases": [3]}', "not text"),
        ('{"text": "Hi.", "paraphrases": [" "]}', "empty"),
        ('{"format_version": 2}', "upgrade"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "file").write_text(f"{GOOD}\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_paraphrases(tmp_path / "file")
