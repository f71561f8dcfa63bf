import pytest

from signtext.core.errors import InputError
from signtext.formats.lines import read_lines, read_paired_lines, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("ended", [True, False])
def test_only_newlines_end_lines_and_empty_ones_stay(tmp_path, encoding, newline, ended):
    lines = ["", "a\u2028b\x85c\x0cd\x0be\x1cf", "", "grüße"]
    path = tmp_path / "lines"
    path.write_bytes((newline.join(lines) + newline * ended).encode(encoding))
    assert read_lines(path) == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a\n", "has 1 lines but ref has 2; each reference"),
        (b"a\nb\n\n", "has 3 lines but ref has 2; the longer one ends in empty lines"),
        ("ä\nb\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_refusals(tmp_path, content, message):
    (tmp_path / "hyp").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_paired_lines(tmp_path / "hyp", ["a", "b"], "ref")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "program"),
    [("a.SRT", "subtitle editor"), ("a.csv", "Excel"), ("a.txt", "text editor")],
)
def test_the_advice_on_encodings_fits_the_kind_of_file(tmp_path, encoding, name, program):
    (tmp_path / name).write_bytes("Grüße".encode(encoding))
    with pytest.raises(InputError, match=f"save it as UTF-8 .*{program}"):
        read_text(tmp_path / name)


def test_accents_and_odd_spaces_read_as_in_the_clean_file(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text(
        "\ufeffgru\u200b\u0308ße\xa0an\u202fdie Nach\xadbarn\u2060\nمی\u200cروم\n", "utf-8"
    )
    assert read_lines(path) == ["grüße an die Nachbarn", "می\u200cروم"]


def test_stored_json_keeps_its_spelling(tmp_path):
    line = '{"media": "gru\u0308n 9.00\u202fAM.mov"}\n'
    (tmp_path / "train.jsonl").write_text(line, "utf-8")
    assert read_text(tmp_path / "train.jsonl") == line
