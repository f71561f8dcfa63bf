import pytest

from signtext.corpora import preparing
from signtext.corpora.manifest import read_corpus


@pytest.fixture
def prepare(tmp_path):
    """Prepare a source, and read the corpus back from disk."""

    def run(kind, source, **options):
        preparing.prepare(kind, source, output=tmp_path / "corpus", **options)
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
