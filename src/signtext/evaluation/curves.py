"""A training history as lines to draw."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from signtext.metrics.scores import LABELS


@dataclass(frozen=True, slots=True)
class Curve:
    title: str
    points: list[tuple[int, float]]
    """Step and value."""

    @property
    def steps(self) -> tuple[int, int]:
        return min(step for step, _ in self.points), max(step for step, _ in self.points)

    @property
    def extremes(self) -> tuple[float, float]:
        return min(value for _, value in self.points), max(value for _, value in self.points)

    def scaled(self, width: int, height: int) -> list[tuple[float, float]]:
        """The points in a box whose origin is its top left corner."""
        steps, extremes = self.steps, self.extremes
        return [
            (round(width * _share(step, *steps), 1), round(height * (1 - _share(y, *extremes)), 1))
            for step, y in self.points
        ]


def training_curves(history: Sequence[Mapping[str, Any]]) -> list[Curve]:
    """The loss and the dev score of each stage."""
    points = defaultdict(list)
    for row in history:
        stage = "" if row.get("stage") in (None, "") else f"{row['stage']}: "
        metric = row.get("metric") or "score"
        titles = {"train_loss": "training loss", "dev_score": f"dev {LABELS.get(metric, metric)}"}
        for key, title in titles.items():
            if row.get(key) is not None and math.isfinite(row[key]):
                points[stage + title].append((row["step"], row[key]))
    return [Curve(*item) for item in points.items()]


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5
