"""An evaluation's scores for each sentence, and for sentences grouped by length or signer."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from signtext.evaluation.result import Evaluation, Sentence
from signtext.metrics.measurement import Measurement
from signtext.metrics.scoring import measure_glosses, measure_text
from signtext.text.languages import is_unspaced, word_count

_LENGTH_LIMITS = (5, 10, 15, 20, 30)
_LENGTH_NAMES = ("up to 5", "6 to 10", "11 to 15", "16 to 20", "21 to 30", "over 30")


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
