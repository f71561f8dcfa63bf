from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from signtext.core.errors import SigntextError
from signtext.metrics.protocols import PROTOCOLS
from signtext.metrics.scoring import measure_text, score_glosses, score_text
from signtext.metrics.tokenizers import find_tokenizer
from signtext.metrics.wer import MAX_GLOSSES, alignments

PIECES = [*"ab1.,-'(ß😀\0\t\n\xa0", " ", " ", " a", " b", " b a", "&amp;", "<skipped>"]
lines = st.lists(st.sampled_from(PIECES), max_size=14).map("".join).map(str.strip)
corpora = st.lists(st.tuples(lines, lines), min_size=1, max_size=5)
glosses = st.lists(st.sampled_from("ABC"), max_size=5)


@pytest.mark.slow
@settings(max_examples=150)
@given(corpora)
def test_bleu_and_chrf_equal_sacrebleus(pairs):
    hypotheses, references = zip(*pairs, strict=True)

    def peer(metric):
        return pytest.approx(metric.corpus_score(hypotheses, [references]).score, abs=1e-9)

    default, signjoey = (score_text(hypotheses, references, p) for p in ("sacrebleu", "signjoey"))
    assert default.values["chrf"] == peer(CHRF())
    for n in (1, 2, 3, 4):
        assert default.values[f"bleu{n}"] == peer(BLEU(max_ngram_order=n))
        raw = BLEU(max_ngram_order=n, tokenize="none", smooth_method="none")
        assert signjoey.values[f"bleu{n}"] == peer(raw)


@given(corpora)
def test_chrf_plus_plus_equals_sacrebleus(pairs):
    hypotheses, references = ([f"x {line}" for line in side] for side in zip(*pairs, strict=True))
    peer = CHRF(word_order=2).corpus_score(hypotheses, [references]).score
    assert score_text(hypotheses, references, "tarres2023").values["chrf"] == pytest.approx(peer)


@settings(max_examples=300)
@given(lines)
def test_tokenising_by_word_equals_13a(line):
    assert find_tokenizer("13a").for_bleu(line) == Tokenizer13a()(line).split()


@given(glosses.filter(bool), glosses.filter(bool))
def test_rouge_equals_brute_force(guessed, wanted):
    common = max(
        n
        for n in range(len(guessed) + 1)
        if set(combinations(guessed, n)) & set(combinations(wanted, n))
    )
    p, r = common / len(guessed), common / len(wanted)
    expected = {
        "signjoey": common and 2.44 * p * r / (r + 1.44 * p),
        "camgoz2018": common and p * r * (p**2 + r**2) / (p**3 + r**3),
    }
    for protocol, value in expected.items():
        scores = score_text([" ".join(guessed)], [" ".join(wanted)], protocol, only="rouge_l")
        assert scores.values == {"rouge_l": pytest.approx(100 * value)}


def every_alignment(guessed, wanted):
    if not guessed and not wanted:
        yield ""
    if guessed and wanted:
        step = "C" if guessed[0] == wanted[0] else "S"
        yield from (step + rest for rest in every_alignment(guessed[1:], wanted[1:]))
    if guessed:
        yield from ("I" + rest for rest in every_alignment(guessed[1:], wanted))
    if wanted:
        yield from ("D" + rest for rest in every_alignment(guessed, wanted[1:]))


@settings(max_examples=150)
@given(glosses, glosses)
@pytest.mark.slow
def test_the_alignment_is_the_cheapest_with_ties_broken_from_the_end(guessed, wanted):
    def rank(steps):
        cost = sum({"C": 0, "S": 4, "I": 3, "D": 3}[step] for step in steps)
        return cost, ["CSID".index(step) for step in reversed(steps)]

    assert alignments([guessed], [wanted]) == [min(every_alignment(guessed, wanted), key=rank)]


def test_long_lines_do_not_overflow_and_endless_ones_are_refused():
    assert score_glosses([["A"] * 200], [["B"] * 100]).values["wer"] == 200
    with pytest.raises(SigntextError, match="sentence 2 has over"):
        score_glosses([[], ["A"] * (MAX_GLOSSES + 1)], [["A"], ["A"]])


def test_twins_match_either_way_round_but_not_through_a_third():
    twins = [("couch", "sofa"), ("sofa", "seat"), ("sofa", "couch")]
    scores = score_glosses([["sofa", "couch", "couch"]], [["couch", "sofa", "seat"]], twins=twins)
    assert scores.values["wer"] == pytest.approx(100 / 3)
    assert "twins:2" in scores.signature


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_one_metric_alone_has_the_same_value(protocol):
    sides = ["Rain falls in the north today.", "Snow"], ["Rain falls in the west today.", "So."]
    for name, value in score_text(*sides, protocol).values.items():
        assert score_text(*sides, protocol, only=name).values == {name: value}


@pytest.mark.parametrize(
    ("references", "choice", "field"),
    [
        (["a .", "b ."], "keep", "yes"),
        (["a.", "b"], "keep", "no"),
        (["a .", "b"], "keep", "some"),
        (["a", "b"], "add", "added"),
        (["a .", "b"], "remove", "removed"),
    ],
)
def test_the_signature_tells_of_the_final_period(references, choice, field):
    signature = measure_text(["a", "b"], references, "camgoz2018", final_period=choice).signature
    assert f"period:{field}" in signature.split("|")


def test_a_period_is_added_to_both_sides_but_not_to_an_empty_line():
    added = measure_text(["a b", ""], ["a c", "d"], "signjoey", final_period="add")
    assert added.values() == score_text(["a b .", ""], ["a c .", "d ."], "signjoey").values


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: score_text(["a"], ["a", "b"]), "1 hypotheses cannot be scored against 2"),
        (lambda: score_glosses([], []), "no sentences"),
        (lambda: score_text(["a"], ["a"], "moses"), "choose from sacrebleu"),
        (lambda: score_text(["a"], ["a"], "signjoey", only="rbleu"), 'no "rbleu"'),
        (lambda: score_text(["a"], ["a"], resamples=-1), "resamples must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(SigntextError, match=message):
        call()
