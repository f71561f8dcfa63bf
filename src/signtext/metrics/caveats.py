"""The usual reasons why a score cannot stand beside a published one."""

from collections.abc import Sequence

from signtext.core.segment import UNCLEAR
from signtext.metrics.protocols import find_protocol, has_final_period, is_scored
from signtext.text.languages import is_unspaced


def period_caveat(
    hypotheses: Sequence[str], references: Sequence[str], protocol: str
) -> str | None:
    if not find_protocol(protocol).phoenix or is_unspaced(references):
        return None
    for side, lines in (("references", references), ("hypotheses", hypotheses)):
        if not any(has_final_period(line.strip()) for line in lines):
            return f'the {side} do not end in " .", which published PHOENIX scores count as a word'
    return None


def case_caveat(hypotheses: Sequence[str], references: Sequence[str]) -> str | None:
    if has_capitals(hypotheses) == has_capitals(references):
        return None
    side = "hypotheses" if has_capitals(hypotheses) else "references"
    return f"only the {side} have capital letters, and the scores are case-sensitive"


def dropped_caveat(
    hypotheses: Sequence[str], references: Sequence[str], protocol: str
) -> str | None:
    """Pairs lost through the hypothesis alone: a system gains by keeping silent on them."""
    if not find_protocol(protocol).drops_pairs:
        return None
    silent = sum(
        is_scored(reference, reference) and not is_scored(hypothesis, reference)
        for hypothesis, reference in zip(
            map(str.strip, hypotheses), map(str.strip, references), strict=True
        )
    )
    if not silent:
        return None
    return f"{protocol} leaves out empty hypotheses ({silent} here), which flatters the scores"


def unclear_caveat(hypotheses: Sequence[str]) -> str | None:
    hidden = sum(UNCLEAR in line for line in hypotheses)
    return f"{hidden} lines hold {UNCLEAR} in place of a guess" if hidden else None


def has_capitals(lines: Sequence[str]) -> bool:
    return any(line != line.lower() for line in lines)
