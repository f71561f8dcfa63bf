"""Preparing with features, whose rows here hold their own numbers."""

import json
from dataclasses import replace

import av
import lmdb
import numpy as np
import pympi
import pytest

from signtext.core.errors import InputError
from signtext.corpora.checks.screening import Needs, corpus_warnings, usable_clips
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore

HEADER = "VIDEO_NAME\tSENTENCE_NAME\tSTART_REALIGNED\tEND_REALIGNED\tSENTENCE\n"
DENSE = Needs("features", True, False)


def write_features(folder, lengths, kind="npy"):
    arrays = {
        name: np.arange(rows, dtype=np.float16)[:, None] + np.float16([0, 0.5])
        for name, rows in lengths.items()
    }
    folder.mkdir(exist_ok=True)
    if kind == "npy":
        for name, array in arrays.items():
            (folder / name).parent.mkdir(exist_ok=True)
            np.save(folder / f"{name}.npy", array)
        return folder
    with lmdb.open(str(folder)) as store, store.begin(write=True) as transaction:
        for name, array in arrays.items():
            for number, row in enumerate(array, 1):
                transaction.put(f"{name}/{number:07d}.np".encode(), row.tobytes())
    return folder


def write_video(path, fps, seconds):
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", fps, width=16, height=16)
        for _ in range(fps * seconds):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        file.mux(stream.encode(None))


def how2sign(files, *rows):
    lines = (f"{video}\t{video}_{n}\t{a}\t{b}\tHi\n" for n, (video, a, b) in enumerate(rows))
    return files({"how2sign_realigned_train.csv": HEADER + "".join(lines)})


def cuts(corpus):
    """Each clip's first and last row."""
    sources = (clip.source(dense=True) for clip in corpus.splits["train"])
    read = (source and front_end("dense").read_whole(source, 25).values for source in sources)
    return [None if rows is None else (rows[0, 0], rows[-1, 0]) for rows in read]


def misfits(corpus):
    return [warning for warning in corpus_warnings(corpus) if "stride" in warning]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["npy", "lmdb"])
def test_each_video_is_cut_at_its_own_rate(files, prepare, kind):
    source = how2sign(files, *((video, 1, 3) for video in ("-a", "b", "c", "d", "gone")))
    write_video(source / "-a.mp4", 24, 4)
    write_video(source / "b.mp4", 60, 4)
    write_video(source / "c_2.mp4", 30, 1)
    features = write_features(source / "f", {"-a": 41, "b": 113, "c": 53, "d": 41}, kind)
    corpus = prepare("how2sign", source, features=features, stride=2)
    assert cuts(corpus) == [(8, 31), (26, 85), (11, 40), None, None]
    media = [clip.media and clip.media.name for clip in corpus.splits["train"]]
    assert media == ["-a.mp4", "b.mp4", None, None, None]
    notes = "\n".join(corpus.info.notes)
    assert "frame rate (--media, --fps): 1 (d" in notes and "2 (d_3, gone_4)" in notes
    assert not misfits(corpus) and len(usable_clips(corpus, "train", DENSE).clips) == 3

    resampled = prepare("how2sign", source, features=features, layout="cslr2")
    assert cuts(resampled)[:2] == [(9, 33)] * 2
    assert "1 (b" in misfits(resampled)[0] and "video lasts 4.0 s" in misfits(resampled)[0]


@pytest.mark.parametrize("kind", ["npy", "lmdb"])
def test_the_store_gives_each_video_its_own_rows(files, prepare, tmp_path, kind):
    source = how2sign(files, ("a", 1, 2.2), ("b", 1, 2.2))
    features = write_features(tmp_path / "f", {"a": 12, "b": 20}, kind)
    clips = prepare("how2sign", source, features=features, layout="transpeller").splits["train"]
    store = FeatureStore(tmp_path / "store")
    read = [store.get(clip.source(dense=True), front_end("dense"), 25) for clip in clips]
    assert [(rows.values[-1, 0], rows.rate) for rows in read] == [(11, 6.25), (12, 6.25)]
    assert not store.folder.exists()


@pytest.mark.parametrize("kind", ["npy", "lmdb"])
def test_empty_slices_and_those_past_the_end_are_left_out(files, prepare, tmp_path, kind):
    source = how2sign(files, ("a", 1, 4), ("a", 1.25, 1.3), ("a", 3, 4.6), ("a", 5, 6))
    features = write_features(tmp_path / "f", {"a": 22}, kind)
    corpus = prepare("how2sign", source, features=features, stride=4, fps=25)
    screened = usable_clips(corpus, "train", DENSE)
    assert [clip.id for clip in screened.clips] == ["a_0"]
    empty, *late = screened.left_out.values()
    assert "holds no row" in empty and ["past the end" in reason for reason in late] == [True] * 2


def test_a_sentences_own_features_are_read_whole(files, prepare, tmp_path):
    source = how2sign(files, ("a", 10, 12), ("b", 10, 12))
    for name in ("a.mp4", "b_1.mp4"):
        (source / name).touch()
    features = write_features(tmp_path / "f", {"a_0": 5, "b_1": 7})
    for options in ({}, {"stride": 16}):
        corpus = prepare("how2sign", source, features=features, **options)
        assert cuts(corpus) == [(0, 4), (0, 6)] and not misfits(corpus)
        assert [clip.media for clip in corpus.splits["train"]] == [None, source / "b_1.mp4"]
    assert front_end("dense").read_whole(corpus.splits["train"][0].source(True), 25).rate == 1.5


def test_two_videos_of_one_lmdb_are_not_the_same_footage(files, prepare, tmp_path):
    features = write_features(tmp_path / "f", {"a": 60, "b": 60}, "lmdb")
    corpus = prepare(
        "how2sign", how2sign(files, ("a", 1, 2), ("b", 1, 2)), features=features, fps=24
    )
    a, b = corpus.splits["train"]
    for other, leaks in ((a, True), (b, False)):
        split = replace(corpus, splits={"train": [a], "dev": [other], "test": []})
        assert any("very footage" in warning for warning in corpus_warnings(split)) == leaks


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["npy", "lmdb"])
def test_own_data_finds_features_by_the_name_of_an_absent_video(files, prepare, tmp_path, kind):
    source = files(
        {
            "t.csv": "file,text,start,end\n../videos/My film.MP4,Hi,1,3",
            "My film.en.srt": "1\n00:00:01,000 --> 00:00:03,000\nHi.\n",
        }
    )
    document = pympi.Eaf()
    document.add_linked_file("file:///C:/me/My%20film.mp4", mimetype="video/mp4", time_origin=500)
    document.add_tier("Translation")
    document.add_annotation("Translation", 500, 2500, "Hi.")
    document.to_file(source / "a.eaf")
    features = write_features(tmp_path / "f", {"My film": 43}, kind)
    for reader in ("table", "subtitles", "elan"):
        assert cuts(prepare(reader, source, features=features, layout="cslr2")) == [(9, 33)]


def test_a_table_may_name_the_features_and_each_rate(files, prepare):
    source = files({"t.csv": "features,text,start,end,fps\nf/a.npy,Hi,1,3,50"})
    write_features(source / "f", {"a": 200})
    assert cuts(prepare("table", source)) == [(50, 149)]
    assert cuts(prepare("table", source, window=8, stride=4)) == [(11, 35)]


def test_a_namesake_never_stands_in(files, prepare, tmp_path):
    source = files({"t.csv": "file,text\nann/1.mp4,Hi\nbob/1.mp4,Ho\nbob/2.mp4,Ha"})
    for kind, first, expected in (("npy", "ann/1", (0, 2)), ("lmdb", "1", None)):
        features = write_features(tmp_path / kind, {first: 3, "2": 4}, kind)
        corpus = prepare("table", source, features=features, split="train")
        assert cuts(corpus) == [expected, None, (0, 3)]


@pytest.mark.parametrize(("kind", "wanted"), [("npy", "a.npy"), ("lmdb", "a/0000001.np")])
def test_features_of_other_videos_are_refused(files, prepare, tmp_path, kind, wanted):
    features = write_features(tmp_path / "f", {"other": 3}, kind)
    with pytest.raises(InputError, match=f"no features of these clips, such as .*{wanted}"):
        prepare("how2sign", how2sign(files, ("a", 1, 2)), features=features)


@pytest.mark.slow
def test_prepare_and_check_name_the_stride_that_would_fit(files, tmp_path, cli):
    source = how2sign(files, ("a", 1, 20), ("a", 21, 59))
    features = write_features(tmp_path / "f", {"a": 743})
    options = ("--features", features, "--layout", "transpeller", "--output", tmp_path / "c")
    assert "Stride 2 would fit" in cli("prepare", "how2sign", source, *options).stderr
    assert (
        "Stride 2 would fit"
        in json.loads(cli("check", tmp_path / "c", "--json").stdout)["warnings"][0]
    )
    assert "would fit" not in cli("prepare", "how2sign", source, *options, "--stride", 2).stderr


def test_an_unknown_rate_or_stride_is_asked_for(files, prepare, tmp_path):
    source = how2sign(files, ("a", 1, 20), ("a", 21, 59))
    features = write_features(tmp_path / "f", {"a": 743})
    with pytest.raises(InputError, match=r"without its video's frame rate.*--fps"):
        prepare("how2sign", source, features=features, stride=2)
    with pytest.raises(InputError, match=r"no --stride was given.*Stride 2 would fit"):
        prepare("how2sign", source, features=features, fps=25)
    with pytest.raises(InputError, match=r"states no frame rate.*give --fps"):
        prepare("how2sign", source, media=features)
    assert cuts(prepare("how2sign", source, features=features, fps=25, stride=2))[0] == (9, 245)


def test_a_stated_stride_that_cannot_be_right_is_refused(files, prepare, tmp_path):
    features = write_features(tmp_path / "f", dict.fromkeys("abcde", 743))
    options = {"features": features, "fps": 25}
    # One recording may be annotated in part, but five are not all annotated by half.
    assert prepare("how2sign", how2sign(files, ("a", 21, 59)), stride=4, **options)
    source = how2sign(files, *((name, 21, 59) for name in "abcde"))
    with pytest.raises(InputError, match=r"stride 4 does not fit.*Stride 2 would fit"):
        prepare("how2sign", source, stride=4, **options)


def test_a_stated_stride_must_fit_the_video_s_own_length(files, prepare, data, tmp_path):
    source = files({"t.csv": "file,start,end,text\nlesson.mp4,0.8,2,We."})
    options = {"media": data / "faults/time-columns-ignored", "split": "dev"}
    options["features"] = write_features(tmp_path / "f", {"lesson": 70})
    with pytest.raises(InputError, match=r"stride 4 does not fit.*its video lasts"):
        prepare("table", source, stride=4, **options)
    assert prepare("table", source, stride=2, **options).splits["dev"][0].features
