"""Whatever a request names, the server keeps to its own folders; past a limit, it does no work."""

import io
import json
import os
from fractions import Fraction
from urllib.parse import quote, urlencode

import av
import numpy as np
import pytest
from platformdirs import user_data_path

from signtext.corpora.manifest import read_corpus
from signtext.server.corrections import default_folder

LINE = json.dumps({"keep_video": True, "lines": [{"start": 0, "end": 1, "text": "../A."}]}) + "\n"


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_name_decides_nothing_about_where_a_correction_goes(serve, npy, tmp_path):
    (own := tmp_path / "own.npy").write_text("mine")
    client = serve()
    for name in (own, "../own.npy", "../../own.npy", "..\\own.npy", "a\0.npy"):
        path = f"/api/corrections?{urlencode({'name': name})}"
        assert client.send("POST", path, LINE.encode() + npy).status == 201
    [clip] = read_corpus(tmp_path / "corrections").splits["train"]
    outside = {name for name in files_in(tmp_path) if not name.startswith("corrections/")}
    assert outside == {"own.npy"} and own.read_text() == "mine"
    assert clip.media.parent == tmp_path / "corrections/media" and clip.media.stem.isalnum()


def test_a_saved_manifests_paths_are_kept_and_never_opened(serve, npy, tmp_path):
    client = serve()
    client.send("POST", "/api/corrections?name=a.npy", LINE.encode() + npy).read()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "corrections/train.jsonl").write_text('{"id": "a", "media": "../pipe"}\n')
    saved = client.send("POST", "/api/corrections?name=a.npy", LINE.encode() + npy)
    assert json.load(saved) == {"saved": 1, "clips": 2}


def test_no_route_takes_a_path(serve, tmp_path):
    (own := tmp_path / "own.mp4").write_text("mine")
    client = serve()
    assert client.send("GET", "/page/api.js").status == 200
    for path in ("../api.py", "%2e%2e/api.py", "..%2fapi.py", "..%5capi.py", own, "%00"):
        assert client.send("GET", f"/page/{path}").status == 404
    for job in ("..", quote(str(own), safe=""), "..%2f..%2fown.mp4"):
        assert client.send("DELETE", f"/api/jobs/{job}").status == 404
    (link := tmp_path / "link.mp4").symlink_to(own)
    body = json.dumps({"input": str(link), "segments": []})
    document = client.send("POST", "/api/transcripts/eaf", body).read().decode()
    assert "file:///link.mp4" in document and "own.mp4" not in document
    assert own.read_text() == "mine"


def test_an_uploaded_playlist_is_not_followed(serve, tmp_path):
    (tmp_path / "own.webm").write_bytes(video(1))
    playlist = f"ffconcat version 1.0\nfile {tmp_path / 'own.webm'}\n".encode()
    client = serve()
    assert "not a video" in client.events(playlist, "name=a.ffconcat")[-1]["detail"]
    saved = client.send("POST", "/api/corrections?name=a.ffconcat", LINE.encode() + playlist)
    assert "not a video" in json.load(saved)["detail"]


def test_a_models_languages_cannot_move_the_corrections(fake):
    model = fake.description.model_copy(
        update={"sign_language": "/a/..", "written_language": "/.."}
    )
    assert default_folder(model).resolve().parent == user_data_path("signtext") / "corrections"


def video(seconds, **options):
    """Two frames so far apart. A live recording declares no length."""
    with av.open(file := io.BytesIO(), "w", "webm", options) as container:
        stream = container.add_stream("libvpx", rate=25, width=32, height=32)
        for second in (0, seconds):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
            frame.pts, frame.time_base = second, Fraction(1)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


@pytest.mark.parametrize("live", ["0", "1"])
@pytest.mark.slow
def test_past_the_stated_limits_nothing_is_translated_or_kept(serve, fake, stored, tmp_path, live):
    client, long = serve(), video(30 * 60 + 1, live=live)
    assert "limit of 30 minutes" in client.events(long, "name=a.webm")[-1]["detail"]
    saved = client.send("POST", "/api/corrections?name=a.webm", LINE.encode() + long)
    assert saved.status == 422 and "limit of 30 minutes" in json.load(saved)["detail"]
    # Not a byte of these is sent.
    for route, megabytes in [("translations", 500), ("corrections", 504), ("transcripts/srt", 4)]:
        connection = client.announce(megabytes * 10**6 + 1, f"/api/{route}")
        assert connection.getresponse().status == 413
        connection.close()
    assert not fake.paths and not stored() and not (tmp_path / "corrections").exists()
