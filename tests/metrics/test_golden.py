"""Values that the papers' own scorers gave on real systems' outputs."""

import hashlib
import json
from importlib.resources import files

import pytest

from signtext.formats.lines import read_lines
from signtext.metrics.protocols import clean_glosses, content_words, is_scored
from signtext.metrics.scoring import measure_text, score_glosses, score_text
from signtext.metrics.wer import alignments

BLEUS = ("bleu1", "bleu2", "bleu3", "bleu4")
# Where each golden figure of a text is found: its protocol and its metrics.
TEXT_FIGURES = {
    "nslt_bleu_1_4": ("camgoz2018", BLEUS),
    "signjoey_bleu_1_4": ("signjoey", BLEUS),
    "sacrebleu_none_bleu_1_4": ("signjoey", BLEUS),
    "sacrebleu_13a_bleu_1_4": ("sacrebleu", BLEUS),
    "nslt_rouge_l": ("camgoz2018", "rouge_l"),
    "signjoey_rouge_l": ("signjoey", "rouge_l"),
    "signjoey_chrf": ("signjoey", "chrf"),
    "sacrebleu_chrf": ("sacrebleu", "chrf"),
}


@pytest.fixture(scope="module")
def golden(data):
    return json.loads((data / "scoring/golden.json").read_text("utf-8"))


@pytest.fixture
def sides(data, golden):
    return lambda name: [read_lines(data / "scoring" / golden[name][s]) for s in ("hyp", "ref")]


def rounded(values, names):
    return (
        round(values[names], 4) if isinstance(names, str) else [rounded(values, n) for n in names]
    )


def text_figures(hypotheses, references, **options):
    values = {
        protocol: measure_text(hypotheses, references, protocol, **options).values()
        for protocol in ("camgoz2018", "signjoey", "sacrebleu")
    }
    figures = {key: rounded(values[name], names) for key, (name, names) in TEXT_FIGURES.items()}
    return figures | {"lines": len(references), "empty_hypotheses": hypotheses.count("")}


@pytest.mark.slow
def test_the_files_and_our_blacklist_are_the_golden_ones(data, golden):
    paths = {name: data / "scoring" / name for name in golden["sha256"]}
    paths["blacklisted_words.txt"] = files("signtext.metrics") / "blacklisted_words.txt"
    sums = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in paths.items()}
    assert sums == golden["sha256"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "variant", "period"),
    [
        ("phoenix_signjoey_test", "as_is_with_final_period", "keep"),
        ("phoenix_signjoey_test", "final_period_token_removed_both_sides", "remove"),
        ("how2sign_unisign_test", "all_lines", "keep"),
    ],
)
def test_text(golden, sides, corpus, variant, period):
    assert text_figures(*sides(corpus), final_period=period) == golden[corpus][variant]


def test_adding_the_period_restores_the_published_scores(golden, sides):
    # This system forgot a few periods, which must stay forgotten.
    hypotheses, references = sides("phoenix_signjoey_test")
    bare = [line.removesuffix(" .") for line in references]
    expected = golden["phoenix_signjoey_test"]["as_is_with_final_period"]
    assert text_figures(hypotheses, bare, final_period="add") == expected


def test_the_signjoey_runs_own_log(golden, sides):
    text = score_text(*sides("phoenix_signjoey_test"), "signjoey").values
    log = golden["phoenix_signjoey_test"]["logged_by_that_run"]
    ours = [round(text[name], 2) for name in (*BLEUS, "rouge_l", "chrf")]
    assert ours == [*log["bleu_1_4"], log["rouge"], log["chrf"]]

    glosses = ([line.split() for line in side] for side in sides("phoenix_signjoey_test_gloss"))
    rates = [round(value, 2) for value in score_glosses(*glosses, "signjoey").values.values()]
    log = golden["phoenix_signjoey_test_gloss"]["logged_by_that_run"]
    assert rates == [log[name] for name in ("wer", "del", "ins", "sub")]


def test_lowercased_bleu(golden, sides):
    values = score_text(*sides("how2sign_unisign_test"), only=BLEUS, lowercase=True).values
    expected = golden["how2sign_unisign_test"]["sacrebleu_13a_lowercase_bleu_1_4"]
    assert rounded(values, BLEUS) == expected


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["tarres", "tarres_both_sides_lowercased_first"])
def test_tarres(golden, sides, variant):
    lowercase = variant != "tarres"
    hypotheses, references = sides("how2sign_unisign_test")
    measurement = measure_text(hypotheses, references, "tarres2023", lowercase=lowercase)
    plain = score_text(hypotheses, references, only="rbleu", lowercase=lowercase)
    values, dropped = measurement.values(), measurement.counts["dropped"]
    totals, wanted, matches = measurement.metrics["rbleu"].rows.sum(axis=0).reshape(4, 3).T
    hypotheses, references = (
        [(line.lower() if lowercase else line).strip() for line in side]
        for side in (hypotheses, references)
    )
    ours = {
        "kept": len(references) - dropped,
        "dropped": dropped,
        "dropped_for_empty_reference": sum(not is_scored("word", line) for line in references),
        "hypotheses_reduced_to_nothing": sum(not content_words(line) for line in hypotheses),
        "bleu_1_4": rounded(values, BLEUS),
        "rbleu": rounded(values, "rbleu"),
        "rbleu_counts": matches.tolist(),
        "rbleu_totals": totals.tolist(),
        "rbleu_sys_len": totals[0],
        "rbleu_ref_len": wanted[0],
        "chrf_pp": rounded(values, "chrf"),
        "reduced_chrf_pp": rounded(values, "rchrf"),
        "rbleu_no_drop_validation_variant": rounded(values, "rbleu_all"),
    }
    if not lowercase:
        scored = enumerate(measurement.by_sentence("chrf"))
        ours["dropped_line_indices_0_based"] = [line for line, value in scored if value is None]
    assert ours == golden["how2sign_unisign_test"][variant]
    assert plain.values == {"rbleu": values["rbleu_all"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "corpus", ["phoenix_signjoey_test_gloss", "stmc_dev_gloss", "stmc_test_gloss"]
)
@pytest.mark.parametrize(
    ("variant", "protocol"),
    [("raw", "sacrebleu"), ("cleaned", "signjoey"), ("cleaned", "camgoz2018")],
)
def test_wer(golden, sides, corpus, variant, protocol):
    glosses = ([line.split() for line in side] for side in sides(corpus))
    ours = score_glosses(*glosses, protocol).as_json()
    names = {
        "wer": "wer",
        "del_rate": "deletion_rate",
        "ins_rate": "insertion_rate",
        "sub_rate": "substitution_rate",
        "num_del": "deletions",
        "num_ins": "insertions",
        "num_sub": "substitutions",
        "num_ref": "reference_glosses",
        # On these files the weighted alignment happens to be a shortest one too.
        "unit_cost_wer": "wer",
    }
    assert {key: rounded(ours, name) for key, name in names.items()} == golden[corpus][variant]
    if "lines" in golden[corpus]:
        assert ours["lines"] == golden[corpus]["lines"]


def test_small_cases(golden):
    cases = golden["small_cases"]
    cleaned = {line: " ".join(clean_glosses(line.split())) for line in cases["gloss_cleanup"]}
    assert cleaned == cases["gloss_cleanup"]
    reduced = {line: content_words(line) for line in cases["rbleu_reduction"]}
    assert reduced == cases["rbleu_reduction"]
    for case in cases["rouge_l"]:
        ours = text_figures([case["hyp"]], [case["ref"]])
        assert (ours["nslt_rouge_l"], ours["signjoey_rouge_l"]) == (case["nslt"], case["signjoey"])
    for case in cases["wer"]:
        assert alignments([case["hyp"].split()], [case["ref"].split()]) == [case["ops"]]
    expected = dict(cases["bleu_with_empty_hypothesis"])
    ours = text_figures(expected.pop("hyp"), expected.pop("ref"))
    assert {key: ours[key] for key in expected} == expected
