"""Word error rate over glosses, aligned as signjoey and NIST's sclite align them."""

from collections.abc import Collection, Sequence

import numpy as np

from signtext.core.errors import SigntextError
from signtext.metrics.measurement import Array, Metric

Twins = Collection[tuple[str, str]]
"""Pairs of glosses that name one sign."""

MAX_GLOSSES = 2000
_SUBSTITUTION, _GAP = 4, 3


def alignments(
    hypotheses: Sequence[Sequence[str]], references: Sequence[Sequence[str]], twins: Twins = ()
) -> list[str]:
    """For each pair, a letter a step: Correct, Substituted, Inserted or Deleted."""
    for line, sides in enumerate(zip(hypotheses, references, strict=True), 1):
        if max(map(len, sides)) > MAX_GLOSSES:
            raise SigntextError(
                f"sentence {line} has over {MAX_GLOSSES:,} glosses; give one sentence a line"
            )
    alike = {pair for one, other in twins for pair in ((one, other), (other, one))}
    return [_align(*pair, alike) for pair in zip(hypotheses, references, strict=True)]


def _align(hypothesis: Sequence[str], reference: Sequence[str], alike: Twins) -> str:
    # A cell is its cost and its last step. Ties go to C or S, then I, then D.
    costs = [_GAP * column for column in range(len(hypothesis) + 1)]
    steps = ["I" * len(costs)]
    for wanted in reference:
        above, costs, row = costs, [costs[0] + _GAP], ["D"]
        for column, guessed in enumerate(hypothesis):
            if guessed == wanted or (guessed, wanted) in alike:
                cost, step = above[column], "C"
            else:
                cost, step = above[column] + _SUBSTITUTION, "S"
            if costs[column] + _GAP < cost:
                cost, step = costs[column] + _GAP, "I"
            if above[column + 1] + _GAP < cost:
                cost, step = above[column + 1] + _GAP, "D"
            costs.append(cost)
            row.append(step)
        steps.append("".join(row))

    path, down, across = [], len(reference), len(hypothesis)
    while down or across:
        step = steps[down][across]
        path.append(step)
        down, across = down - (step != "I"), across - (step != "D")
    return "".join(reversed(path))


def error_rates(aligned: Sequence[str]) -> tuple[dict[str, Metric], dict[str, int]]:
    """WER and its three parts, and the totals behind them."""
    deleted, inserted, substituted, correct = (
        np.array([steps.count(letter) for steps in aligned], dtype=float) for letter in "DISC"
    )
    wanted = correct + substituted + deleted
    edits = {"deletion": deleted, "insertion": inserted, "substitution": substituted}
    metrics = {"wer": _rate(deleted + inserted + substituted, wanted)}
    metrics |= {f"{kind}_rate": _rate(count, wanted) for kind, count in edits.items()}
    totals = {f"{kind}s": int(count.sum()) for kind, count in edits.items()}
    return metrics, totals | {"reference_glosses": int(wanted.sum())}


def _rate(errors: Array, wanted: Array) -> Metric:
    # Insertions against an empty reference must not read as a perfect score.
    rows = np.column_stack([errors, wanted])
    return Metric(rows, lambda sums: 100 * sums[:, 0] / np.maximum(sums[:, 1], 1))
