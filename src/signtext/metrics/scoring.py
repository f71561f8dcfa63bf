"""Scoring text and glosses under a named protocol, and best-of-N oracle scores."""

from collections.abc import Callable, Collection, Iterable, Sequence, Sized
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from signtext.core.errors import SigntextError
from signtext.metrics.measurement import Measurement, Metric, Scores, best_by_sentence, mean_metric
from signtext.metrics.ngrams import bleu, chrf, sentence_bleu
from signtext.metrics.protocols import (
    FinalPeriod,
    Protocol,
    clean_glosses,
    content_words,
    find_protocol,
    has_final_period,
    is_scored,
    with_final_period,
)
from signtext.metrics.rouge import rouge_l
from signtext.metrics.tokenizers import Tokenizer, choose_tokenizer, find_tokenizer
from signtext.metrics.wer import Twins, alignments, error_rates

if TYPE_CHECKING:
    from signtext.metrics.bertscore import BertScorer

__all__ = ["Scores", "measure_glosses", "measure_text", "score_glosses", "score_text"]

# Raise this with any change that moves a score while the rest of its signature stays.
_VERSION = 1


def score_text(
    hypotheses: Sequence[str],
    references: Sequence[str],
    protocol: str = "sacrebleu",
    resamples: int = 0,
    *,
    only: str | Collection[str] | None = None,
    lowercase: bool = False,
    tokenize: str | None = None,
) -> Scores:
    """The protocol's scores or, more cheaply, `only` the named ones.

    Unless `tokenize` names a tokeniser, it follows the script of the references.
    """
    measurement = measure_text(
        hypotheses, references, protocol, only=only, lowercase=lowercase, tokenize=tokenize
    )
    return measurement.scores(resamples)


def score_glosses(
    hypotheses: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    protocol: str = "sacrebleu",
    twins: Twins = (),
    resamples: int = 0,
) -> Scores:
    """WER and its parts. The two glosses of a pair in `twins` match each other, and no further."""
    return measure_glosses(hypotheses, references, protocol, twins).scores(resamples)


def measure_text(
    hypotheses: Sequence[str],
    references: Sequence[str],
    protocol: str = "sacrebleu",
    *,
    only: str | Collection[str] | None = None,
    lowercase: bool = False,
    tokenize: str | None = None,
    final_period: FinalPeriod = "keep",
    bertscore: "BertScorer | None" = None,
    further_references: Sequence[Sequence[str]] = (),
) -> Measurement:
    """The statistics behind `score_text`, for comparing systems and scoring subsets.

    `further_references` has any number of other right answers for each sentence. BERTScore, and
    the choice of pairs to drop, do not look at them.
    """
    rules = find_protocol(protocol)
    _require_pairs(hypotheses, references)
    names = [only] if isinstance(only, str) else list(only or rules.metrics)
    if unknown := [name for name in names if name not in rules.metrics]:
        known = ", ".join(rules.metrics)
        raise SigntextError(f'the protocol {protocol} has no "{unknown[0]}"; choose from {known}')

    def prepare(lines: Sequence[str]) -> list[str]:
        stripped = [(line.lower() if lowercase else line).strip() for line in lines]
        return with_final_period(stripped, final_period)

    hypotheses, references = prepare(hypotheses), prepare(references)
    reference_sets = [references, *map(prepare, _as_sets(references, further_references))]
    tokenize = choose_tokenizer(references, protocol, asked=tokenize)
    makers = _text_metrics(hypotheses, reference_sets, rules, find_tokenizer(tokenize))
    metrics = {name: makers[name]() for name in names}
    counts = {"lines": len(references)}
    fields = {
        "case": "lower" if lowercase else "mixed",
        "tok": tokenize,
        "smooth": "exp" if rules.smooth else "none",
        "rouge-beta": rules.rouge_beta,
        "chrf": rules.chrf,
    }
    if rules.phoenix or final_period != "keep":
        fields["period"] = _period_field(references, final_period)
    if further_references:
        fields["most-refs"] = str(len(reference_sets))
    if bertscore:
        metrics["bertscore"] = mean_metric(bertscore.f1(hypotheses, references))
        fields["bertscore"] = bertscore.name
    if rules.drops_pairs:
        kept = np.array(list(map(is_scored, hypotheses, references)))
        for name in metrics.keys() - {"rbleu_all"}:
            metrics[name] = Metric(metrics[name].rows * kept[:, None], metrics[name].formula)
        counts["dropped"] = int((~kept).sum())
        fields["dropped"] = str(counts["dropped"])
    return Measurement(metrics, _signature(protocol, references, fields), counts)


def measure_glosses(
    hypotheses: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    protocol: str = "sacrebleu",
    twins: Twins = (),
    *,
    lowercase: bool = False,
) -> Measurement:
    """The statistics behind `score_glosses`."""
    rules = find_protocol(protocol)
    _require_pairs(hypotheses, references)

    def prepare(glosses: Sequence[str]) -> Sequence[str]:
        # The clean-up reads case, so it comes first.
        glosses = clean_glosses(glosses) if rules.phoenix else glosses
        return [gloss.lower() for gloss in glosses] if lowercase else glosses

    if lowercase:
        twins = [(one.lower(), other.lower()) for one, other in twins]
    aligned = alignments(list(map(prepare, hypotheses)), list(map(prepare, references)), twins)
    metrics, totals = error_rates(aligned)
    fields = {
        "case": "lower" if lowercase else "mixed",
        "cleanup": "phoenix14t" if rules.phoenix else "none",
        "twins": str(len({frozenset(pair) for pair in twins}) or "none"),
    }
    counts = {"lines": len(references), **totals}
    return Measurement(metrics, _signature(protocol, references, fields), counts)


def _as_sets(references: Sequence[str], further: Sequence[Sequence[str]]) -> list[list[str]]:
    """A sentence with fewer than the others repeats its first reference, which moves no score."""
    if further:
        _require_pairs(further, references)
    return [
        [own[n] if n < len(own) else first for first, own in zip(references, further, strict=True)]
        for n in range(max(map(len, further), default=0))
    ]


def _text_metrics(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    rules: Protocol,
    tokenizer: Tokenizer,
) -> dict[str, Callable[[], Metric]]:
    """How to count each metric, so that only those asked for cost time."""

    def bleus(guessed: Sequence[str], wanted: Iterable[Sequence[str]]) -> list[Metric]:
        tokens, *sets = (list(map(tokenizer.for_bleu, lines)) for lines in (guessed, *wanted))
        return bleu(tokens, sets, rules.smooth)

    def chrfs(guessed: Sequence[str], wanted: Iterable[Sequence[str]]) -> Metric:
        return best_by_sentence([chrf(guessed, lines, rules.chrf) for lines in wanted])

    def reduce(lines: Sequence[str]) -> list[str]:
        return [" ".join(content_words(line)) for line in lines]

    plain = cache(lambda: bleus(hypotheses, references))
    rbleu = cache(lambda: bleus(reduce(hypotheses), map(reduce, references))[3])
    return {
        "bleu1": lambda: plain()[0],
        "bleu2": lambda: plain()[1],
        "bleu3": lambda: plain()[2],
        "bleu4": lambda: plain()[3],
        "rouge_l": lambda: best_by_sentence(
            [
                rouge_l(hypotheses, lines, rules.rouge_beta, tokenizer.for_rouge)
                for lines in references
            ]
        ),
        "chrf": lambda: chrfs(hypotheses, references),
        "rbleu": rbleu,
        "rbleu_all": rbleu,
        "rchrf": lambda: chrfs(reduce(hypotheses), map(reduce, references)),
    }


def _require_pairs(hypotheses: Sized, references: Sized) -> None:
    if len(hypotheses) != len(references):
        raise SigntextError(
            f"{len(hypotheses)} hypotheses cannot be scored against {len(references)} references"
        )
    if not len(references):
        raise SigntextError("there are no sentences to score")


def _period_field(references: Sequence[str], choice: FinalPeriod) -> str:
    if choice != "keep":
        return {"add": "added", "remove": "removed"}[choice]
    ends = {has_final_period(line) for line in references if line}
    return "some" if len(ends) == 2 else "yes" if True in ends else "no"


def _signature(protocol: str, references: Sized, fields: dict[str, str]) -> str:
    settings = "|".join(f"{key}:{value}" for key, value in fields.items())
    return f"signtext:{_VERSION}|protocol:{protocol}|lines:{len(references)}|{settings}"


_METRICS = ("bleu4", "rbleu")


def measure_oracle(
    hypotheses: Sequence[str],
    paraphrases: Sequence[Sequence[str]],
    references: Sequence[str],
    protocol: str = "sacrebleu",
    tokenize: str | None = None,
) -> Measurement:
    """For each metric, the corpus score of each sentence's best wording; the first wins a tie."""
    names = [name for name in _METRICS if name in find_protocol(protocol).metrics]
    tokenize = choose_tokenizer(references, protocol, asked=tokenize)
    wordings = [(first, *others) for first, others in zip(hypotheses, paraphrases, strict=True)]
    sizes = [len(each) for each in wordings]
    every = measure_text(
        [wording for each in wordings for wording in each],
        [line for line, size in zip(references, sizes, strict=True) for _ in range(size)],
        protocol,
        only=names,
        tokenize=tokenize,
    )
    best = {}
    for name in names:
        scores = np.split(sentence_bleu(every.metrics[name]), np.cumsum(sizes)[:-1])
        chosen = [each[own.argmax()] for each, own in zip(wordings, scores, strict=True)]
        best[name] = measure_text(chosen, references, protocol, only=name, tokenize=tokenize)
    metrics = {name: best[name].metrics[name] for name in names}
    return replace(best["bleu4"], metrics=metrics).signed({"oracle": f"best-of-{max(sizes)}"})
