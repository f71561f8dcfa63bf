import pytest

from signtext.core.errors import InputError
from signtext.corpora.checks.screening import Needs, usable_clips


@pytest.mark.slow
def test_the_real_files(data, prepare):
    corpus = prepare("how2sign", data / "how2sign")
    assert [len(clips) for clips in corpus.splits.values()] == [31086, 1741, 2357]
    assert corpus.info.protocol == "tarres2023"
    usable = [usable_clips(corpus, split, Needs("media", True, False)) for split in corpus.splits]
    assert [len(screened.clips) for screened in usable] == [40, 24, 0]
    assert all(clip.start is clip.end is None for clip in usable[1].clips)
    first = corpus.splits["test"][0]
    assert (first.id, first.start, first.end, first.text) == (
        "-fZc293MpJk_0-1-rgb_front",
        0.26,
        6.79,
        "Hi!",
    )
    texts = {clip.id: clip.text for clip in corpus.splits["train"]}
    assert texts["-0oP2H0vAGY_15-5-rgb_front"].startswith('"Aahh", good')


def test_each_timing_takes_the_media_that_was_cut_for_it(files, prepare):
    rows = (
        "VIDEO_NAME\tSENTENCE_NAME\tSTART{0}\tEND{0}\tSENTENCE\n"
        "v\tv_0\t{1}\t9\tHi\nw\tw_0\t1\t2\tHo"
    )
    source = files(
        {
            "text/how2sign_val.csv": rows.format("", 3),
            "text/re_aligned/how2sign_realigned_val.csv": rows.format("_REALIGNED", 4),
            "video_level/v.mp4": "",
            "sentence_level/v_0.mp4": "",
            "openpose_output/video/w_0.mp4": "",
            "openpose_output/json/w_0/w_0_000000000000_keypoints.json": "",
        }
    )

    def media(**options):
        clips = prepare("how2sign", source, **options).splits["dev"]
        return [(clip.media and clip.media.name, clip.start, clip.fps) for clip in clips]

    assert media() == [("v.mp4", 4, None), ("w_0", None, 24)]
    assert media(original_timing=True) == [("v_0.mp4", None, None), ("w_0", None, 24)]
    assert media(original_timing=True, media=source / "video_level") == [
        ("v.mp4", 3, None),
        (None, 1, None),
    ]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"test.csv": "a,Hi\na,Ho"}, "line 3: 'a' is on line 2 too"),
        ({"test.csv": "a,Hi", "test (1).csv": "a,Ho"}, "holds the same split"),
        ({"test.csv": "a,Hi\nTotal"}, "line 3: this row holds only 'Total'"),
        ({"sentences.csv": "a,Hi"}, "train, dev, val or test in its name"),
    ],
)
def test_ambiguous_tables_are_refused(files, prepare, tables, message):
    source = files({name: f"SENTENCE_NAME,SENTENCE\n{rows}" for name, rows in tables.items()})
    with pytest.raises(InputError, match=message):
        prepare("how2sign", source)


def test_only_columns_that_the_release_lacks_are_named(files, prepare):
    source = files({"test.csv": "VIDEO_ID,SENTENCE_NAME,SENTENCE,mood\nv,a,Hi,glad"})
    assert prepare("how2sign", source).info.notes == ("columns of test.csv not read: 1 (mood)",)
    files({"test.csv": "SENTENCE_NAME,SENTENCE,START_SEC,END_SEC\na,Hi,1,2"})
    with pytest.raises(InputError, match="'START_SEC' is not the release's"):
        prepare("how2sign", source)
