"""One real clip, saved as phones and browsers save theirs, gives the same words each time."""

import json
import logging
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from av.stream import Disposition
from typer.testing import CliRunner

from signtext.cli import app

pytestmark = pytest.mark.slow

MILLISECOND = Fraction(1, 1000)
SPEED = {
    "libx264": {"preset": "veryfast", "crf": "18"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime", "b": "1M"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "b": "1M"},
}


def write(name, timed, codec="libx264", pixels="yuv420p", before=None, after=None, **options):
    with Path(name).open("wb") as file, av.open(file, "w", options=options) as container:
        cover = before(container) if before else []
        stream = container.add_stream(codec, 30, SPEED[codec])
        stream.height, stream.width = timed[0][1].shape[:2]
        stream.pix_fmt = pixels
        stream.time_base = stream.codec_context.time_base = MILLISECOND
        if after:
            after(stream)
        container.mux(cover)
        for time, picture in timed:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = round(time * 1000), MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def cover(container):
    stream = container.add_stream("mjpeg", width=640, height=640, pix_fmt="yuvj420p")
    if container.format.name == "mp4":
        stream.disposition = Disposition.attached_pic
    return stream.encode(av.VideoFrame.from_ndarray(np.zeros((640, 640, 3), np.uint8), "rgb24"))


def hdr(stream):
    """BT.2020 and HLG, as an iPhone tags its video."""
    codec = stream.codec_context
    codec.color_primaries, codec.color_trc, codec.colorspace = 9, 18, 9


def write_copies(timed):
    def each(change):
        return [(time, change(picture)) for time, picture in timed]

    write("clean.mp4", timed, movflags="faststart")
    for turns in (1, 2, 3):
        stored = each(lambda picture, turns=turns: np.rot90(picture, -turns))
        write(f"turned{turns}.mov", stored, after=lambda s, t=turns: s.set_display_rotation(90 * t))
    # 30 frames a second, and then 10 as the light fails.
    write("variable.mp4", timed[:20] + timed[20:-1:3] + timed[-1:])
    write("browser.webm", timed, "libvpx", live="1")
    write("ten-bit.mov", timed, "libx265", "yuv420p10le", after=hdr)
    write("odd.webm", each(lambda picture: picture[1:, 1:]), "libvpx-vp9")
    write("cover.mkv", timed, before=cover)
    write("cover.mp4", timed, before=cover)
    write("latin.mp4", timed, after=lambda stream: stream.container.metadata.update(title="QQQQ"))
    Path("latin.mp4").write_bytes(Path("latin.mp4").read_bytes().replace(b"QQQQ", b"\xe9t\xe9!"))
    clean = Path("clean.mp4").read_bytes()
    Path("-vidéo de Zoe\u0308 (1).MP4").write_bytes(clean)
    with av.open("clean.mp4") as container:
        Path("cut.mp4").write_bytes(clean[: [packet.pos for packet in container.demux()][-7] + 9])


@pytest.fixture(scope="module")
def translated(data, tmp_path_factory):
    """One run of the command: its status, its errors, and the segments of each file."""
    with av.open(data / "wlasl/videos/69546.mp4") as container:
        frames = container.decode(video=0)
        timed = [(f.time, f.to_ndarray(width=426, height=240, format="rgb24")) for f in frames]
    folder, errors = tmp_path_factory.mktemp("phone"), []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda record: errors.append(record.getMessage())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(logging.getLogger("signtext"), "handlers", [handler])
        write_copies(timed)
        names = sorted(path.name for path in folder.iterdir())
        arguments = ["translate", "--format", "json", "--", *names]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    segments = {
        each["input"]: each["segments"] for each in map(json.loads, result.stdout.splitlines())
    }
    assert list(segments) == names
    return folder, result.exit_code, errors, segments


def words(segments):
    return [
        (each["text"], [gloss["gloss"].lower() for gloss in each["glosses"]]) for each in segments
    ]


def test_the_copies_are_as_awkward_as_they_claim(translated):
    folder = translated[0]
    with av.open(folder / "browser.webm") as container:
        assert container.duration is None
    with av.open(folder / "ten-bit.mov") as container:
        assert next(container.decode(video=0)).format.name == "yuv420p10le"
    with av.open(folder / "cover.mkv") as container:
        assert container.streams[0].codec_context.name == "mjpeg"
    with av.open(folder / "cover.mp4") as container:
        assert any(each.disposition & Disposition.attached_pic for each in container.streams)
    with pytest.raises(UnicodeDecodeError):
        av.open(folder / "latin.mp4")


def test_each_copy_gives_the_words_and_times_of_the_clean_clip(translated):
    segments = translated[3]
    [clean] = segments["clean.mp4"]
    assert words([clean])[0][1] == ["yes"]
    assert {name: words(found) for name, found in segments.items()} == dict.fromkeys(
        segments, words([clean])
    )
    for name, [found] in segments.items():
        assert found["start"] == pytest.approx(clean["start"], abs=0.17), name
        assert found["end"] == pytest.approx(clean["end"], abs=0.17), name


def test_only_the_truncated_copy_fails_and_it_says_where_it_ends(translated):
    folder, status, errors, _ = translated
    with av.open(folder / "clean.mp4") as container:
        times = [
            float(packet.pts * packet.time_base) for packet in container.demux() if packet.size
        ]
    [error] = errors
    assert status == 1
    assert error.startswith(
        f"error: cut.mp4: the file is cut short: it ends at {max(times[:-6]):.2f}"
    )
