"""Lines that a user vouched for, kept with their recording as a corpus to train on."""

import hashlib
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from signtext.bundle.description import Description
from signtext.core.clip import Clip, Span
from signtext.core.errors import InputError
from signtext.corpora.manifest import CorpusInfo, as_lines, write_lines
from signtext.corpora.rewriting import CORRECTIONS_FOLDER, Earlier, changing, set_aside
from signtext.corpora.splits import sides_of_footage
from signtext.system.atomic import atomic_path
from signtext.text.words import gloss_token

_LAST_ROW_SECONDS = 0.25
"""A line ends with its last row, which may reach a little past the last frame."""

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    start: float = Field(ge=0)
    end: float
    text: _Words
    glosses: tuple[_Words, ...] = ()
    """Only those that the user typed or confirmed."""
    recognised_spans: tuple[Span, ...] = ()

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError("a line must end after it starts")
        spans = self.recognised_spans
        inside = all(self.start <= start <= end <= self.end for start, end in spans)
        if not inside or any(first > second for first, second in pairwise(spans)):
            raise ValueError("recognised_spans must be in order and inside their line")
        return self

    @property
    def gloss_spans(self) -> tuple[Span, ...] | None:
        if self.glosses and len(self.glosses) == len(self.recognised_spans):
            return self.recognised_spans
        return ((self.start, self.end),) if len(self.glosses) == 1 else None


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    keep_video: Literal[True]
    """The sender's word that the user was told."""
    lines: tuple[Line, ...] = Field(min_length=1)


def default_folder(model: Description) -> Path:
    languages = f"{model.sign_language}-{model.written_language}"
    # A model's description is someone else's text, so it cannot be trusted with a path.
    name = "".join(letter if letter.isalnum() else "-" for letter in languages)
    return user_data_path("signtext") / "corrections" / name


class Corrections:
    """The folder is made by the first save."""

    def __init__(self, folder: Path, model: Description) -> None:
        self.folder = folder.expanduser().resolve()
        self._info = CorpusInfo(
            "corrections",
            model.sign_language,
            model.written_language,
            terms="recordings that users chose to keep; ask the signers before sharing them",
        )
        self._described(Earlier.read(self.folder))

    def save(self, upload: Path, seconds: float, lines: tuple[Line, ...]) -> tuple[int, int]:
        """How many clips were saved, and how many there are now.

        A line that was saved before, for the same recording, is set aside and not doubled.
        """
        if (last := max(line.end for line in lines)) > seconds + _LAST_ROW_SECONDS or any(
            line.start >= seconds for line in lines
        ):
            raise InputError(upload, f"it ends at {seconds:.2f} s, and a line at {last:.2f} s")
        with upload.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        media = self.folder / CORRECTIONS_FOLDER / f"{digest}{upload.suffix}"
        new = {clip.id: clip for clip in (_clip(media, line, seconds) for line in lines)}
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with changing(self.folder) as earlier:
            info, kept_before = self._described(earlier), media.exists()
            try:
                if not kept_before:
                    with atomic_path(media) as partial:
                        shutil.copyfile(upload, partial)
                split = _side(earlier, next(iter(new.values())))
                before = {line.clip.id: line for line in earlier.lines[split]}
                saved = {line.clip.id: line for line in as_lines(self.folder, split, new.values())}
                changed = [id for id in saved if id in before and before[id] != saved[id]]
                set_aside(self.folder, [before[id] for id in changed])
                splits = earlier.lines | {split: list((before | saved).values())}
                write_lines(self.folder, info, splits)
            except BaseException:
                if not kept_before:
                    media.unlink(missing_ok=True)
                raise
        return len(new), len(splits[split])

    def _described(self, earlier: Earlier) -> CorpusInfo:
        if earlier.info is None:
            return self._info
        found, wanted = (
            f"{info.sign_language} to {info.written_language}"
            for info in (earlier.info, self._info)
        )
        if found != wanted:
            problem = f"holds {found}, and the model {wanted}; choose another --corrections folder"
            raise InputError(self.folder, problem)
        return earlier.info


def _side(earlier: Earlier, clip: Clip) -> str:
    """Train, unless the recording is held out: a model must not learn what it is scored on."""
    return sides_of_footage(earlier.placed(), [clip], earlier.barred()).get(clip.id, "train")


def _clip(media: Path, line: Line, seconds: float) -> Clip:
    text = " ".join(line.text.split())
    name = f"{media.stem}-{round(line.start * 1000)}"
    clip = Clip(name, media, line.start, min(line.end, seconds), text)
    if not line.glosses:
        return clip
    spans = tuple((min(start, seconds), min(end, seconds)) for start, end in line.gloss_spans or ())
    return replace(clip, glosses=tuple(map(gloss_token, line.glosses)), gloss_spans=spans or None)
