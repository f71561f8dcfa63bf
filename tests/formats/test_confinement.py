"""A file that names an address or another file reaches neither.

Each is also given to a trusting reader, to show that it would have.
"""

import json
import os
import pickle
import socket
import threading
import xml.sax
from contextlib import suppress

import av
import pytest

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.corpora.preparing import prepare
from signtext.features.probing import duration, picture_size
from signtext.formats.pickles import read_pickle
from signtext.formats.transcripts.elan import read_elan

pytestmark = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


class Bait:
    """A listener on this machine and a named pipe, which note whoever opens them, even from C."""

    def __init__(self, folder):
        self.reached, self._over = set(), False
        self._listener, self.file = socket.create_server(("127.0.0.1", 0)), folder / "other.ts"
        self.address = self._listener.getsockname()
        self.url = f"http://127.0.0.1:{self.address[1]}/other.ts"
        os.mkfifo(self.file)
        waits = {"url": lambda: self._listener.accept()[0], "file": lambda: self.file.open("wb")}
        self._threads = [
            threading.Thread(target=self._watch, args=wait, daemon=True) for wait in waits.items()
        ]
        for thread in self._threads:
            thread.start()

    def _watch(self, name, wait):
        while not self._over:
            with wait():
                self.reached.add(name)

    def close(self):
        self._over = True
        pipe = os.open(self.file, os.O_RDONLY | os.O_NONBLOCK)
        with self._listener, socket.create_connection(self.address):
            for thread in self._threads:
                thread.join()
        os.close(pipe)


@pytest.fixture
def bait(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    bait = Bait(tmp_path)
    yield bait
    bait.close()


PLAYLISTS = {
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
    "concat": "ffconcat version 1.0\nfile {}\n",
}


@pytest.mark.parametrize("target", ["url", "file"])
@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_playlist_posing_as_a_video(tmp_path, bait, kind, target):
    (tmp_path / "frames").mkdir()
    for name in ("a.mp4", "a.m3u8", "a.ffconcat", "frames/1.png"):
        named = bait.url if target == "url" else bait.file.name
        (tmp_path / name).write_text(PLAYLISTS[kind].format(named))
    for name in ("a.mp4", "a.m3u8", "a.ffconcat", "frames"):
        with pytest.raises(InputError, match=r"not a (video|whole image)"):
            picture_size(Source(tmp_path / name))
    assert not bait.reached
    with suppress(av.FFmpegError):
        av.open("a.m3u8", format=kind, options={"protocol_whitelist": "file,http,tcp", "safe": "0"})
    assert bait.reached == {target}


@pytest.mark.parametrize("target", ["url", "file"])
def test_a_manifests_media_is_a_path_and_never_an_address(tmp_path, bait, target):
    media = bait.url if target == "url" else f"concat:{bait.file.name}"
    write_corpus(tmp_path, CorpusInfo("own"), {})
    (tmp_path / "dev.jsonl").write_text(json.dumps({"id": "a", "media": media}))
    [clip] = read_corpus(tmp_path).splits["dev"]
    with pytest.raises(InputError, match="no such file"):
        duration(clip.source())
    # Even where a file has that very name.
    clip.media.parent.mkdir(parents=True, exist_ok=True)
    clip.media.write_text("words")
    with pytest.raises(InputError, match="not a video"):
        duration(Source(clip.media.relative_to(tmp_path)))
    assert not bait.reached
    with suppress(av.FFmpegError):
        av.open(media)
    assert bait.reached == {target}


@pytest.mark.parametrize("target", ["url", "file"])
@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE a [<!ENTITY e SYSTEM "{}">]><ANNOTATION_DOCUMENT>&e;</ANNOTATION_DOCUMENT>',
        '<!DOCTYPE a SYSTEM "{}"><ANNOTATION_DOCUMENT/>',
    ],
    ids=["entity", "definition"],
)
def test_an_elan_file_with_an_outside_part(tmp_path, bait, text, target):
    named = bait.url if target == "url" else bait.file.as_uri()
    (tmp_path / "a.eaf").write_text(text.format(named))
    with pytest.raises(InputError, match="DOCTYPE"):
        read_elan(tmp_path / "a.eaf")
    assert not bait.reached
    trusting = xml.sax.make_parser()
    trusting.setFeature(xml.sax.handler.feature_external_ges, True)
    with suppress(OSError, xml.sax.SAXException):
        trusting.parse("a.eaf")
    assert bait.reached == {target}


def test_an_elan_files_links_are_not_followed(tmp_path, bait):
    (tmp_path / "a.eaf").write_text(
        f"""<ANNOTATION_DOCUMENT xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xmlns:xi="http://www.w3.org/2001/XInclude" xsi:noNamespaceSchemaLocation="{bait.url}">
        <HEADER><MEDIA_DESCRIPTOR MEDIA_URL="{bait.url}" RELATIVE_MEDIA_URL="a%00.mp4"/></HEADER>
        <TIME_ORDER><TIME_SLOT TIME_SLOT_ID="1" TIME_VALUE="0"/>
        <TIME_SLOT TIME_SLOT_ID="2" TIME_VALUE="900"/></TIME_ORDER>
        <TIER TIER_ID="Translation"><ANNOTATION>
        <ALIGNABLE_ANNOTATION ANNOTATION_ID="a" TIME_SLOT_REF1="1" TIME_SLOT_REF2="2">
        <ANNOTATION_VALUE>Hi.<xi:include href="{bait.file}" parse="text"/></ANNOTATION_VALUE>
        </ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
        <EXTERNAL_REF EXT_REF_ID="e" TYPE="ecv" VALUE="{bait.url}"/></ANNOTATION_DOCUMENT>"""
    )
    prepared = prepare("elan", tmp_path / "a.eaf", output=tmp_path / "out", split="dev")
    assert [(clip.text, clip.media) for clip in prepared.splits["dev"]] == [("Hi.", None)]
    assert not bait.reached


@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("url", "curllib.request\nurlopen\n(V{.url}\ntR."),
        ("file", "cnumpy\nloadtxt\n(V{.file}\ntR."),
        ("file", "(Vwith open('other.ts') as file: file.read()\nibuiltins\nexec\n."),
    ],
    ids=["address", "file", "code"],
)
@pytest.mark.filterwarnings("ignore:loadtxt")
def test_a_pickle(tmp_path, bait, target, text):
    (tmp_path / "a.pkl").write_text(text.format(bait))
    with pytest.raises(InputError, match="it would run"):
        read_pickle(tmp_path / "a.pkl")
    assert not bait.reached
    with suppress(OSError):
        pickle.loads((tmp_path / "a.pkl").read_bytes())
    assert bait.reached == {target}
