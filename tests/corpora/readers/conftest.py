import pytest

from signtext.corpora.manifest import read_corpus
from signtext.corpora.preparing import prepare_corpus
from signtext.corpora.reading import Options


@pytest.fixture
def prepare(tmp_path):
    """Prepare a source, and read the corpus back from disk."""

    def run(kind, source, **options):
        prepared = prepare_corpus(kind, source, tmp_path / "corpus", Options(**options))
        assert not prepared.failures
        return read_corpus(tmp_path / "corpus")

    return run


@pytest.fixture
def files(tmp_path):
    """Write text files under one folder, and return it."""

    def write(contents):
        for name, text in contents.items():
            path = tmp_path / "source" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return tmp_path / "source"

    return write
