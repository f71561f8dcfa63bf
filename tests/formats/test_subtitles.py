import pysubs2
import pytest

from signtext.core.errors import InputError
from signtext.formats.subtitles import Cue, read_cues

CUES = [Cue(1.5, 3.0, ("Tom & I met", "in")), Cue(3.0, 61.25, ("2020",))]


def read(tmp_path, text):
    (tmp_path / "s").write_bytes(text.encode())
    return read_cues(tmp_path / "s")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1\r\n00:00:01,500 --> 00:00:03,000\r\n{\\an8}<i>Tom & I met</i>\r\nin\r\n\r\n\r\n"
        "2\r\n00:00:03,000 --> 00:01:01,250\r\n2020",
        "2\n0:0:3.0-->0:1:1.25\n2020\n1\n0:0:1,5 --> 0:0:3 X1:40\nTom & I met\n\nin\n",
        "WEBVTT\n\nSTYLE\n::cue {}\n\nfirst\n00:01.500 --> 00:03.000 align:start\n"
        "<v Ann>Tom &amp; I met\nin\n\nNOTE check\nthis\n\nsecond\n00:03.000 --> 01:01.250\n2020\n",
        "WEBVTT\n\n00:01.500 --> 00:03.000\nTom<00:00:02.000><c> &amp; I met</c>\nin\n\n"
        "00:03.000 --> 01:01.250\nin\n2020\n",
    ],
    ids=["windows", "typed", "vtt", "scrolling"],
)
def test_cues_are_their_words_and_times_alone(tmp_path, text):
    assert read(tmp_path, text) == CUES


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_reads_what_a_peer_writes(tmp_path, kind):
    peer = pysubs2.SSAFile()
    peer.extend(
        pysubs2.SSAEvent(cue.start * 1000, cue.end * 1000, text=r"\N".join(cue.lines))
        for cue in CUES
    )
    assert read(tmp_path, peer.to_string(kind)) == CUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", "holds no subtitles"),
        ("1\n00:00:05,000 --> 00:00:03,000\nHi", "line 2: this cue ends before"),
        ("1\n00:00:01,000 --> 00:00:03,000\nHi\n\n2\n00:00:0x,000 --> 00:00:09,000\nHo", "line 6"),
    ],
)
def test_a_broken_timing_is_not_read_as_text(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
