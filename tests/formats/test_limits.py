"""Past each stated limit a file is refused under the caps, and just within it a file is read."""

import gzip
import io
import json
import pickle
import struct
import zipfile
from collections import deque
from fractions import Fraction

import av
import numpy as np
import openpyxl
import pytest

from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.features.landmarks import open_keypoints, read_signer
from signtext.formats.lines import read_lines
from signtext.formats.pickles import read_pickle
from signtext.formats.tables import read_table
from signtext.formats.transcripts.elan import read_elan
from signtext.formats.transcripts.subtitles import read_cues
from signtext.formats.video import read_pictures
from signtext.rephrasing.files import read_paraphrases

HOUR = 3_600_000
CUE = b"00:00:01,000 --> 00:00:02,000\n"
DEEP = b"[" * 100_000


def table(path):
    return read_table(path, ["file", "text"])


def corpus(path):
    content = path.read_bytes()
    path.unlink()
    write_corpus(path.parent, CorpusInfo("own"), {})
    path.write_bytes(content)
    return read_corpus(path.parent)


def landmarks(path):
    source = Source(path.parent if path.suffix == ".json" else path)
    deque(read_signer(open_keypoints(source), source, 25), 0)


def pictures(path, **span):
    return list(read_pictures(Source(path, **span), 25))


def first_picture(path):
    return next(read_pictures(Source(path), 25))


def video(times, size=(16, 16), format="matroska", last=40, **settings):
    file = io.BytesIO()
    with av.open(file, "w", format=format) as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast", "g": "1"})
        stream.width, stream.height = size
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        frame = av.VideoFrame.from_ndarray(np.zeros((size[1] * 3 // 2, size[0]), "u1"), "yuv420p")
        packets = []
        for frame.pts in times:
            packets += stream.encode(frame)
        packets += stream.encode()
        packets[-1].duration = last
        container.mux(packets)
    return file.getvalue()


def workbook(rows, unpacked=None):
    plain, changed = io.BytesIO(), io.BytesIO()
    book = openpyxl.Workbook()
    book.active.append(["file", "text"])
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", rows + b"</sheetData>"))
        if unpacked:
            new.getinfo("xl/worksheets/sheet1.xml").file_size = unpacked
    return changed.getvalue()


def pose(version, points, body):
    def text(word):
        return struct.pack("<H", len(word)) + word

    counts = struct.pack("<3H", points, 0, 0)
    part = text(b"LEFT_HAND_LANDMARKS") + text(b"XYC") + counts + text(b"WRIST") * points
    return struct.pack("<f4H", version, 9, 9, 0, 1) + part + body


def elan(inside, before=b""):
    return before + b"<ANNOTATION_DOCUMENT>" + inside + b"</ANNOTATION_DOCUMENT>"


def people(count):
    return json.dumps({"people": [{}] * count}).encode()


def entities():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return elan(b"&e10;", f'<!DOCTYPE a [<!ENTITY e0 "ha">{levels}]>'.encode())


# A number stands for a file of that many bytes, which takes no room on disk.
PAST = {
    "large.csv": (table, 2_001_000_000, "limit of 2,000 MB"),
    "line.csv": (table, lambda: b"file,text\n" + b"a" * 1_000_001, "line 2: is longer than"),
    "line.txt": (read_lines, lambda: b"a" * 1_000_001, "limit of 1,000,000 characters"),
    "quotes.csv": (table, lambda: b"file,text\n" + b'a","\n' * 30_000, "do not pair up"),
    "packed.xlsx": (table, lambda: workbook(b"", 2_001_000_000), "limit of 2,000 MB"),
    "far.xlsx": (table, lambda: workbook(b'<row r="2000000000"/>'), "1,048,576 rows"),
    "wide.xlsx": (table, lambda: workbook(b'<row><c r="XFD1"/></row>' * 9000), "50,000,000 cells"),
    "cue.srt": (read_cues, lambda: CUE + b"word.\n" * 2001, "limit of 10,000 characters"),
    "large.eaf": (read_elan, 201_000_000, "limit of 200 MB"),
    "deep.eaf": (read_elan, lambda: elan(b"<TIER>" * 10**6), "nested past the limit of 32"),
    "entities.eaf": (read_elan, entities, "DOCTYPE"),
    "packed.pkl": (read_pickle, lambda: gzip.compress(pickle.dumps(bytes(17 << 20))), "100 times"),
    "declared.pkl": (
        read_pickle,
        lambda: b"\x80\x05\x96" + struct.pack("<Q", 1 << 33),
        "cut short",
    ),
    "deep-key.pkl": (read_pickle, lambda: b"})" + b"\x85" * 300_000 + b"Ns.", "key is nested"),
    "doubled-key.pkl": (read_pickle, lambda: b"()" + b"2\x86" * 60 + b"\x91.", "key is nested"),
    "large_0_keypoints.json": (landmarks, 17_000_000, "limit of 16 MB"),
    "deep_0_keypoints.json": (landmarks, lambda: DEEP, "not OpenPose JSON"),
    "crowd_0_keypoints.json": (landmarks, lambda: people(257), "limit of 256"),
    "late_9999999_keypoints.json": (landmarks, lambda: people(1), "limit of 24 hours"),
    "crowd.pose": (
        landmarks,
        lambda: pose(0.2, 1, struct.pack("<fIH", 1, 4, 65535) + bytes(4 * 65535 * 12)),
        "limit of 256",
    ),
    "old.pose": (
        landmarks,
        lambda: pose(0, 1, struct.pack("<3H", 25, 1, 65535) + bytes(65535 * 14)),
        "limit of 256",
    ),
    "corpus.json": (corpus, lambda: DEEP, "recursion limit"),
    "dev.jsonl": (corpus, lambda: b'{"id": ' + DEEP, "recursion limit"),
    "test.jsonl": (corpus, lambda: b'{"id": "' + b"a" * 1_000_000 + b'"}', "limit of 1,000,000"),
    "train.jsonl": (corpus, lambda: b'{"id": "a", "end": 1e308}', "end: .* 1000000000000"),
    "paraphrases.jsonl": (read_paraphrases, lambda: DEEP, "is not JSON"),
    "large.mp4": (pictures, lambda: video([0], (8192, 4400), "mp4"), "limit of 8K"),
    "large.ts": (pictures, lambda: video([0], (8192, 4400), "mpegts"), "limit of 8K"),
    "stretched.mp4": (
        lambda path: pictures(path, crop=(0, 0, 8, 8)),
        lambda: video([0, 40], (1024, 1024), "mp4", sample_aspect_ratio=Fraction(1000)),
        "limit of 8K",
    ),
    "long.mkv": (first_picture, lambda: video(range(0, 26 * HOUR, HOUR)), "limit of 24 hours"),
    "last-frame.mp4": (
        lambda path: pictures(path, end=1e9),
        lambda: video([0, 40], format="mp4", last=25 * HOUR),
        "limit of 24 hours",
    ),
}


@pytest.mark.parametrize("name", PAST)
@pytest.mark.slow
def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path, capped, name):
    read, content, problem = PAST[name]
    with (tmp_path / name).open("wb") as file:
        file.truncate(content) if isinstance(content, int) else file.write(content())

    def check():
        with pytest.raises(InputError, match=problem):
            read(tmp_path / name)

    capped(check)


def one_text_many_times():
    first = b"(c_codecs\nencode\nq\0" + pickle.dumps(("a" * 10**6, "latin1"), 3)[2:-1]
    return first.replace(b"q\0", b"q\7", 1) + b"q\x08" + b"h\7h\x08R" * 2000 + b"l."


WITHIN = {
    "line.txt": (lambda path: len(read_lines(path)[0]), lambda: b"a" * 10**6 + b"\r\nb", 10**6),
    "wide.csv": (
        lambda path: len(table(path)),
        lambda: b"file,text" + b"," * 100_000 + b"\na,b" * 30_000,
        30_000,
    ),
    "cue.srt": (lambda path: len(read_cues(path)[0].lines), lambda: CUE + b"word.\n" * 2000, 2000),
    "deep.eaf": (lambda path: read_elan(path).tiers, lambda: elan(b"<a>" * 31 + b"</a>" * 31), []),
    "memo.pkl": (read_pickle, lambda: b"K\7r\xff\xff\xff\x7f.", 7),
    "keys.pkl": (read_pickle, lambda: pickle.dumps({("a", 1): {2}}), {("a", 1): {2}}),
    "repeats.pkl": (lambda path: len(read_pickle(path)), one_text_many_times, 2002),
    "crowd_0_keypoints.json": (landmarks, lambda: people(256), None),
    "8k.mp4": (
        lambda path: first_picture(path).shape,
        lambda: video([0, 40], (8192, 4352), "mp4"),
        (680, 1280, 3),
    ),
    "day.mkv": (
        lambda path: first_picture(path).shape,
        lambda: video(range(0, 24 * HOUR, HOUR)),
        (16, 16, 3),
    ),
}


@pytest.mark.parametrize("name", WITHIN)
@pytest.mark.slow
def test_within_the_limits_a_file_is_read_under_the_same_caps(tmp_path, capped, name):
    read, content, expected = WITHIN[name]
    (tmp_path / name).write_bytes(content())

    def check():
        assert read(tmp_path / name) == expected

    capped(check)


@pytest.mark.parametrize(
    ("text", "problem"),
    [("a" * 10**6, "limit of"), ("caf\udce9", "not UTF-8")],
    ids=["long", "bytes"],
)
def test_a_manifest_that_could_not_be_read_is_not_written(tmp_path, text, problem):
    with pytest.raises(SigntextError, match=problem):
        write_corpus(tmp_path, CorpusInfo("own"), {"dev": [Clip("a", text=text)]})
    assert not list(tmp_path.iterdir())
