import hashlib
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from signtext.core.errors import SigntextError
from signtext.runtime import downloads
from signtext.runtime.downloads import WheelFiles

CONTENTS = {"maker/one.tflite": b"first", "maker/two.tflite": b"second"}
FILES = WheelFiles(
    "maker",
    "1.0",
    "3.11",
    "manylinux_2_28_x86_64",
    {path: hashlib.sha256(content).hexdigest() for path, content in CONTENTS.items()},
    "MAKER_FILES",
)


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """A wheel in a local folder, which is all the index that pip is given."""
    path = tmp_path / "index" / "maker-1.0-cp311-cp311-manylinux_2_28_x86_64.whl"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in CONTENTS.items():
            archive.writestr(name, content)
        archive.writestr("maker-1.0.dist-info/METADATA", "Name: maker\nVersion: 1.0\n")
        archive.writestr("maker-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path.parent))
    monkeypatch.setattr(downloads, "user_cache_path", lambda name: tmp_path / "cache")
    return path


@pytest.fixture
def fetches(wheel, monkeypatch):
    """Stands in for pip, and counts its runs."""
    runs = []
    monkeypatch.setattr(WheelFiles, "_download", lambda *_: runs.append(1) or wheel)
    return runs


def test_offline_says_what_to_do_and_once_fetched_needs_no_index(wheel, tmp_path):
    away = wheel.rename(tmp_path / "away")
    with pytest.raises(SigntextError, match=r"No matching distribution.*set MAKER_FILES"):
        FILES.read("one.tflite")
    away.rename(wheel)
    assert FILES.read("one.tflite") == b"first"
    wheel.unlink()
    assert FILES.read("two.tflite") == b"second"


def test_simultaneous_first_uses_fetch_once(fetches):
    with ThreadPoolExecutor(8) as pool:
        assert (
            list(pool.map(FILES.read, ["one.tflite", "two.tflite"] * 4))
            == [b"first", b"second"] * 4
        )
    assert len(fetches) == 1


def test_an_interrupted_fetch_or_a_damaged_cache_is_mended(fetches, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupt)
        FILES.read("one.tflite")
    assert not list(tmp_path.rglob("*.tflite"))
    assert FILES.read("one.tflite") == b"first"
    next(tmp_path.rglob("one.tflite")).write_bytes(b"fir")
    assert FILES.read("one.tflite") == b"first"


def test_a_file_with_another_digest_is_never_kept(fetches, tmp_path):
    with pytest.raises(SigntextError, match="wrong SHA-256"):
        replace(FILES, digests={"maker/one.tflite": "0" * 64}).read("one.tflite")
    assert not list(tmp_path.rglob("*.tflite"))


def test_a_named_folder_is_used_and_verified_without_fetching(fetches, tmp_path, monkeypatch):
    monkeypatch.setenv("MAKER_FILES", str(tmp_path))
    (tmp_path / "one.tflite").write_bytes(b"first")
    (tmp_path / "two.tflite").write_bytes(b"other")
    assert FILES.read("one.tflite") == b"first"
    with pytest.raises(SigntextError, match=r"two\.tflite.*MAKER_FILES"):
        FILES.read("two.tflite")
    assert not fetches
