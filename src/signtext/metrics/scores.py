"""Scores as they are handed to users, and their plain-text form."""

from dataclasses import asdict, dataclass, field

LABELS = {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "bleu3": "BLEU-3",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "chrf": "chrF",
    "rbleu": "rBLEU",
    "rchrf": "reduced chrF",
    "rbleu_all": "rBLEU, all lines",
    "bertscore": "BERTScore",
    "wer": "WER",
    "deletion_rate": "Deletions",
    "insertion_rate": "Insertions",
    "substitution_rate": "Substitutions",
}


@dataclass(frozen=True, slots=True)
class Spread:
    """One score over seeds."""

    sd: float
    """The sample standard deviation."""
    least: float
    most: float

    def __str__(self) -> str:
        return f"sd {self.sd:.2f}, from {self.least:.2f} to {self.most:.2f}"


@dataclass(frozen=True, slots=True)
class Scores:
    """One system's scores, from 0 to 100. Two are comparable where their signatures agree."""

    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    """95% bootstrap intervals; empty unless resamples were asked for."""
    signature: str
    counts: dict[str, int] = field(default_factory=dict)
    """The totals behind the values: lines, and WER's edits and reference glosses."""
    spread: dict[str, Spread] = field(default_factory=dict)
    """Empty unless the values are means of several seeds."""

    def as_json(self) -> dict[str, object]:
        intervals = {name: list(interval) for name, interval in self.intervals.items()}
        about: dict[str, object] = {"signature": self.signature, "intervals": intervals}
        if self.spread:
            about["spread"] = {name: asdict(spread) for name, spread in self.spread.items()}
        return {**self.values, **self.counts, **about}

    def as_text(self) -> str:
        lines = [
            f"{LABELS[name]:<17}{self.cell(name):<25}{self.spread.get(name, '')}".rstrip()
            for name in self.values
        ]
        return "\n".join([*lines, self.signature])

    def cell(self, name: str) -> str:
        """One value, with its interval where there is one."""
        value = f"{self.values[name]:6.2f}"
        if name not in self.intervals:
            return value
        low, high = self.intervals[name]
        return f"{value}  [{low:.2f}, {high:.2f}]"


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two systems on the same references."""

    system: Scores
    baseline: Scores
    p_values: dict[str, float]
    """How often chance alone would part the two this far, in either direction."""

    def as_json(self) -> dict[str, object]:
        baseline = self.baseline.as_json()
        return {**self.system.as_json(), "baseline": baseline, "p_values": self.p_values}

    def as_text(self) -> str:
        lines = [f"{'':<18}{'system':<25}{'baseline':<24}{'change':>7}{'p':>8}"]
        for name, p in self.p_values.items():
            change = self.system.values[name] - self.baseline.values[name]
            cells = f"{self.system.cell(name):<25}{self.baseline.cell(name):<25}"
            lines.append(f"{LABELS[name]:<17}{cells}{change:+7.2f}{p:8.4f}")
        lines.append(self.system.signature)
        if self.baseline.signature != self.system.signature:
            lines.append(f"baseline: {self.baseline.signature}")
        return "\n".join(lines)
