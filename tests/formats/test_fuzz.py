"""Seeded damage to valid files: a reader gives a result or refuses in one line, and nothing else.

FUZZ_ROUNDS=5000 searches further.
"""

import gzip
import io
import json
import os
import pickle
import random
import re
import warnings
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pympi
import pytest
import torch

from signtext.core.clip import Clip, Layout, Source
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import Features
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.corpora.preparing import prepare
from signtext.features.landmarks import keypoints_size, open_keypoints, read_signer
from signtext.formats.arrays import open_dense, skim_dense
from signtext.formats.poses.pose_files import write_hands_pose
from signtext.rephrasing.files import read_paraphrases

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 100))
NUMBERS = [b"0", b"-1", b"1e308", b"1e-320", b"NaN", b"4294967295", b"9" * 400, b"9" * 5000]
PIECES = [
    *(bytes([byte]) for byte in b"\0\xff\n\r\t\"',;|<>[]{}()\\"),
    *(b"null", b"[]", b"{}", b"%00", b"\\u0000", b"\\ud800", b"\\n", b"\xed\xa0\x80", "²".encode()),
    *(b"\xff\xff\xff\x7f", b"[" * 2000, b"&#" + b"9" * 5000 + b";", b"a" * 300),
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        # Headers are at the start, and most of a binary file is values.
        at = rng.randrange(1 + min(len(content), rng.choice([128, 1024, 10**6, 10**6])))
        end, new = at + rng.choice([0, 1, 1, 4, 20]), rng.choice(PIECES)
        match rng.randrange(8):
            case 0 | 1:
                end, new = at + 1, rng.randbytes(1)
            case 2:
                end = at + len(new)
            case 3:
                end, new = rng.choice([end, len(content)]), b""
            case 4:
                new = content[rng.randrange(len(content) + 1) :][: rng.randrange(80)]
            case 5 | 6 if numbers := list(re.finditer(rb"\d+", content)):
                (at, end), new = rng.choice(numbers).span(), rng.choice(NUMBERS)
        content = content[:at] + new + content[end:]
    return content


def mutated_member(content, rng):
    """Damage inside a zip archive, which its checksums would otherwise catch first."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed, "w") as new:
        chosen = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 6])
        for name in old.namelist():
            new.writestr(name, mutated(old.read(name), rng) if name == chosen else old.read(name))
    return packed.getvalue()


ROWS = [
    ["file", "text", "glosses", "start", "end", "fps", "gloss spans"],
    ["a.mp4", 'Say "hi",\nthen go.', "HI GO", "0:00:01.5", 4, 25, "1.5-2 2.5-3"],
    ["b.mp4", "Grüße", "", 0.5, "1:02", "", ""],
]
CUES = (
    "1\n00:00:01,000 --> 00:00:02,500\n<i>JOHN: Hello &amp; &#33; so</i>\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n- it <00:00:03.500>goes. [door] On\n"
)


def table(path):
    cells = (['"{}"'.format(str(cell).replace('"', '""')) for cell in row] for row in ROWS)
    path.write_text("\n".join(map(",".join, cells)), "utf-8")


def workbook(path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(dated := io.BytesIO())
    # Without its dates, so that a seed does the same damage each time.
    with zipfile.ZipFile(dated) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = re.sub(rb">[\d-]+T[\d:]+Z<", b">2020-01-01T00:00:00Z<", old.read(name))
            new.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def elan(path):
    document = pympi.Eaf()
    document.add_linked_file("file:///a%20b.mp4", "./a%20b.mp4", "video/mp4", time_origin=40)
    document.add_linguistic_type("child", "Symbolic_Association", timealignable=False)
    document.add_tier("Gloss")
    document.add_tier("Translation", "child", "Gloss")
    for start in (0, 1000):
        document.add_annotation("Gloss", start, start + 900, "HI")
        document.add_ref_annotation("Translation", "Gloss", start + 1, "Hi.")
    pympi.Elan.to_eaf(str(path), document)
    path.write_text(re.sub(r'DATE="[^"]*"', "", path.read_text()))


def pickled(protocol, pack=bytes):
    entry = {"name": "train/a", "text": "Ab.", "gloss": "A B", "signer": 7}
    entries = [entry | {"sign": torch.ones(2, 3)}, entry | {"name": "b", "sign": np.ones((2, 3))}]
    # Torch names a tensor by its address in memory.
    content = re.sub(rb"\d{7,}", lambda key: b"1" * len(key[0]), pickle.dumps(entries, protocol))
    return lambda path: path.write_bytes(pack(content))


def pose(path):
    write_hands_pose(path, Features(np.full((2, 2, 21, 3), 0.5, np.float32), 25))


def openpose(path):
    person = {"pose_keypoints_2d": [5, 6, 1] * 18, "hand_left_keypoints_2d": [7, 8, 1] * 21}
    path.write_text(json.dumps({"version": 1.3, "people": [person, {}]}))


def manifest(path):
    spoken = {"text": "Hi.", "glosses": ("HI",), "gloss_spans": ((0.5, 1.0),), "crop": (0, 0, 4, 4)}
    clips = [
        Clip("a", path.with_name("a.mp4"), 0.0, 1.5, fps=25.0, **spoken),
        Clip("b", features=path.with_name("b.npy"), layout=Layout(25.0, 16, 2, 7, seconds=3.0)),
    ]
    write_corpus(path.parent, CorpusInfo("own", twins=(("A", "B"),)), {"dev": clips})


def paraphrases(path):
    path.write_text('{"text": "Hi.", "paraphrases": ["Hello.", "Hey."], "format_version": 1}\n' * 2)


def prepared(kind):
    def read(path):
        output = path.parent.with_name("corpus")
        try:
            prepare(kind, path, output=output, split="train")
        except SigntextError as error:
            # The manifest's writer names a clip, having no file to name.
            raise InputError(path, str(error)) from None
        try:
            read_corpus(output)
        except InputError as error:
            raise AssertionError("what was prepared cannot be read") from error

    return read


def landmarks(path):
    source = Source(path.parent if path.suffix == ".json" else path, end=1)
    keypoints = open_keypoints(source)
    keypoints_size(keypoints, source)
    assert all(rows.shape[1:] == (100, 3) for rows in read_signer(keypoints, source, 25))


def dense(path):
    with suppress(InputError), skim_dense(path) as rows:
        assert rows.shape[0] == 0 or rows[[0]].shape == (1, rows.shape[1])
    assert np.array(open_dense(path)).ndim == 2


def corpus(path):
    for clip in read_corpus(path.parent).splits["dev"]:
        os.access(clip.media or path, os.R_OK)
        assert np.isfinite((clip.layout or Layout(25)).stride * (clip.end or 1) * 25.0)


def text(content):
    return lambda path: path.write_text(content, "utf-8")


def array(*shape):
    return lambda path: np.save(path, np.full(shape, 0.5, np.float32))


CASES = {
    "table.csv": (table, prepared("table")),
    "archive.xlsx": (workbook, prepared("table")),
    "members.xlsx": (workbook, prepared("table")),
    "cues.srt": (text(CUES), prepared("subtitles")),
    "cues.vtt": (text("WEBVTT\n\nNOTE a\n\n" + CUES.replace(",", ".")), prepared("subtitles")),
    "tiers.eaf": (elan, prepared("elan")),
    "protocol2.pkl": (pickled(2), prepared("signjoey")),
    "protocol5.pkl": (pickled(5), prepared("signjoey")),
    "pickle.gz": (
        pickled(4, lambda content: gzip.compress(content, mtime=0)),
        prepared("signjoey"),
    ),
    "hands.pose": (pose, landmarks),
    "a_0_keypoints.json": (openpose, landmarks),
    "hands.npy": (array(2, 2, 21, 3), landmarks),
    "body.npy": (array(1, 133, 3), landmarks),
    "dense.npy": (array(3, 4), dense),
    "dev.jsonl": (manifest, corpus),
    "corpus.json": (manifest, corpus),
    "paraphrases.jsonl": (paraphrases, read_paraphrases),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_a_damaged_file_gives_a_result_or_one_line(tmp_path, capped, name):
    write, read = CASES[name]
    path = tmp_path / "source" / name
    path.parent.mkdir()
    write(path)
    read(path)
    whole, mutate = path.read_bytes(), mutated_member if name == "members.xlsx" else mutated

    def fuzz():
        warnings.simplefilter("ignore")
        faults, refused = {}, 0
        for seed in range(ROUNDS):
            path.unlink()
            path.write_bytes(mutate(whole, random.Random(seed)))
            try:
                read(path)
            except InputError as error:
                refused += 1
                if "\n" in str(error) or "more memory" in str(error):
                    faults.setdefault(error.problem[:20], f"seed {seed}: {error!r:.300}")
            except Exception as error:
                faults.setdefault(type(error), f"seed {seed}: {error!r:.300}")
        assert not faults, "\n".join(faults.values())
        assert 0 < refused < ROUNDS

    capped(fuzz, seconds=5 + ROUNDS // 20)
