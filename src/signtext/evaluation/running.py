"""Running a model over a split, with the controls that show whether it uses its input."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.core.features import Input
from signtext.corpora.checks.screening import Needs
from signtext.corpora.dataset import ClipReader, reported, screen
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.evaluation.truecasers import truecaser_name
from signtext.features.store import FeatureStore
from signtext.metrics.measurement import Measurement
from signtext.metrics.scoring import measure_glosses, measure_text
from signtext.metrics.tokenizers import choose_tokenizer
from signtext.translation.model import Model, Reading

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
    lengths: list[int]
    """Of each clip's input, in rows or glosses."""
    reader: ClipReader
    truecaser: str | None
    tokenizer: str
    """Chosen once for the whole split, so that any part of it is scored alike."""

    @property
    def written(self) -> list[str]:
        return [reading.text or "" for reading in self.readings]

    @property
    def wanted(self) -> list[str]:
        return [clip.text or "" for clip in self.clips]

    def again(self, model: Model) -> "Run":
        """The same clips, read by a model that takes the same kind of input."""
        reader = replace(self.reader, backbone=model.backbone)
        readings, _ = read_clips(model.read, self.clips, reader)
        return replace(self, readings=readings, truecaser=truecaser_name(model, self.clips))

    def only(self, ids: Collection[str]) -> "Run":
        kept = [index for index, clip in enumerate(self.clips) if clip.id in ids]
        return replace(
            self,
            clips=[self.clips[index] for index in kept],
            readings=[self.readings[index] for index in kept],
            lengths=[self.lengths[index] for index in kept],
        )

    def measure(self, side: str, swapped: bool = False) -> Measurement:
        readings = _deranged(self.readings) if swapped else self.readings
        if side == "glosses":
            return _measure(readings, self.clips, self.info, self.tokenizer, "wer")
        return self.signed(_measure(readings, self.clips, self.info, self.tokenizer, None))

    def signed(self, text: Measurement) -> Measurement:
        """A measurement of this run's text, with its truecaser in the signature."""
        return text.signed({"truecaser": self.truecaser} if self.truecaser else {})

    def uses_input(self) -> bool:
        """Whether it is significantly better with each clip's own input than with another's.

        The other is of like length, since even misaligned features give a sentence's length away.
        """
        metric, better = ("wer", -1) if "glosses" in self.sides else ("rouge_l", 1)
        own = _measure(self.readings, self.clips, self.info, self.tokenizer, metric)
        others = _from_like_lengths(self.readings, self.lengths)
        compared = own.compare(_measure(others, self.clips, self.info, self.tokenizer, metric))
        gain = better * (compared.system.values[metric] - compared.baseline.values[metric])
        return gain > 0 and compared.p_values[metric] < _SIGNIFICANCE


def run_over(
    model: Model, corpus: Corpus, split: str, store: Path | None = None, tokenize: str | None = None
) -> Run:
    description, clips = model.description, corpus.splits[split]
    tokenizer = _tokenizer(clips, corpus.info, tokenize)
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
    readings, lengths = read_clips(model.read, screened.clips, reader)
    sides = tuple(side for side in has if has[side])
    truecaser = truecaser_name(model, screened.clips)
    return Run(
        corpus.info,
        screened.clips,
        readings,
        screened.left_out,
        sides,
        lengths,
        reader,
        truecaser,
        tokenizer,
    )


def score_of(
    readings: Sequence[Reading], clips: Sequence[Clip], info: CorpusInfo, metric: str
) -> float:
    return _measure(readings, clips, info, _tokenizer(clips, info), metric).values()[metric]


def read_clips(
    read: Read, clips: Sequence[Clip], reader: ClipReader
) -> tuple[list[Reading], list[int]]:
    """Each clip's reading, and the length of its input."""
    readings: list[Reading] = []
    lengths: list[int] = []
    for inputs in reader.inputs(clips):
        readings += read(inputs)
        lengths += map(len, inputs)
    return readings, lengths


def _tokenizer(clips: Sequence[Clip], info: CorpusInfo, asked: str | None = None) -> str:
    references = [clip.text or "" for clip in clips]
    return choose_tokenizer(references, info.protocol, info.written_language, asked)


def _measure(
    readings: Sequence[Reading],
    clips: Sequence[Clip],
    info: CorpusInfo,
    tokenizer: str,
    metric: str | None,
) -> Measurement:
    if metric == "wer":
        found = [reading.glosses or () for reading in readings]
        signed = [clip.glosses or () for clip in clips]
        return measure_glosses(found, signed, info.protocol, info.twins)
    written = [reading.text or "" for reading in readings]
    wanted = [clip.text or "" for clip in clips]
    return measure_text(written, wanted, info.protocol, only=metric, tokenize=tokenizer)


def _deranged(readings: list[Reading]) -> list[Reading]:
    """What each clip gets from another's input: a reading depends on its input alone."""
    order = _shuffled(len(readings))
    return _exchanged(readings, order, order[1:] + order[:1])


def _from_like_lengths(readings: list[Reading], lengths: list[int]) -> list[Reading]:
    """Each clip gets the reading of the next longer one, and the longest that of the second."""
    # Shuffled first, since a corpus often lists the recordings of one sentence together.
    order = sorted(_shuffled(len(readings)), key=lengths.__getitem__)
    return _exchanged(readings, order, order[1:] + order[-2:][:1])


def _shuffled(count: int) -> list[int]:
    return random.Random(0).sample(range(count), count)


def _exchanged(readings: list[Reading], takers: list[int], donors: list[int]) -> list[Reading]:
    return [readings[donor] for _, donor in sorted(zip(takers, donors, strict=True))]
