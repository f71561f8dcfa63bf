"""The files of a model folder, and model.json: what a model is and how far to trust it."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from signtext.core.clip import Layout
from signtext.core.errors import InputError, SigntextError
from signtext.core.features import FrontEndSettings
from signtext.decoding.matching import MatchSettings
from signtext.decoding.spotting import SPOTTERS
from signtext.engines.engine import GRAPHS, INT8_GRAPHS
from signtext.formats.limits import MAX_NUMBER, MB, check_regular, check_size, first_fault
from signtext.formats.media import MAX_RATE
from signtext.formats.transcripts import one_line
from signtext.models.backbones.settings import BackboneSettings
from signtext.models.settings import NetworkSettings, SearchSettings, Settings
from signtext.system.atomic import write_text
from signtext.text.languages import language_code, signed_label, written_code
from signtext.text.rules import RULES_FILE

if TYPE_CHECKING:
    from signtext.corpora.manifest import CorpusInfo

DESCRIPTION_FILE = "model.json"
CARD_FILE = "README.md"
WEIGHTS_FILE = "weights.safetensors"
BIGRAMS, BACKBONE = "prior.bigrams", "backbone"
"""In the weights file, beside each stage's tensors under its number."""
WRITING_FILES = (
    SUBWORDS_FILE := "subwords.model",
    PRETRAINED_FILE := "pretrained.json",
    TRUECASING_FILE := "truecasing.json",
    SPELLINGS_FILE := "spellings.json",
    DISPLAY_FILE := "display.json",
    ASSOCIATIONS_FILE := "associations.json",
    LANGUAGES_FILE := "languages.json",
)
GRAPHS_FOLDER = "graphs"
GRAPH_FILES = tuple(
    f"{GRAPHS_FOLDER}/{stage}.{name}.onnx"
    for stage in range(2)
    for name in (*GRAPHS, *(f"{name}.int8" for name in INT8_GRAPHS))
)
SKELETONS_FILE = "skeletons.safetensors"
MODEL_FILES = (
    DESCRIPTION_FILE,
    CARD_FILE,
    WEIGHTS_FILE,
    RULES_FILE,
    SKELETONS_FILE,
    *WRITING_FILES,
    *GRAPH_FILES,
)
TAKES_FOLDER = "takes"
"""A taught model's examples, in files that its description lists."""
RUN_MARK = Path("checkpoints", "run.txt")
"""In a folder that `train` has begun."""

_MAX_BYTES = 200 * MB
"""Of each file but the weights. A pretrained tokeniser of 32,000 pieces takes under 3 MB."""
FORMAT_VERSION = 4
"""Version 1 lacks some keys and files, whose defaults mean what it meant. Up to version 2, no
associations between glosses and words were learnt. Up to version 3, signs had no calibration of
their own."""

_LANGUAGES = {
    "ase": "American Sign Language",
    "gsg": "German Sign Language",
    "en": "English",
    "de": "German",
}


TruecaserName = Literal["learnt", "truecase"]


SEVERAL = "mul"
"""ISO 639's code for several languages."""


class CorpusScore(Settings):
    corpus: str
    metric: str
    score: float

    def __str__(self) -> str:
        return f"{self.corpus} {self.metric} {self.score:.2f}"


class DevScoring(Settings):
    stage: str
    """The name of the network that is being trained, since a cascade has two."""
    step: int
    """The number of optimiser steps so far."""
    seconds: float
    """The time for which this network has been trained."""
    train_loss: float
    """The mean training loss since the previous scoring."""
    metric: str
    """The name of the metric that chooses the checkpoint, such as "bleu4" or "wer"."""
    dev_score: float
    """That metric's value on the dev clips or, with several corpora, the mean of theirs."""
    corpora: tuple[CorpusScore, ...] = ()
    """With several corpora, the score of each on its own dev clips."""
    dev_loss: float | None = None
    """The loss per token on dev clips, for a network that writes text."""
    swapped_loss: float | None = None
    """The dev loss when each text is given another clip of like length."""
    uses_input: bool | None = None
    """Whether `dev_loss` is clearly below `swapped_loss`, which shows that the input is used."""

    @property
    def merit(self) -> float:
        return -self.dev_score if self.metric == "wer" else self.dev_score

    def __str__(self) -> str:
        dev = self.dev_loss and f", dev loss {self.dev_loss:.3f} ({self.swapped_loss:.3f} swapped)"
        return (
            f"{self.stage}: step {self.step}, {self.seconds:.0f} s, "
            f"loss {self.train_loss:.3f}{dev or ''}, dev {self.metric} {self.dev_score:.2f}"
        ) + f" ({', '.join(map(str, self.corpora))})" * bool(self.corpora)


class StageDescription(Settings):
    network: NetworkSettings
    search: SearchSettings


class SignCalibration(Settings):
    """A logistic model of whether one recognised sign is right, fitted on dev clips."""

    weights: tuple[float, ...] = Field(min_length=6, max_length=6)
    """One for each piece of `confidence.sign_evidence`."""
    sure_from: float | None
    """The least confidence that counts as sure; None where none does."""
    unfamiliar_below: float
    """No sign is sure in a reading that fits the training data worse than this."""
    missed_from: float = Field(gt=0)
    """So many seconds of signing with no sign spotted in them count as a missed sign."""
    non_sign_above: float | None = None
    """No sign is sure that scores more than this on the probe for non-signs."""
    held_below: float | None = None
    """Nor is a held sign that fits its gloss worse than this."""


class SignCalibrations(Settings):
    """A sign on its own is read with no help from the gloss prior, so it is calibrated apart."""

    alone: SignCalibration
    in_sentence: SignCalibration
    decide_text: bool
    """Whether the text is right when the glosses are, so that one sure sign is a sure segment."""
    non_sign_probe: tuple[float, ...] = ()
    """Weights on a sign's unit state, which score abandoned, frozen and partial signs high."""


class Calibration(Settings):
    """A logistic model of whether a reading is right, fitted on dev clips."""

    weights: tuple[float, ...] = Field(min_length=4, max_length=4)
    """One for each piece of `confidence.evidence`."""
    sure_from: float | None
    """The least confidence that counts as sure; None where none does."""
    unfamiliar_below: float
    """A reading that fits the training data worse than this is never sure."""
    clips: int
    sure_share: float
    right_when_sure: float
    signs: SignCalibrations | None = None
    """Without it, a sign is sure only as a part of a sure segment."""
    typed: bool = False
    """Whether a cascade was calibrated on typed glosses, since its dev clips had no video."""


class Taught(Settings):
    """What a model that was taught signs from examples has besides its networks."""

    keeps_signs: bool
    """Whether it knows its gloss head's signs too. They are then its first glosses."""
    head_glosses: int = Field(gt=0)
    """How many signs the head was trained on."""
    matching: MatchSettings
    files: tuple[Annotated[str, Field(pattern="^[0-9a-f]{32}$")], ...] = ()
    """The names of its files of takes."""

    @property
    def head_signs(self) -> int:
        """How many of the model's glosses, from the first, are named by the gloss head."""
        return self.head_glosses * self.keeps_signs


def takes_file(name: str) -> str:
    return f"{TAKES_FOLDER}/{name}.safetensors"


class Description(Settings):
    format_version: int = FORMAT_VERSION
    name: str
    summary: str
    limits: str
    sign_language: str
    written_language: str
    """Either language is "mul" where the model has several."""
    sign_languages: tuple[str, ...] = ()
    """Those several sign languages."""
    language_tags: dict[str, int] = Field(default_factory=dict)
    """For each of several written languages, the token that begins a text in it."""
    unglossed: tuple[str, ...] = ()
    """The written languages in which it learnt some text without glosses, beside a gloss head."""
    terms: str
    front_end: FrontEndSettings | None
    """None for a model that reads typed glosses."""
    backbone: BackboneSettings | None = None
    """What makes the rows, where the front end is cnn, i3d or swin."""
    layout: Layout | None = None
    """How the dense features that it learnt from lay over their videos."""
    truecaser: TruecaserName = "learnt"
    stages: tuple[StageDescription, ...] = Field(min_length=1, max_length=2)
    glosses: tuple[str, ...]
    twins: tuple[tuple[str, str], ...] = ()
    calibration: Calibration | None = None
    """None for a model that is never sure: it had too few dev clips, or ignores its input."""
    other_calibrations: dict[str, Calibration | None] = Field(default_factory=dict)
    """For each written language but the first."""
    taught: Taught | None = None
    """For a model that was taught signs from examples, which need no calibration of their own."""
    history: tuple[DevScoring, ...] = ()
    recipe: dict[str, bool | int | float | str | None] = Field(default_factory=dict)
    """The settings that it was trained with, by dotted key. Nothing is run by this record."""

    @field_validator("layout")
    @classmethod
    def _moves_on(cls, layout: Layout | None) -> Layout | None:
        if layout and min(layout.fps, layout.stride) <= 0:
            raise ValueError("its rate and stride must be above 0")
        if (
            layout
            and max(layout.fps, layout.stride, layout.window, abs(layout.offset)) > MAX_NUMBER
        ):
            raise ValueError(f"its numbers must be at most {MAX_NUMBER:,}")
        return layout

    @field_validator("front_end")
    @classmethod
    def _can_be_read(cls, reads: FrontEndSettings | None) -> FrontEndSettings | None:
        if reads and min(reads.rate, reads.width) <= 0:
            raise ValueError("its rate and width must be above 0")
        if reads and reads.kind != "dense" and reads.rate > MAX_RATE:
            raise ValueError(f"its rate must be at most {MAX_RATE}")
        return reads

    @model_validator(mode="after")
    def _knows_its_twins(self) -> Self:
        if unknown := set().union(*self.twins) - set(self.glosses):
            raise ValueError(f"the twin {min(unknown)!r} is not one of its glosses")
        return self

    @model_validator(mode="after")
    def _can_be_taught(self) -> Self:
        taught = self.taught
        if taught and not (self.taught_by_spans and taught.head_signs <= len(self.glosses)):
            raise ValueError("its taught signs do not fit its network")
        return self

    @property
    def takes_files(self) -> list[str]:
        return [*map(takes_file, self.taught.files if self.taught else ())]

    @property
    def recognises(self) -> bool:
        return self.stages[0].network.recognises

    @property
    def taught_by_spans(self) -> bool:
        """Whether it is a recogniser that finds each sign first and names it after."""
        network = self.stages[0].network
        spotter = SPOTTERS.get(network.gloss_head)
        return bool(spotter and spotter.knows_spans and not network.decoder_layers)

    @property
    def writes(self) -> bool:
        return self.stages[-1].network.decoder_layers > 0

    def language_clash(self, corpus: "CorpusInfo") -> str | None:
        """Why it cannot read this corpus, if both state a language and they differ."""
        for ours, theirs in [
            (self.sign_languages or [self.sign_language], corpus.sign_language),
            (self._now_written, corpus.written_language),
        ]:
            if theirs not in ours and "und" not in (*ours, theirs):
                known = " and ".join(ours)
                return (
                    f"the corpus {corpus.name} is in {theirs}, and the model {self.name} in {known}"
                )
        return None

    @property
    def written_languages(self) -> tuple[str, ...]:
        return tuple(self.language_tags) or (self.written_language,)

    @property
    def _now_written(self) -> tuple[str, ...]:
        """A loaded model of several languages may have been asked for one."""
        several = self.written_language == SEVERAL
        return self.written_languages if several else (self.written_language,)

    def own_code(self, name: str) -> str | None:
        """Which of its written languages this is, if any. en-US is en, unless it writes both."""
        codes = name, written_code(name), written_code(language_code(name))
        return next((code for code in codes if code in self.written_languages), None)

    def language_named(self, name: str) -> str:
        """The code of one of its written languages, from a code or a name as a user types it."""
        if not self.writes:
            raise SigntextError(
                f"the model {self.name} writes only glosses, in no written language"
            )
        if code := self.own_code(name):
            return code
        known = " and ".join(self.written_languages).replace(
            "und", "a language that it does not state"
        )
        raise SigntextError(f"the model {self.name} cannot write {name}: it writes {known}")

    def calibration_of(self, language: str | None) -> Calibration | None:
        return self.other_calibrations.get(language or "", self.calibration)

    @property
    def notice(self) -> str:
        """The line that goes with every translation."""
        return one_line(f"Model {self.name}, {self.direction}: {self.limits}.")

    @property
    def direction(self) -> str:
        signed = self.sign_languages or [self.sign_language]
        source = " or ".join(_LANGUAGES.get(code, signed_label(code)) for code in signed)
        target = " or ".join(_LANGUAGES.get(code, code) for code in self._now_written)
        source = "signing" if source == "und" else source
        target = "glosses" if not self.writes else "text" if target == "und" else target
        return f"{source}{'' if self.front_end else ' glosses'} to {target}"


def members_of(folder: Path) -> list[Path]:
    """A model folder itself; or the model folders in it, which are an ensemble."""
    if (folder / DESCRIPTION_FILE).is_file():
        return [folder]
    return sorted(path.parent for path in folder.glob(f"*/{DESCRIPTION_FILE}")) or [folder]


def read_description(folder: Path) -> Description:
    """Of a model, or of an ensemble's first member."""
    path = members_of(folder)[0] / DESCRIPTION_FILE
    check_files(path.parent)
    try:
        stored = json.loads(path.read_bytes())
        known = range(1, FORMAT_VERSION + 1)
        if isinstance(stored, dict) and stored.get("format_version") not in known:
            found = stored.get("format_version")
            raise InputError(
                path, f"has format version {found!r:.20}, not {FORMAT_VERSION}; upgrade"
            )
        return Description.model_validate(stored)
    except ValidationError as error:
        raise InputError(path, one_line(first_fault(error))) from None
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"is not JSON: {error}") from None


def check_files(folder: Path) -> None:
    """Links are followed, as caches are made of them, but only to files that come to an end."""
    for path in (folder / name for name in MODEL_FILES):
        check_regular(path)
        if not path.exists():
            if path.is_symlink():
                raise InputError(path, "is a link that leads nowhere; copy the model again")
            continue
        size = path.stat().st_size
        # Those in /proc pass for empty files, and some of them never end.
        if not size and path.is_symlink():
            raise InputError(path, "is a link to an empty file; copy the model again")
        if path.name != WEIGHTS_FILE:
            check_size(path, size, _MAX_BYTES)


def unfinished(folder: Path) -> list[Path]:
    """The folder, or those of its seeds, where training has begun and given no model yet."""
    marks = [folder / RUN_MARK, *sorted(folder.glob(f"*/{RUN_MARK.as_posix()}"))]
    begun = [mark.parents[1] for mark in marks if mark.is_file()]
    return [each for each in begun if not (each / DESCRIPTION_FILE).exists()]


def own_file(folder: Path, name: str) -> Path:
    """A file to show or to copy. A link is followed only to where the description lies."""
    homes = ((folder.resolve() / name).parent, (folder / DESCRIPTION_FILE).resolve().parent)
    if (folder / name).resolve().parent not in homes:
        raise InputError(folder / name, "is a link that leads out of the model, so it is not shown")
    return folder / name


def copy_files(folder: Path, target: Path, names: Iterable[str]) -> None:
    """Those of these files that the model has."""
    for name in names:
        if (folder / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(own_file(folder, name), target / name)


def write_description(folder: Path, description: Description) -> None:
    write_text(folder / DESCRIPTION_FILE, description.model_dump_json(indent=1) + "\n")


def read_card(folder: Path) -> str:
    return own_file(folder, CARD_FILE).read_text("utf-8", errors="replace")
