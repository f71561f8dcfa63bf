import io
import struct
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.features.probing import duration
from signtext.formats import video
from signtext.formats.video import read_pictures, video_size

EVEN = [40 * frame for frame in range(50)]


def numbered(number, height=48, width=64):
    """Eight stripes that spell a number, which no codec blurs away."""
    bits = (number >> np.arange(width) * 8 // width & 1) * 255
    return np.broadcast_to(bits[None, :, None], (height, width, 3)).astype(np.uint8)


def numbers(path, rate=25, **span):
    return [number_of(picture) for picture in read_pictures(Source(path, **span), rate)]


def number_of(picture):
    middles = (np.arange(8) * 2 + 1) * picture.shape[1] // 16
    return int((picture[8, middles, 1] > 127) @ (1 << np.arange(8)))


def write(path, times=EVEN, codec="libx264", pixels="yuv420p", draw=numbered, setup=None, **how):
    """A video whose frames are shown at these milliseconds."""
    with path.open("wb") as file, av.open(file, "w", **how) as container:
        stream = container.add_stream(codec, rate=25, options={"g": "12"})
        stream.height, stream.width = draw(0).shape[:2]
        stream.pix_fmt = pixels
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if codec == "mpeg2video":
            stream.codec_context.time_base = Fraction(1, 25)
        if codec == "libx265":
            stream.options = {"x265-params": "log-level=none"}
        if setup:
            setup(container, stream)
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(draw(number)), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def add_sound(container, seconds):
    stream = container.add_stream("aac", rate=8000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 8000, 0
    container.mux([*stream.encode(frame), *stream.encode()])


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    times = np.cumsum([0, *np.random.default_rng(0).integers(15, 120, 70)]).tolist()
    folder = tmp_path_factory.mktemp("uneven")
    return np.array(times) / 1000, [write(folder / f"a.{e}", times) for e in ("mp4", "mkv", "ts")]


@given(
    start=st.integers(0, 3000),
    rows=st.integers(1, 12),
    rate=st.sampled_from([10, 12.5, 25, 50]),
    container=st.integers(0, 2),
)
def test_each_tick_gets_the_nearest_frame_of_a_variable_rate_video(
    uneven, start, rows, rate, container
):
    times, paths = uneven
    ticks = start / 1000 + np.arange(rows) / rate
    nearest = np.abs(times - ticks[:, None]).round(6).argmin(1).tolist()
    assert numbers(paths[container], rate, start=ticks[0], end=ticks[0] + rows / rate) == nearest


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("plain.mp4", {}),
        ("-é a:b %d.MP4", {"format": "mp4"}),
        ("wrong-suffix.jpg.txt", {"format": "matroska"}),
        ("browser.webm", {"codec": "libvpx", "options": {"live": "1"}}),
        ("fragments.mp4", {"options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("ten-bit.mp4", {"codec": "libx265", "pixels": "yuv420p10le"}),
        ("odd.webm", {"codec": "libvpx-vp9", "draw": lambda n: numbered(n, 47, 65)}),
        ("late-clock.ts", {"times": [time + 5000 for time in EVEN]}),
        ("late-clock.mkv", {"times": [time + 5000 for time in EVEN]}),
        ("flash.flv", {}),
        ("no-timestamps.h264", {}),
    ],
)
@pytest.mark.slow
def test_every_kind_of_file_gives_the_same_frames(tmp_path, name, how):
    path = write(tmp_path / name, **how)
    assert numbers(path) == list(range(50))
    assert numbers(path, 12.5, start=1.2, end=1.6) == [30, 32, 34, 36, 38]
    assert duration(Source(path)) == pytest.approx(2.0, abs=0.09)


def test_sound_that_outlasts_the_pictures_is_not_truncation(tmp_path):
    path = write(tmp_path / "a.mkv", setup=lambda container, _: add_sound(container, 4))
    assert numbers(path)[-3:] == [47, 48, 49]


def test_metadata_that_is_not_utf8(tmp_path):
    path = write(tmp_path / "a.mp4", setup=lambda c, _: c.metadata.update(title="QQQQ"))
    path.write_bytes(path.read_bytes().replace(b"QQQQ", b"\xe9\xff\xfe\xe9"))
    with pytest.raises(UnicodeDecodeError):
        av.open(path)
    assert numbers(path) == list(range(50))


def test_a_cover_as_first_stream_is_passed_over(tmp_path):
    with (
        av.open(write(tmp_path / "a.mkv")) as plain,
        av.open(tmp_path / "cover.mkv", "w") as covered,
    ):
        cover = covered.add_stream("mjpeg", width=64, height=48, pix_fmt="yuvj420p")
        main = covered.add_stream_from_template(plain.streams.video[0])
        covered.mux(cover.encode(av.VideoFrame.from_ndarray(numbered(200), "rgb24")))
        for packet in plain.demux():
            if packet.size:
                packet.stream = main
                covered.mux(packet)
    assert numbers(tmp_path / "cover.mkv") == list(range(50))


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_flip_are_applied_before_the_crop(tmp_path, turns, mirrored):
    stored = np.kron(np.arange(12).reshape(3, 4, 1) * 20, np.ones((16, 16, 3))).astype(np.uint8)
    path = write(
        tmp_path / "a.mp4",
        EVEN[:3],
        draw=lambda _: stored,
        setup=lambda _, stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    shown = np.rot90(stored, turns)[:, :: -1 if mirrored else 1].astype(int)
    assert np.abs(next(read_pictures(Source(path), 25)) - shown).mean() < 4
    cropped = next(read_pictures(Source(path, crop=(16, 8, 24, 32)), 25))
    assert np.abs(cropped - shown[8:40, 16:40]).mean() < 4


def test_pixels_are_made_square_and_large_pictures_scaled_down(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write(tmp_path / "a.mp4", EVEN[:3], setup=widen)
    assert next(read_pictures(Source(path), 25)).shape == (48, 96, 3)
    large = Source(write(tmp_path / "b.mp4", EVEN[:2], draw=lambda n: numbered(n, 64, 2560)))
    assert (video_size(large), next(read_pictures(large, 25)).shape) == ((2560, 64), (32, 1280, 3))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mkv", {}),
        ("a.flv", {}),
        ("browser.mkv", {"live": "1"}),
    ],
)
def test_a_truncated_file_gives_what_it_holds_and_says_where_it_ends(tmp_path, name, options):
    whole = write(tmp_path / name, options=options)
    with av.open(whole) as container:
        cut = [packet.pos for packet in container.demux()][25] + 9
    whole.write_bytes(whole.read_bytes()[:cut])
    pictures = []
    with pytest.raises(InputError, match=r"cut short: it ends at (0\.[89]|1\.0)\d s"):
        pictures.extend(read_pictures(Source(whole), 25))
    assert 21 <= len(pictures) <= 27


def test_a_folder_of_frames_is_read_in_natural_order(tmp_path):
    for number in range(12):
        cv2.imwrite(
            str(tmp_path / f"frame{number}.{'PNG' if number % 2 else 'jpg'}"), numbered(number)
        )
    (tmp_path / "._frame0.png").write_bytes(b"macOS")
    (tmp_path / "run.lprof").write_bytes(b"stray")
    assert numbers(tmp_path) == list(range(12))
    assert numbers(tmp_path, 5, start=0.2, fps=10) == [2, 4, 6, 8, 10]
    assert duration(Source(tmp_path, fps=10)) == 1.2
    (tmp_path / "frame3.PNG").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"frame3\.PNG: not a whole image"):
        numbers(tmp_path)


def sound_only():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        add_sound(container, 1)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("missing.mp4", None, "no such file"),
        ("empty.mp4", b"", "is empty"),
        ("sound.mp4", sound_only(), "only sound"),
        ("notes.txt", b"some words\n" * 500, "not a video"),
        ("notes.mp4", b"some words\n" * 500, "not a video"),
        ("photo.png", cv2.imencode(".png", numbered(1))[1].tobytes(), "still image"),
        ("photo.jpg", cv2.imencode(".jpg", numbered(1))[1].tobytes(), "still image"),
        ("list.mp4", b"ffconcat version 1.0\nfile real.ts\n", "not a video"),
        ("list.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.ts\n", "not a video"),
        ("huge.y4m", b"YUV4MPEG2 W12000 H12000 F25:1 C420jpeg\nFRAME\n", "limit of 8K"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_video_is_refused_with_its_cause(
    tmp_path, monkeypatch, name, content, problem
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "real.ts", EVEN[:5])
    if content is not None:
        (tmp_path / name).write_bytes(content)
    for read in (numbers, lambda path: duration(Source(path))):
        with pytest.raises(InputError, match=problem):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("span", "problem"),
    [
        ({"start": 9.0}, "ends at 2.00 s"),
        ({"start": 1.0, "end": 1.0}, "holds no time"),
        ({"crop": (60, 0, 10, 10)}, "not inside its 64 x 48"),
    ],
)
def test_a_span_or_crop_outside_the_video_is_refused(tmp_path, span, problem):
    with pytest.raises(InputError, match=problem):
        numbers(write(tmp_path / "a.mp4"), **span)


def test_a_clock_that_leaps_past_the_limit_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="limit of 24 hours"):
        numbers(write(tmp_path / "a.mkv", [0, 40, 10**9], codec="libvpx"))


@pytest.mark.slow
def test_damaged_bytes_never_raise_anything_but_input_errors(tmp_path):
    random, refused = np.random.default_rng(0), 0
    for name in ("a.mp4", "a.mkv", "a.ts"):
        whole = np.frombuffer(write(tmp_path / name, EVEN[:15]).read_bytes(), np.uint8)
        for _ in range(25):
            damaged = whole.copy()
            damaged[random.integers(len(whole), size=12)] = random.integers(256, size=12)
            (tmp_path / "damaged").write_bytes(damaged)
            try:
                assert numbers(tmp_path / "damaged", end=5)
            except InputError:
                refused += 1
    assert 0 < refused < 75


def test_an_offset_that_no_file_system_can_seek_to_ends_the_video(tmp_path):
    path = write(tmp_path / "a.mp4", options={"movflags": "frag_keyframe+empty_moov"})
    content = bytearray(path.read_bytes())
    content[content.rindex(b"tfhd") + 12] = 0x3F  # The top byte of where the last fragment lies.
    path.write_bytes(content)
    pictures = []
    with suppress(InputError):
        pictures.extend(read_pictures(Source(path), 25))
    assert 36 <= len(pictures) < 50


def test_colours_that_cannot_be_converted_are_refused(tmp_path):
    def ycgco(_, stream):
        stream.codec_context.colorspace = 8

    with pytest.raises(InputError, match="colours cannot be converted"):
        numbers(write(tmp_path / "a.mp4", EVEN[:3], setup=ycgco))


def test_a_header_that_declares_days_is_not_believed(tmp_path):
    path = write(tmp_path / "a.mkv")
    two_seconds, days = (b"\x44\x89\x88" + struct.pack(">d", ms) for ms in (2000, 1e9))
    path.write_bytes(path.read_bytes().replace(two_seconds, days))
    pictures = []
    with pytest.raises(InputError, match=r"cut short: it ends at 1\.96 s"):
        pictures.extend(read_pictures(Source(path), 25))
    assert len(pictures) == 50


@pytest.fixture(scope="module")
def reordered(tmp_path_factory):
    """60 frames a second and uneven ones, of which most are B-frames."""

    def setup(_, stream):
        stream.options = {"x264-params": "keyint=40:bframes=5:b-adapt=0:scenecut=0:open-gop=1"}

    folder = tmp_path_factory.mktemp("reordered")
    uneven = np.cumsum([0, *np.random.default_rng(0).integers(5, 60, 119)])
    return [
        (times / 1000, write(folder / f"{number}.{suffix}", times.tolist(), setup=setup))
        for number, times in enumerate([np.arange(120) * 50 // 3, uneven])
        for suffix in ("mp4", "mkv")
    ]


@given(st.integers(0, 900), st.sampled_from([2, 12.5, 25, 60]), st.integers(0, 3))
@pytest.mark.slow
def test_passing_over_unread_frames_changes_no_picture(reordered, start, rate, file):
    times, path = reordered[file]
    with av.open(path) as container:
        every = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    ticks = start / 1000 + np.arange(int(rate)) / rate
    nearest = np.abs(times - ticks[:, None]).round(6).argmin(1)
    pictures = list(read_pictures(Source(path, ticks[0], ticks[-1] + 0.001), rate))
    np.testing.assert_array_equal(pictures, [every[frame] for frame in nearest])


def test_most_frames_that_nobody_reads_or_refers_to_are_not_decoded(reordered, monkeypatch):
    decoded, decode = [], video._Decoder._decode

    def counted(*arguments):
        decoded.extend(frames := decode(*arguments))
        return frames

    monkeypatch.setattr(video._Decoder, "_decode", counted)
    assert len(numbers(reordered[0][1], 12.5)) in (25, 26)
    assert len(decoded) < 80


def with_b_frames(_, stream):
    stream.options = {"g": "12", "bf": "3", "x264-params": "b-adapt=0:scenecut=0:open-gop=1"}


def joined(path, starts, **how):
    """Recordings of 30 frames, each with its own clock, put end to end as `cat` would."""
    parts = [
        write(
            path,
            [start + time for time in EVEN[:30]],
            draw=lambda number, part=part: numbered(30 * part + number),
            **how,
        ).read_bytes()
        for part, start in enumerate(starts)
    ]
    path.write_bytes(b"".join(parts))
    return path


@pytest.mark.parametrize(
    ("name", "starts", "how"),
    [
        ("restart.ts", (0, 0, 0), {}),
        ("overlap.mts", (2000, 2600, 1000), {"setup": with_b_frames}),
        ("ahead.ts", (0, 3_600_000, 20_000), {}),
        ("back.ts", (900_000, 5000, 90_000_000), {"codec": "mpeg2video", "setup": with_b_frames}),
        ("hevc.ts", (0, 0, 0), {"codec": "libx265"}),
        ("dvd.vob", (0, 0, 0), {"codec": "mpeg2video"}),
        *((f"a.{suffix}", (0, 0, 0), {}) for suffix in ("mkv", "mp4", "flv", "avi")),
        ("browser.webm", (0, 0, 0), {"codec": "libvpx", "options": {"live": "1"}}),
        ("fragments.mp4", (0, 0, 0), {"options": {"movflags": "frag_keyframe+empty_moov"}}),
    ],
)
@pytest.mark.slow
def test_joined_recordings_follow_each_other(tmp_path, caplog, name, starts, how):
    path = joined(tmp_path / name, starts, **how)
    assert numbers(path) == list(range(90))
    assert duration(Source(path)) == pytest.approx(3.6, abs=0.01)
    for first in range(0, 83, 7):
        assert numbers(path, start=first / 25, end=(first + 7) / 25) == [*range(first, first + 7)]
    with pytest.raises(InputError, match=r"ends at 3\.60 s"):
        numbers(path, start=4)
    for rate in (7, 12):
        alone = numbers(write(tmp_path / "alone.mkv", EVEN[:30]), rate)
        rows = numbers(path, rate)
        for part in range(3):
            # A part begins at the next free row, and may lose its last row to the next part.
            own = [number - 30 * part for number in rows if number // 30 == part]
            assert own in (alone, alone[:-1])
            assert rows.index(30 * part) == np.ceil(1.2 * part * rate)
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "size", "setup", "white"),
    [
        ("square.ts", (48, 48), None, (48, 48)),
        ("wide.mkv", (32, 128), None, (16, 64)),
        ("larger.ts", (96, 128), None, (48, 64)),
        ("turned.mp4", (48, 64), lambda _, stream: stream.set_display_rotation(90), (48, 36)),
    ],
)
def test_a_joined_recording_of_another_shape_is_not_squeezed(tmp_path, name, size, setup, white):
    path = tmp_path / name
    first = write(path, EVEN[:10]).read_bytes()
    write(path, EVEN[:10], draw=lambda _: np.full((*size, 3), 255, np.uint8), setup=setup)
    path.write_bytes(first + path.read_bytes())
    *_, last = read_pictures(Source(path), 25)
    lit = last[..., 1] > 127
    assert lit.shape == (48, 64)
    assert (lit.any(1).sum(), lit.any(0).sum()) == white


def test_a_picture_that_stands_still_for_long_is_no_join(tmp_path):
    path = write(tmp_path / "screen.mkv", [0, 40, 60_000, 60_040])
    assert numbers(path, start=20, end=20.04) == [1]
    assert duration(Source(path)) == pytest.approx(60.08, abs=0.05)


def test_a_joined_file_that_cannot_be_read_on_says_so(tmp_path):
    path, other = tmp_path / "a.ts", {"options": {"mpegts_start_pid": "300"}}
    path.write_bytes(write(path).read_bytes() + write(path, **other).read_bytes())
    pictures = []
    with pytest.raises(InputError, match=r"another video is joined to it after 1\.96 s"):
        pictures.extend(read_pictures(Source(path), 25))
    assert len(pictures) == 50


def in_decoding_order(avi, path):
    """What copying a stream out of an AVI leaves."""
    with av.open(avi) as source, av.open(path, "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.pts, packet.stream = packet.dts, stream
                copy.mux(packet)
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *(("a.avi", codec) for codec in ("libx264", "mpeg4", "mpeg2video")),
        *((name, "libx264") for name in ("a.asf", "copy.mkv", "copy.mp4")),
    ],
)
@pytest.mark.parametrize("size", [(48, 64), (736, 1280)], ids=["one thread", "threads"])
@pytest.mark.slow
def test_b_frames_without_times_of_display_come_in_order(tmp_path, name, codec, size):
    how = {"codec": codec, "setup": with_b_frames, "draw": lambda n: numbered(n, *size)}
    if name.startswith("copy"):
        path = in_decoding_order(write(tmp_path / "a.avi", EVEN[:30], **how), tmp_path / name)
    else:
        path = write(tmp_path / name, EVEN[:30], **how)
    assert numbers(path) == list(range(30))
    for first in range(1, 27, 3):
        assert numbers(path, start=first / 25, end=(first + 4) / 25) == [*range(first, first + 4)]


@pytest.mark.slow
def test_every_picture_of_a_real_avi_is_read(data):
    path = data / "faults/b-frames/we.avi"
    with av.open(path) as container:
        every = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    np.testing.assert_array_equal(list(read_pictures(Source(path), 25)), every)
    np.testing.assert_array_equal(list(read_pictures(Source(path, 1, 2), 12.5)), every[25:50:2])


def test_frames_that_repeat_a_time_are_counted(tmp_path, caplog):
    path = write(tmp_path / "a.mkv", [0, 40, 80, 120], codec="libvpx")
    with av.open(path) as source, av.open(tmp_path / "b.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet, time in zip(source.demux(), [0, 40, 40, 80], strict=False):
            packet.pts, packet.dts, packet.stream = time, time, stream
            copy.mux(packet)
    assert numbers(tmp_path / "b.mkv") == [0, 1, 3]
    assert "skipped frames whose time had already passed: 1 (at 0.04 s)" in caplog.text


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
@pytest.mark.slow
def test_hdr_has_ffmpegs_colours_and_keeps_its_highlights_apart(tmp_path, transfer):
    def hdr(_, stream):
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace = transfer, 9, 9

    skin, wall, shirt = (122, 110, 100), (100, 104, 98), (50, 52, 64)
    bright = [(level,) * 3 for level in ((150, 165, 190) if transfer == 16 else (192, 215, 250))]
    stored = np.array([[skin, wall, shirt, *bright]], np.uint8).repeat(32, 0).repeat(32, 1)
    path = write(
        tmp_path / "a.mp4", EVEN[:6], "libx265", "yuv420p10le", lambda _: stored, setup=hdr
    )
    with av.open(path) as container:
        frame = next(container.decode(video=0))
    peer = frame.reformat(format="rgb24", dst_color_trc=1, dst_color_primaries=1).to_ndarray()
    ours = next(read_pictures(Source(path), 25))[16, 16::32].astype(int)
    np.testing.assert_allclose(ours[:3], peer[16, 16:96:32], atol=6)
    assert 215 < ours[3, 1] < ours[4, 1] - 5 < ours[5, 1] - 10
