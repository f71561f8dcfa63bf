"""What a report shows beside the scores: errors, groups of sentences, curves and attention."""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from signtext.corpora.manifest import Corpus
from signtext.evaluation.result import Evaluation, Sentence
from signtext.evaluation.running import reader_of
from signtext.features.store import FeatureStore
from signtext.formats.attention import AttentionMap
from signtext.metrics.measurement import LABELS, Measurement
from signtext.metrics.protocols import content_words
from signtext.metrics.scoring import measure_glosses, measure_text
from signtext.text.guard.details import CAPITALISED_MID_SENTENCE, KINDS, DetailFinder, word_lists
from signtext.text.languages import is_unspaced, word_count
from signtext.translation import inputs
from signtext.translation.attention import attention_map, lacks_attention
from signtext.translation.model import Model

_LENGTH_LIMITS = (5, 10, 15, 20, 30)
_LENGTH_NAMES = ("up to 5", "6 to 10", "11 to 15", "16 to 20", "21 to 30", "over 30")
_MAPS = 6
"""How many sentences get an attention map."""


@dataclass(frozen=True, slots=True)
class Details:
    """The details of one kind in one sentence. A wrong one is both missed and added."""

    right: list[str]
    missed: list[str]
    added: list[str]


class DetailComparer(DetailFinder):
    def compare(self, hypothesis: str, reference: str) -> dict[str, Details]:
        (guessed, guessed_rest), (wanted, wanted_rest) = map(self._counted, (hypothesis, reference))
        if self._lists["capitals_mark_names"]:
            # One side's capitals name the word on both, so a lowercase model is judged fairly.
            capitalised = CAPITALISED_MID_SENTENCE.findall(f"{guessed_rest}\n{wanted_rest}")
            names = {name.lower() for name in capitalised if content_words(name)}
            for found, rest in ((guessed, guessed_rest), (wanted, wanted_rest)):
                found["names"].update(w for w in re.findall(r"\w+", rest.lower()) if w in names)
        return {
            kind: Details(
                right=list((wanted[kind] & guessed[kind]).elements()),
                missed=list((wanted[kind] - guessed[kind]).elements()),
                added=list((guessed[kind] - wanted[kind]).elements()),
            )
            for kind in KINDS
        }

    def _counted(self, text: str) -> tuple[dict[str, Counter[str]], str]:
        found, rest = self.find(text)
        return {kind: Counter(values) for kind, values in found.items()}, rest


def detail_finder(language: str | None) -> DetailComparer | None:
    lists = word_lists(language)
    return DetailComparer(lists) if lists else None


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    size: int
    values: dict[str, float]


@dataclass(frozen=True, slots=True)
class _Side:
    """The text or the glosses, of the sentences that have both a reference and an output."""

    measurement: Measurement
    rows: dict[int, int]
    """The measurement's row for each of those sentences."""
    group_metrics: tuple[str, ...]
    sentence_metric: str


class Breakdown:
    def __init__(self, evaluation: Evaluation) -> None:
        self._sentences = evaluation.sentences
        numbered = list(enumerate(evaluation.sentences))
        self.texts = {
            number: (each.hypothesis, each.reference)
            for number, each in numbered
            if each.hypothesis is not None and each.reference is not None
        }
        glosses = {
            number: (each.glosses, each.reference_glosses)
            for number, each in numbered
            if each.glosses is not None and each.reference_glosses is not None
        }
        self._sides = []
        if self.texts:
            guessed, wanted = zip(*self.texts.values(), strict=True)
            shown = ("bleu4", "rouge_l", "chrf")
            measurement = measure_text(
                guessed, wanted, evaluation.protocol, only=shown, tokenize=evaluation.tokenizer
            )
            self._sides.append(_Side(measurement, _rows(self.texts), shown, "chrf"))
        if glosses:
            found, true = zip(*glosses.values(), strict=True)
            measurement = measure_glosses(found, true, evaluation.protocol, evaluation.twins)
            self._sides.append(_Side(measurement, _rows(glosses), ("wer",), "wer"))
        self.group_metrics = [name for side in self._sides for name in side.group_metrics]
        text_unit = (
            "characters" if is_unspaced(text for _, text in self.texts.values()) else "words"
        )
        self.length_unit = text_unit if self.texts else "glosses"

    def by_sentence(self) -> dict[str, dict[int, float]]:
        """chrF and WER, each by the number of the sentence, where it was scored."""
        scores = {}
        for side in self._sides:
            values = side.measurement.by_sentence(side.sentence_metric)
            scores[side.sentence_metric] = {
                number: value
                for number, value in zip(side.rows, values, strict=True)
                if value is not None
            }
        return scores

    def by_length(self) -> list[Group]:
        members = defaultdict(list)
        for number, sentence in enumerate(self._sentences):
            if (length := self._length(sentence)) is not None:
                members[bisect_left(_LENGTH_LIMITS, length)].append(number)
        return [self._group(_LENGTH_NAMES[band], members[band]) for band in sorted(members)]

    def by_signer(self) -> list[Group]:
        members = defaultdict(list)
        for number, sentence in enumerate(self._sentences):
            members[sentence.signer or ""].append(number)
        if not any(members):
            return []
        return [self._group(signer or "not known", members[signer]) for signer in sorted(members)]

    def _length(self, sentence: Sentence) -> int | None:
        if not self.texts:
            return None if sentence.reference_glosses is None else len(sentence.reference_glosses)
        if sentence.reference is None:
            return None
        return word_count(sentence.reference)

    def _group(self, name: str, numbers: list[int]) -> Group:
        values: dict[str, float] = {}
        for side in self._sides:
            if rows := [side.rows[number] for number in numbers if number in side.rows]:
                scored = side.measurement.values(rows)
                values |= {metric: scored[metric] for metric in side.group_metrics}
        return Group(name, len(numbers), values)


def _rows(numbers: Iterable[int]) -> dict[int, int]:
    return {number: row for row, number in enumerate(numbers)}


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


@dataclass(frozen=True, slots=True)
class Maps:
    by_clip: Mapping[str, AttentionMap] = field(default_factory=dict)
    why_none: str | None = None


def attention_maps(
    model: Model, corpus: Corpus, result: Evaluation, store: Path | None = None
) -> Maps:
    """Of sentences evenly spread over the split, so that they are not picked for their looks."""
    description = model.description
    if why := lacks_attention(description):
        return Maps(why_none=why if description.writes else None)
    clips = {clip.id: clip for clip in corpus.splits[result.split]}
    written = [sentence for sentence in result.sentences if sentence.hypothesis]
    features = FeatureStore.of_corpus(corpus.folder, store)
    reader = reader_of(model, features)
    maps = {}
    for sentence in written[:: max(1, len(written) // _MAPS)][:_MAPS]:
        clip = clips[sentence.id]
        if len(model.stages) > 1:
            found = attention_map(model, tuple(sentence.glosses or ()))
        elif description.front_end is None:
            found = attention_map(model, clip.glosses or ())
        else:
            rows = reader.rows(clip)
            timebase = reader.front_end.timebase(rows, description.stages[0].network.rows_per_step)
            found = attention_map(
                model, inputs.Sentence(rows.values, timebase, (rows.start, rows.end))
            )
        if found:
            maps[clip.id] = found.illustrated(media) if (media := clip.source()) else found
    return Maps(maps)
