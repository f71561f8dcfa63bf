"""The corpus that a folder already holds, and the record of which of its lines we made.

`prepare` and `compose` record a digest of each line that they make. Any other line, such as a
saved correction or one that was edited or added by hand, may exist nowhere else.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from filelock import FileLock

from signtext.core.clip import SPLITS, Clip
from signtext.core.errors import InputError
from signtext.corpora import consent
from signtext.corpora.checks.footage import file_of
from signtext.corpora.manifest import (
    INFO_FILE,
    CorpusInfo,
    Line,
    files_named,
    read_info,
    read_lines,
    refuse_foreign_files,
)
from signtext.formats.lines import read_text
from signtext.system.atomic import write_text

MADE_FILE = ".signtext-lines.json"
MADE_VERSION = 1
SET_ASIDE_FILE = "set-aside.jsonl"
CORRECTIONS_FOLDER = "media"


@dataclass(frozen=True, slots=True)
class Earlier:
    """The corpus that a folder holds. Its paths are unchecked: they may lead anywhere."""

    folder: Path
    info: CorpusInfo | None
    lines: dict[str, list[Line]]
    made: dict[str, set[str]]
    """The digests of the lines that we made. A split is absent where none were recorded."""
    absent: dict[str, str]
    """By `recording_key`, the drawn side of each recording that a later run left out."""

    @classmethod
    def read(cls, folder: Path) -> "Earlier":
        refuse_foreign_files(folder)
        folder, made, absent = folder.resolve(), {}, {}
        if not (folder / INFO_FILE).exists():
            return cls(folder, None, {split: [] for split in SPLITS}, {}, {})
        lines = {
            split: list(read_lines(folder, split)) if (folder / f"{split}.jsonl").exists() else []
            for split in SPLITS
        }
        # Without a record that can be read, no line is known as ours, so none is lost.
        with suppress(InputError, OSError, ValueError, KeyError, TypeError):
            stored = json.loads(read_text(folder / MADE_FILE))
            if stored["format_version"] == MADE_VERSION:
                made = {split: set(stored[split]) for split in SPLITS if split in stored}
                absent = {key: split for split in SPLITS for key in stored["absent"][split]}
        return cls(folder, read_info(folder), lines, made, absent)

    def placed(self) -> list[tuple[str, Clip]]:
        return [(split, line.clip) for split, lines in self.lines.items() for line in lines]

    def barred(self) -> set[Path]:
        """The files that it names and may not read."""
        return set(consent.forbidden(self.folder, files_named(clip for _, clip in self.placed())))

    def is_ours(self, split: str, line: Line) -> bool:
        return line.digest in self.made.get(split, ())

    def is_composed(self, clip: Clip) -> bool:
        """Whether it shows signs that `compose` keeps in this folder, and will make anew."""
        inside = any(path.is_relative_to(self.folder) for path in files_named([clip]))
        return bool(self.info and self.info.composed and inside)

    def is_correction(self, clip: Clip) -> bool:
        return bool(clip.media and clip.media.parent == self.folder / CORRECTIONS_FOLDER)


@contextmanager
def changing(folder: Path) -> Iterator[Earlier]:
    """Hold a corpus from reading to writing, so that no correction is saved in between."""
    refuse_foreign_files(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        yield Earlier.read(folder)


def set_aside(folder: Path, lines: Sequence[Line]) -> None:
    """Keep lines that the user chose to replace, where they can be copied back from."""
    if lines:
        path = folder / SET_ASIDE_FILE
        before = [read_text(path).rstrip("\n")] if path.exists() else []
        write_text(path, "\n".join([*before, *(line.text for line in lines), ""]))


def absent_sides(
    earlier: Earlier, info: CorpusInfo, lines: Mapping[str, list[Line]]
) -> dict[str, str]:
    """A recording that comes back must return to its side: a model may have trained on it."""
    if earlier.info is None or info.seed is None or info.seed != earlier.info.seed:
        return {}
    # One clip stands for all those of its file.
    before = {file_of(clip) or id(clip): (side, clip) for side, clip in reversed(earlier.placed())}
    now = {file_of(line.clip) or id(line): line.clip for line in chain(*lines.values())}
    had = earlier.absent | {recording_key(clip): side for side, clip in before.values()}
    here = set(map(recording_key, now.values()))
    return {key: side for key, side in had.items() if key not in here}


def recording_key(clip: Clip) -> str:
    """A digest, so that nothing readable stays of a recording that was withdrawn."""
    file = file_of(clip)
    known_by = (file[0].parts[-2:], file[1]) if file else (clip.text, clip.glosses)
    return hashlib.blake2b(json.dumps(known_by).encode(), digest_size=8).hexdigest()


def write_record(folder: Path, made: Mapping[str, set[str]], absent: Mapping[str, str]) -> None:
    stored: dict[str, object] = {split: sorted(digests) for split, digests in made.items()}
    stored["absent"] = {
        split: sorted(key for key in absent if absent[key] == split) for split in SPLITS
    }
    write_text(folder / MADE_FILE, json.dumps({"format_version": MADE_VERSION} | stored) + "\n")
