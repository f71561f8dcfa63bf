import pytest

from signtext.core.errors import InputError, SigntextError
from signtext.rephrasing.rephraser import Rephraser

pytestmark = pytest.mark.slow

TEXTS = ["café", 'a "b"', "third"]


class Shouting:
    """Answers the last text first, and notes what it was asked."""

    def __init__(self, name="shouting"):
        self.name, self.asked = name, []

    def propose(self, texts, count):
        for text in reversed(texts):
            self.asked.append(text)
            yield {text: [text.upper()]}


def rephrase(path, texts=TEXTS, name="shouting", count=3):
    backend = Shouting(name)
    found = Rephraser(backend, count, filtered=False).rephrase(texts, path)
    assert found == [(text.upper(),) for text in texts]
    return backend.asked


def test_a_file_cut_at_any_byte_resumes_to_the_same_file(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    path = tmp_path / "kept"
    rephrase(path)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        assert rephrase(path)[::-1] == TEXTS[whole[:size].count(b"}") :]
        assert path.read_bytes() == whole


def test_a_full_disk_loses_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (150, before[1]))
    try:
        with pytest.raises(InputError, match="the same command resumes"):
            rephrase(tmp_path / "kept")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert rephrase(tmp_path / "kept") == TEXTS[1::-1]


def test_other_sentences_in_the_file_stay(tmp_path):
    rephrase(tmp_path / "kept")
    assert rephrase(tmp_path / "kept", ["new", "café", "newer"]) == ["newer", "new"]
    assert rephrase(tmp_path / "kept") == []


@pytest.mark.parametrize("other", [{"name": "whispering"}, {"count": 2}])
def test_a_file_of_other_settings_is_refused(tmp_path, other):
    rephrase(tmp_path / "kept")
    with pytest.raises(InputError, match="was made by shouting,n=3,unfiltered, not"):
        rephrase(tmp_path / "kept", **other)


@pytest.mark.parametrize(
    "content",
    [
        b"My notes",
        b"notes\n",
        b"\xff\xfe\x00",
        b'{"text": "a"}',
        b'{"text": "a", "paraphrases": []}',
    ],
)
def test_a_foreign_file_is_left_as_it_is(tmp_path, content):
    (tmp_path / "kept").write_bytes(content)
    with pytest.raises(InputError, match="choose another file"):
        rephrase(tmp_path / "kept")
    assert (tmp_path / "kept").read_bytes() == content


def test_a_text_that_is_no_sentence_is_not_sent():
    backend = Shouting()
    found = Rephraser(backend, filtered=False).rephrase(["word " * 201, " ", "a"])
    assert found == [(), (), ("A",)] and backend.asked == ["a"]


@pytest.mark.parametrize(
    ("spec", "filtered", "part"),
    [
        ("synonyms", False, "the synonyms back end"),
        ("model", False, "the default model"),
        ("api:any", True, "the filter"),
    ],
)
def test_what_reads_only_english_is_refused_by_name(spec, filtered, part):
    with pytest.raises(SigntextError, match=f"^{part} can read only English.*'de'"):
        Rephraser.named(spec, filtered=filtered, language="de")
