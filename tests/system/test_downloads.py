import base64
import hashlib
import os
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from signtext.core.errors import SigntextError
from signtext.system import downloads, indexes
from signtext.system.downloads import WheelFiles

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
    """A wheel in a local folder, which is all the index that is configured."""
    path = tmp_path / "index" / "maker-1.0-cp311-cp311-manylinux_2_28_x86_64.whl"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in CONTENTS.items():
            archive.writestr(name, content)
        archive.writestr("maker-1.0.dist-info/METADATA", "Name: maker\nVersion: 1.0\n")
        archive.writestr("maker-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_CONFIG_FILE", os.devnull)
    # No test may reach the public index.
    monkeypatch.setattr(indexes, "_PYPI", (tmp_path / "public").as_uri())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path.parent))
    monkeypatch.setattr(downloads, "user_cache_path", lambda name: tmp_path / "cache")
    return path


@pytest.fixture
def fetches(wheel, monkeypatch):
    """Stands in for the download, and counts its runs."""
    runs = []
    monkeypatch.setattr(WheelFiles, "_download", lambda *_: runs.append(1) or wheel)
    return runs


@pytest.fixture
def index(wheel, monkeypatch):
    """A mirror on this machine. Under /private it wants a password, and under /bad it lies."""
    content = wheel.read_bytes()
    password = "Basic " + base64.b64encode(b"ann:secret").decode()

    class Mirror(BaseHTTPRequestHandler):
        def do_GET(self):
            digest = hashlib.sha256(b"" if "/bad/" in self.path else content).hexdigest()
            page = f'<a href="{wheel.name}#sha256={digest}">{wheel.name}</a>'.encode()
            body = content if self.path.endswith(".whl") else page
            refused = "/private/" in self.path and self.headers["Authorization"] != password
            self.send_response(401 if refused else 404 if "/empty/" in self.path else 200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.delenv("PIP_FIND_LINKS")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("variable", "value", "file"),
    [
        ("PIP_INDEX_URL", "http://{}/simple", None),
        ("PIP_INDEX_URL", "http://ann:secret@{}/private/", None),
        ("PIP_EXTRA_INDEX_URL", "http://{0}/empty/ http://{0}/simple", None),
        ("UV_DEFAULT_INDEX", "mirror=http://{}/simple", None),
        ("PIP_CONFIG_FILE", "[global]\nindex_url = http://{}/simple", "pip.conf"),
        ("UV_CONFIG_FILE", '[[index]]\nurl = "http://{}/simple"\ndefault = true', "uv.toml"),
    ],
)
@pytest.mark.slow
def test_a_mirror_is_used_without_pip_and_whatever_it_is_told_to_require(
    index, tmp_path, monkeypatch, variable, value, file
):
    value = value.format(index)
    if file:
        (tmp_path / file).write_text(value)
        # The machine's own files are not the test's to follow.
        monkeypatch.setattr(indexes, "_pip_files", lambda: list(tmp_path.glob("pip.conf")))
    monkeypatch.setenv(variable, str(tmp_path / file) if file else value)
    (tmp_path / "constraints.txt").write_text("maker==2.0")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "constraints.txt"))
    monkeypatch.setenv("PIP_REQUIRE_HASHES", "1")
    monkeypatch.setitem(sys.modules, "pip", None)
    assert FILES.read("one.tflite") == b"first"


@pytest.mark.parametrize(
    ("url", "cause"),
    [("http://ann:mistyped@{}/private/", "HTTP 401"), ("http://{}/bad/", "wrong SHA-256")],
)
def test_a_mirror_that_fails_is_named_without_its_password(
    index, tmp_path, monkeypatch, url, cause
):
    monkeypatch.setenv("PIP_INDEX_URL", url.format(index))
    with pytest.raises(SigntextError, match=f"{index}.*{cause}") as failure:
        FILES.read("one.tflite")
    assert "mistyped" not in str(failure.value) and "public" not in str(failure.value)
    assert not list(tmp_path.rglob("*.tflite"))


def test_offline_says_what_to_do_and_once_fetched_needs_no_index(wheel, tmp_path):
    away = wheel.rename(tmp_path / "away")
    with pytest.raises(SigntextError, match=r"no such wheel.*set MAKER_FILES"):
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
