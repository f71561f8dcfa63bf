"""Running a model over a split, and measuring its readings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.core.features import Input
from signtext.corpora.checks.screening import Needs
from signtext.corpora.dataset import ClipReader, reported, screen
from signtext.corpora.manifest import Corpus, CorpusInfo
from signtext.evaluation import controls
from signtext.evaluation.ranking import can_rank, label_ranks
from signtext.features.front_ends import front_end_for
from signtext.features.store import FeatureStore
from signtext.metrics.caveats import has_capitals
from signtext.metrics.measurement import Measurement
from signtext.metrics.scoring import measure_glosses, measure_ranks, measure_text
from signtext.metrics.tokenizers import choose_tokenizer
from signtext.translation.confidence import without_recognition
from signtext.translation.model import Model, Reading

Read = Callable[[Sequence[Input]], list[Reading]]
RANKED = "ranked glosses"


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
    tokenizer: str
    """Chosen once for the whole split, so that any part of it is scored alike."""
    truecaser: str | None = None
    """None where no truecaser bears on the score."""
    int8: bool = False
    ranks: Mapping[str, float] = field(default_factory=dict)
    """By clip id, where the model ranks the label. Only `ranked` fills it."""
    candidates: int = 0
    """How many glosses were ranked."""

    @property
    def measurable(self) -> tuple[str, ...]:
        """What `measure` takes."""
        return (*self.sides, RANKED) if self.ranks else self.sides

    @property
    def written(self) -> list[str]:
        return [reading.text or "" for reading in self.readings]

    @property
    def wanted(self) -> list[str]:
        return [clip.text or "" for clip in self.clips]

    def again(self, model: Model) -> "Run":
        """The same clips, read by a model that takes the same kind of input."""
        reader = reader_of(model, self.reader.store)
        readings, _ = read_clips(model.read, self.clips, reader)
        run = replace(
            self, readings=readings, truecaser=_truecaser(model, self.clips), int8=_is_int8(model)
        )
        return run.ranked(model) if self.ranks else run

    def ranked(self, model: Model) -> "Run":
        """With the labels' ranks, if every clip is one sign and the model recognises signs."""
        if not can_rank(model, self.clips):
            return replace(self, ranks={})
        found = label_ranks(model, self.clips, reader_of(model, self.reader.store), self.info.twins)
        ranks = {clip.id: rank for clip, rank in zip(self.clips, found, strict=True)}
        return replace(self, ranks=ranks, candidates=len(model.vocabulary.glosses))

    def only(self, ids: Collection[str]) -> "Run":
        kept = [index for index, clip in enumerate(self.clips) if clip.id in ids]
        return replace(
            self,
            clips=[self.clips[index] for index in kept],
            readings=[self.readings[index] for index in kept],
            lengths=[self.lengths[index] for index in kept],
        )

    def measure(self, side: str, swapped: bool = False) -> Measurement:
        if side == RANKED:
            ranks = [self.ranks[clip.id] for clip in self.clips]
            labels = [gloss for clip in self.clips for gloss in clip.glosses or ()]
            return self._with_precision(
                measure_ranks(ranks, labels, self.candidates, self.info.protocol, self.info.twins)
            )
        partners = controls.random_partners(len(self.clips)) if swapped else None
        if side == "glosses":
            return self._with_precision(self._measure("wer", partners))
        return self.signed(self._measure(None, partners))

    def signed(self, text: Measurement) -> Measurement:
        """A measurement of this run's text, whose signature names what bears on the score."""
        return self._with_precision(
            text.signed({"truecaser": self.truecaser} if self.truecaser else {})
        )

    def uses_input(self) -> bool:
        """By the glosses' WER where there is one, and otherwise by the text's ROUGE-L."""
        by_glosses = "glosses" in self.sides
        name = "wer" if by_glosses else "rouge_l"
        own = self._measure(name)
        swapped = self._measure(name, controls.like_length_partners(self.lengths))
        return controls.uses_input(own.metrics[name], swapped.metrics[name], by_glosses)

    def _measure(self, metric: str | None, partners: list[int] | None = None) -> Measurement:
        # A reading depends on its input alone, so swapping readings is swapping inputs.
        readings = [self.readings[index] for index in partners] if partners else self.readings
        return _measure(readings, self.clips, self.info, self.tokenizer, metric)

    def _with_precision(self, measured: Measurement) -> Measurement:
        return measured.signed({"precision": "int8"} if self.int8 else {})


def suited_to(model: Model, corpus: Corpus, language: str | None = None) -> Model:
    """The model as it reads this corpus: writing `language`, which is by default the corpus's.

    With "auto" it infers the language. For a corpus of glosses and text with no video, a cascade's
    second network stands alone.
    """
    described = model.description
    if language is None and model.stages[-1].infers_language:
        language = described.own_code(corpus.info.written_language)
    if language not in (None, "auto"):
        model = model.in_language(language)
    if len(model.stages) == 1 or corpus.has_signing:
        return model
    calibration, others = described.calibration, described.other_calibrations
    typed = {
        "front_end": None,
        "stages": described.stages[1:],
        "calibration": calibration and without_recognition(calibration),
        "other_calibrations": {code: c and without_recognition(c) for code, c in others.items()},
    }
    return Model(model.description.model_copy(update=typed), model.stages[1:])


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
    reader = reader_of(model, FeatureStore.of_corpus(corpus.folder, store))
    needs = Needs(reader.wanted, has["text"], not has["text"], width=reads.width if reads else None)
    if reads and any(clip.dictionary for clip in clips):
        raise InputError(corpus.folder, f"its {split} lines have no recordings; use --split dev")
    screened = reported(screen(corpus, split, needs, reader), corpus, split)
    has["glosses"] &= all(clip.glosses for clip in screened.clips)
    readings, lengths = read_clips(model.read, screened.clips, reader)
    sides = tuple(side for side in has if has[side])
    return Run(
        corpus.info,
        screened.clips,
        readings,
        screened.left_out,
        sides,
        lengths,
        reader,
        tokenizer,
        _truecaser(model, screened.clips),
        _is_int8(model),
    )


def score_of(
    readings: Sequence[Reading], clips: Sequence[Clip], info: CorpusInfo, metric: str
) -> float:
    return _measure(readings, clips, info, _tokenizer(clips, info), metric).values()[metric]


def reader_of(model: Model, store: FeatureStore) -> ClipReader:
    reads = model.description.front_end
    return ClipReader(reads, store, front_end_for(reads, model.backbone) if reads else None)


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


def _truecaser(model: Model, clips: Sequence[Clip]) -> str | None:
    """Scores are case-sensitive, so what restored a model's capitals is a part of its score."""
    writing = model.vocabulary.writing
    if writing is None or model.description.stages[-1].network.pretrained:
        return None
    return writing.truecaser.name if has_capitals([clip.text or "" for clip in clips]) else None


def _is_int8(model: Model) -> bool:
    return any(stage.engine.int8 for stage in model.stages)
