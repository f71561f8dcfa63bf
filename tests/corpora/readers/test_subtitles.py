import base64
import io
import re

import av
import numpy as np
import pytest

from signtext.core.errors import InputError
from signtext.corpora.survey import survey

SRT = (
    "1\n00:00:00,000 --> 00:00:01,000\nOne &lt;script&gt;\n\n"
    "2\n00:00:01,000 --> 00:00:02,000\ntwo.\n"
)


def write_video(path):
    """Four seconds whose right half brightens with time; the left half stays black."""
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 10, width=64, height=32)
        for frame in range(40):
            picture = np.zeros((32, 64, 3), np.uint8)
            picture[:, 32:] = 6 * frame
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())


def test_the_preview_shows_the_shifted_and_cropped_span(files, prepare):
    source = files({"talk.de.srt": SRT})
    write_video(source / "talk.mp4")
    corpus = prepare("subtitles", source, shift=1.0, crop=(32, 0, 32, 32))
    [clip] = corpus.splits["train"]
    assert (clip.media.name, clip.start, clip.end, clip.text) == (
        "talk.mp4",
        1,
        3,
        "One <script> two.",
    )
    assert corpus.info.written_language == "de"
    page = (corpus.folder / "preview.html").read_text()
    assert "<script" not in page and "One &lt;script&gt; two." in page
    brightness = []
    for encoded in re.findall('base64,([^"]+)', page):
        with av.open(io.BytesIO(base64.b64decode(encoded))) as image:
            brightness.append(next(image.decode()).to_ndarray(format="rgb24").mean())
    assert brightness == pytest.approx([60, 90, 120, 150, 180], abs=7)
    [problem] = survey(prepare("subtitles", source / "talk.mp4", crop=(40, 0, 32, 32))).problems
    assert "crop" in problem.problem


def test_subtitles_never_take_the_video_of_another_folder(files, prepare):
    source = files(
        {"a/1.srt": SRT, "a/1.mp4": "", "b/1.srt": SRT, "c.mov": "", "d/d.srt": SRT, "d/d.avi": ""}
    )
    corpus = prepare("subtitles", source, split="train")
    assert [(clip.id, clip.media) for clip in corpus.splits["train"]] == [
        ("a/1-1", source / "a/1.mp4"),
        ("b/1-1", None),
        ("d/d-1", source / "d/d.avi"),
    ]
    assert "videos without subtitles: 1 (c.mov)" in corpus.info.notes


def test_one_of_several_languages_must_be_chosen(files, prepare):
    source = files({"a.de.srt": SRT, "a.en-GB.vtt": SRT.replace("two", "too")})
    with pytest.raises(InputError, match="in de, en; choose one with --written-language"):
        prepare("subtitles", source)
    assert (
        prepare("subtitles", source, written_language="en").splits["train"][0].text.endswith("too.")
    )
