"""Running a model over a split, with the controls that show whether it uses its input."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.checking import Needs
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.evaluation.inputs import ClipReader, reported, screen
from signtext.features.store import FeatureStore
from signtext.metrics.measurement import Measurement
from signtext.metrics.scoring import measure_glosses, measure_text
from signtext.translation.model import Model
from signtext.translation.stage import Input, Reading

_SIGNIFICANCE = 0.05

Read = Callable[[Sequence[Input]], list[Reading]]


@dataclass(frozen=True, slots=True)
class Run:
    """A model's readings of a split, and the sides that both it and the corpus have."""

    info: CorpusInfo
    clips: list[Clip]
    readings: list[Reading]
    left_out: dict[str, str]
    sides: tuple[str, ...]
    """Which of "text" and "glosses" can be scored."""

    def measure(self, side: str, swapped: bool = False) -> Measurement:
        readings = _deranged(self.readings) if swapped else self.readings
        return _measure(readings, self.clips, self.info, "wer" if side == "glosses" else None)

    def uses_input(self) -> bool:
        """Whether it is significantly better with each clip's own input than with another's."""
        metric, better = ("wer", -1) if "glosses" in self.sides else ("rouge_l", 1)
        own = _measure(self.readings, self.clips, self.info, metric)
        compared = own.compare(_measure(_deranged(self.readings), self.clips, self.info, metric))
        gain = better * (compared.system.values[metric] - compared.baseline.values[metric])
        return gain > 0 and compared.p_values[metric] < _SIGNIFICANCE


def run_over(model: Model, corpus: Corpus, split: str, store: Path | None = None) -> Run:
    description, clips = model.description, corpus.splits[split]
    has = {
        "text": description.writes and any(clip.text for clip in clips),
        "glosses": description.recognises and any(clip.glosses for clip in clips),
    }
    if clips and not any(has.values()):
        wanted = "text" if description.writes else "glosses"
        raise InputError(corpus.folder, f"its {split} clips have no {wanted} to score against")
    reads = description.front_end
    reader = ClipReader(reads, FeatureStore.of_corpus(corpus.folder, store), model.backbone)
    needs = Needs(reader.wanted, has["text"], not has["text"], width=reads.width if reads else None)
    if reads and any(clip.dictionary for clip in clips):
        raise InputError(corpus.folder, f"its {split} lines have no recordings; use --split dev")
    screened = reported(screen(corpus, split, needs, reader), corpus, split)
    has["glosses"] &= all(clip.glosses for clip in screened.clips)
    readings = _read(model.read, screened.clips, reader)
    sides = tuple(side for side in has if has[side])
    return Run(corpus.info, screened.clips, readings, screened.left_out, sides)


def dev_score(
    read: Read, clips: Sequence[Clip], reader: ClipReader, info: CorpusInfo, metric: str
) -> float:
    return _measure(_read(read, clips, reader), clips, info, metric).values()[metric]


def _read(read: Read, clips: Sequence[Clip], reader: ClipReader) -> list[Reading]:
    return [reading for inputs in reader.inputs(clips) for reading in read(inputs)]


def _measure(
    readings: Sequence[Reading], clips: Sequence[Clip], info: CorpusInfo, metric: str | None
) -> Measurement:
    if metric == "wer":
        found = [reading.glosses or () for reading in readings]
        signed = [clip.glosses or () for clip in clips]
        return measure_glosses(found, signed, info.protocol, info.twins)
    written = [reading.text or "" for reading in readings]
    return measure_text(written, [clip.text or "" for clip in clips], info.protocol, only=metric)


def _deranged(readings: list[Reading]) -> list[Reading]:
    """What each clip gets from another's input: a reading depends on its input alone."""
    order = random.Random(0).sample(range(len(readings)), len(readings))
    donor = dict(zip(order, order[1:] + order[:1], strict=True))
    return [readings[donor[index]] for index in range(len(readings))]
