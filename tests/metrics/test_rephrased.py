import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from signtext.metrics.protocols import content_words
from signtext.metrics.scoring import measure_oracle, measure_text

WORDS = st.sampled_from(["rain", "sun", "wind", "the", "fog,"])
LINES = st.lists(WORDS, min_size=1, max_size=9).map(" ".join)
# An output, its reference, and paraphrases of one or the other.
SENTENCES = st.lists(st.tuples(LINES, LINES, st.lists(LINES, max_size=3)), min_size=1, max_size=8)


def reduced(line):
    return " ".join(content_words(line))


@pytest.mark.slow
@given(SENTENCES)
def test_several_references_score_as_in_sacrebleu(sentences):
    guessed, wanted, further = zip(*sentences, strict=True)
    ours = measure_text(guessed, wanted, further_references=further).values()
    sets = [wanted, *([(*own, None, None, None)[n] for own in further] for n in range(3))]
    assert ours["bleu4"] == pytest.approx(sacrebleu.corpus_bleu(guessed, sets).score)
    assert ours["chrf"] == pytest.approx(sacrebleu.corpus_chrf(guessed, sets).score)
    sets = [[line and reduced(line) for line in lines] for lines in sets]
    peer = sacrebleu.corpus_bleu(list(map(reduced, guessed)), sets)
    assert ours["rbleu"] == pytest.approx(peer.score)


def test_an_output_that_equals_any_reference_is_perfect():
    guessed = ["heavy rain falls each day", "bright sun shines each day"]
    measured = measure_text(guessed, ["it pours", guessed[1]], further_references=[guessed, []])
    assert list(measured.values().values()) == pytest.approx([100] * 7)
    assert measured.signature.endswith("|most-refs:3")


@pytest.mark.slow
@given(SENTENCES)
def test_the_oracle_keeps_the_wording_that_sacrebleu_scores_highest(sentences):
    guessed, wanted, paraphrases = zip(*sentences, strict=True)
    ours = measure_oracle(guessed, paraphrases, wanted).values()
    for name, prepare in [("bleu4", str), ("rbleu", reduced)]:
        best = []
        for first, reference, others in sentences:
            wordings = list(map(prepare, [first, *others]))
            scores = [sacrebleu.sentence_bleu(w, [prepare(reference)]).score for w in wordings]
            best.append(
                next(w for w, s in zip(wordings, scores, strict=True) if s > max(scores) - 1e-9)
            )
        peer = sacrebleu.corpus_bleu(best, [list(map(prepare, wanted))])
        assert ours[name] == pytest.approx(peer.score)


def test_each_metric_makes_its_own_choice():
    reference = "it is in the north that heavy rain falls"
    wordings = ["it is in the north that light snow melts", "north heavy rain falls"]
    best = measure_oracle(["fog"], [wordings], [reference], "tarres2023")
    assert best.values() == {
        "bleu4": measure_text(wordings[:1], [reference]).values()["bleu4"],
        "rbleu": pytest.approx(100),
    }
    assert best.signature.endswith("|oracle:best-of-3")
    assert list(measure_oracle(["fog"], [[]], [reference], "camgoz2018").values()) == ["bleu4"]
