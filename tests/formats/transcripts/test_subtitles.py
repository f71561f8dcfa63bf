import random

import pysubs2
import pytest

from signtext.core.errors import InputError
from signtext.formats.transcripts import read_timings
from signtext.formats.transcripts.subtitles import Cue, read_cues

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


@pytest.mark.parametrize("kind", ["srt", "vtt", "ass", "ssa"])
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


def srt(*cues):
    peer = pysubs2.SSAFile()
    peer.extend(pysubs2.SSAEvent(start * 1000, end * 1000, text="@") for start, end, _ in cues)
    return peer.to_string("srt").replace("@", "{}").format(*(text for *_, text in cues))


def in_turn(*texts):
    return srt(*((at, at + 1, text) for at, text in enumerate(texts)))


@pytest.mark.parametrize(
    "text",
    [
        "0:00:01.500,0:00:03.000\nTom & I met[br]in\n\n0:00:03.000,0:01:01.250\n2020\n",
        "[Events]\nFormat: End, Start, Text\nComment: 0:00:09.00,0:00:08.00,To do\n"
        "Dialogue: 0:00:03.00,0:00:01.50,{\\p1}m 0 0 l 5 5{\\p0}Tom{check}\\h& {\\i1}I met\\Nin\n"
        "Dialogue: 0:01:01.25,0:00:03.00,{\\blur3}2020\nDialogue: 0:01:01.25,0:00:03.00,2020\n",
    ],
    ids=["sbv", "ass"],
)
def test_other_formats_give_the_same_cues(tmp_path, text):
    assert read(tmp_path, text) == CUES


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("<ruby>明日<rt>あした</rt></ruby>は雨", "明日は雨"),
        ("<ruby>明<rp>(</rp><rt.s>あ</rt><rp>)</rp>日<rt>す</ruby>は", "明日は"),
        ('<FONT color="#f00" size=3>Hi</FONT> <c.red>you</c> <lang de>da</lang>', "Hi you da"),
        ("Cafe&#769;&nbsp;au\u00a0lait u\u0308", "Café au lait ü"),
        *((same, same) for same in ("x<y and y>z", "a<b and b>c", "u<v or v>w", "<Enter> a&notb")),
    ],
)
def test_only_real_markup_goes(tmp_path, marked, plain):
    assert read(tmp_path, in_turn(marked)) == [Cue(0, 1, (plain,))]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["No.", "No.", "No.", "a <00:03.500>b"], ["No.", "No.", "No.", "a b"]),
        (["<i>No.</i>", "No.", "No. Never."], ["No.", "No.", "No. Never."]),
        (["<u>Go</u> on", "Go on", "Go <u>on</u>", "<u>Go</u> on", "Go <u>on</u>"], ["Go on"] * 2),
        (["We", "We go", "We go home.", "Come", "Come on."], ["We go home.", "Come on."]),
        (["Go on.\nGo on.", "Go on.\nGo on."], ["Go on. Go on."] * 2),
    ],
)
def test_words_that_stay_on_screen_are_told_from_words_said_again(tmp_path, texts, expected):
    assert [" ".join(cue.lines) for cue in read(tmp_path, in_turn(*texts))] == expected


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_scrolling_gives_back_the_lines_that_were_scrolled(tmp_path, rows, seed):
    said = random.Random(seed).choices(["no", "we go", "it rains", "come in"], k=30)
    shown = ["\n".join(said[max(0, at - rows) : at]) for at in range(1, 31)]
    assert read(tmp_path, in_turn(*shown)) == [
        Cue(at, at + 1, (line,)) for at, line in enumerate(said)
    ]


def test_timings_name_the_cues_that_they_leave_out(tmp_path, caplog):
    (path := tmp_path / "a.srt").write_text(srt((1, 2, "A"), (1, 2, "B"), (3, 4, "")))
    path.write_text(path.read_text() + "\n4\n00:00:09,000 --> 00:00:06,000\nC\n")
    assert read_timings(path) == [(1, 2), (3, 4)]
    assert "after they start: 1 (a.srt line" in caplog.text and "1 (1 to 2 s)" in caplog.text
    (path := tmp_path / "a.SBV").write_text("0:00:01.500,0:00:03.000\nHi\n")
    assert read_timings(path) == [(1.5, 3)]
