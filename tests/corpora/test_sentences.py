import pytest

from signtext.corpora.sentences import Sentence, merged, spoken
from signtext.formats.subtitles import Cue


def sentences(*texts, every=2):
    return merged(
        spoken(
            [
                Cue(at * every, at * every + 2, tuple(text.split("\n")))
                for at, text in enumerate(texts)
            ]
        )
    )


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["We went", "to the sea.", "Why?"], ["We went to the sea.", "Why?"]),
        (["[door\nslams]", "♪ la la ♪", "(sighs) Fine [coughs].", "* Musik *"], ["Fine."]),
        (
            ["JOHN: Hello.", ">> DR. LEE (off): Hi.", "- Bye.\n- Bye."],
            ["Hello.", "Hi.", "Bye. Bye."],
        ),
        (["Anna: Hello.", "Speaker 2: Hi."], ["Hello.", "Hi."]),
        (["Warning: Ice at 10:30.", "-5 degrees."], ["Warning: Ice at 10:30.", "-5 degrees."]),
        (
            ["Ask Dr.", "Lee.", 'He said "no."', "So do I.", "Go."],
            ["Ask Dr. Lee.", 'He said "no."', "So do I.", "Go."],
        ),
        (["I think...", "...I know."], ["I think I know."]),
        (["Wir kommen am 3. Mai", "nach Hause."], ["Wir kommen am 3. Mai nach Hause."]),
        (["es regnet.", "morgen nicht."], ["es regnet.", "morgen nicht."]),
        (["你好。", "再见。"], ["你好。", "再见。"]),
    ],
)
def test_cues_become_sentences(cues, expected):
    assert [sentence.text for sentence in sentences(*cues)] == expected


def test_a_sentence_that_starts_inside_a_cue_starts_part_way_through_it():
    assert sentences("Stop. Then", "go.") == [Sentence(0, 1, "Stop."), Sentence(1, 4, "Then go.")]


def test_a_pause_or_a_length_ends_an_unfinished_sentence():
    assert len(sentences("We went", "home.", every=6)) == 2
    assert [sentence.end for sentence in sentences(*["and on"] * 15)] == [20, 30]
