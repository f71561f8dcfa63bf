"""Rephrasing at test time: of the output, which is an oracle, or of the references."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from signtext.core.errors import SigntextError
from signtext.evaluation.running import Run
from signtext.metrics.measurement import LABELS, Measurement
from signtext.metrics.scoring import measure_oracle, measure_text
from signtext.rephrasing.files import read_paraphrases
from signtext.rephrasing.rephraser import Rephraser, split_spec

KEPT_FOLDER = "rephrased"


@dataclass(frozen=True, slots=True)
class Paraphrases:
    label: str
    """For a row's name."""
    made_by: str
    """For its signature."""
    of: Callable[[Sequence[str]], Sequence[Sequence[str]]]

    @classmethod
    def from_rephraser(cls, label: str, rephraser: Rephraser, kept_in: Path) -> Self:
        """Each rephraser has one file in that folder, which all models and splits share."""
        stem = re.sub(r"[^\w.]+", "-", rephraser.name)[:60]
        path = kept_in / f"{stem}-{_digest(rephraser.name)}.jsonl"
        return cls(label, rephraser.name, lambda texts: rephraser.rephrase(texts, path))

    @classmethod
    def from_file(cls, path: Path) -> Self:
        known = read_paraphrases(path)
        return cls(path.name, "file", lambda texts: [known.get(text, ()) for text in texts])


class Row(NamedTuple):
    name: str
    measurement: Measurement
    note: str


def spec_problem(spec: str) -> str | None:
    """Why this names no rephraser, or None if it names one."""
    try:
        split_spec(spec)
    except SigntextError as error:
        return str(error)
    return None


def oracle_row(run: Run, paraphrases: Paraphrases) -> Row:
    found = paraphrases.of(run.written)
    best = measure_oracle(run.written, found, run.wanted, run.info.protocol, run.tokenizer)
    name, plain = f"text, oracle with {paraphrases.label}", run.measure("text").values()
    beside = "; ".join(
        f"{LABELS[metric]} {value:.2f}, plain {plain[metric]:.2f}"
        for metric, value in best.values().items()
    )
    note = (
        f'"{name}" ({beside}) is an oracle: it looks at the reference to keep the best of each '
        "output and its paraphrases, so it is not the score of a translator. "
        f"{sum(map(bool, found))} of {len(found)} outputs have paraphrases."
    )
    return Row(name, run.signed(best).signed({"rephraser": paraphrases.made_by}), note)


def rephrased_references_row(run: Run, paraphrases: Paraphrases) -> Row:
    found = paraphrases.of(run.wanted)
    if not any(found):
        raise SigntextError(
            f"{paraphrases.label} has no paraphrase of any of these references; "
            "name a rephraser, or a file made from this split's text"
        )
    measured = measure_text(
        run.written, run.wanted, run.info.protocol, tokenize=run.tokenizer, further_references=found
    )
    fields = {"references-rephrased-by": paraphrases.made_by, "paraphrases": _digest(found)}
    name = "text, rephrased references"
    note = (
        f'"{name}" also accepts paraphrases, from {paraphrases.label}, of {sum(map(bool, found))} '
        f"of {len(found)} references: it cannot stand beside a score against one reference."
    )
    return Row(name, run.signed(measured).signed(fields), note)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]
