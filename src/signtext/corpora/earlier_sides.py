"""The sides that clips had in the corpus that is being replaced, so that none changes sides."""

from collections.abc import Hashable, Set
from functools import cache
from pathlib import Path

from signtext.core.clip import SPLITS, Clip
from signtext.corpora.footage import file_of, recordings
from signtext.corpora.manifest import files_named
from signtext.corpora.rewriting import Earlier, recording_key

_SEEN = "a model that was trained on it may have seen the new dev and test"


def earlier_sides(
    earlier: Earlier, clips: list[Clip], seed: int, notes: list[str]
) -> dict[str, str]:
    """By clip id: where its footage is in a line that stays, or where this seed drew it before."""
    if earlier.info is None:
        return {}
    barred = earlier.barred()
    own = [
        (split, line.clip)
        for split, lines in earlier.lines.items()
        for line in lines
        if (split in earlier.made or earlier.is_correction(line.clip))
        and not earlier.is_ours(split, line)
    ]
    old = earlier.placed()
    drawn = earlier.info.seed
    if drawn is None:
        old = []
    elif drawn != seed and (earlier.lines["dev"] or earlier.lines["test"]):
        notes.append(f"the earlier corpus had --seed {drawn}, so {_SEEN}")
        old = []
    sides = _as_drawn(old, clips, barred)
    if old and earlier.absent:
        sides |= {
            clip.id: side for clip in clips if (side := earlier.absent.get(recording_key(clip)))
        }
    for id, side in sides_of_footage(own, clips, barred).items():
        sides[id] = min(side, sides.get(id, side), key=SPLITS.index)
    return sides


def sides_of_footage(
    placed: list[tuple[str, Clip]], clips: list[Clip], barred: Set[Path]
) -> dict[str, str]:
    """By clip id, the first split in `placed` that has its recording or a copy of it."""
    placed = [(split, clip) for split, clip in placed if barred.isdisjoint(files_named([clip]))]
    if not placed:
        return {}
    found = recordings([*clips, *(clip for _, clip in placed)])
    sides: dict[Hashable, str] = {}
    for (split, _), recording in zip(placed, found[len(clips) :], strict=True):
        sides.setdefault(recording, split)
    return {
        clip.id: sides[recording]
        for clip, recording in zip(clips, found, strict=False)
        if recording and recording in sides
    }


def _as_drawn(old: list[tuple[str, Clip]], clips: list[Clip], barred: Set[Path]) -> dict[str, str]:
    real = cache(Path.resolve)

    def file(clip: Clip) -> Hashable:
        if (found := file_of(clip)) is None:
            return None
        path, key = found
        return path.parent if path in barred else real(path.parent), path.name, key

    def by_file(clip: Clip) -> list[Hashable]:
        return [(found, clip.start, clip.end), found] if (found := file(clip)) else []

    def by_words(clip: Clip) -> list[Hashable]:
        return [(clip.id, clip.text, clip.glosses), (clip.start, clip.end, clip.text, clip.glosses)]

    # A clip is known by its words only if it has no file, or its file was moved or renamed.
    present = set(map(file, clips)) - {None}
    sides: dict[Hashable, str] = {}
    for split, clip in old:  # Train is first, and so wins a tie.
        for mark in by_file(clip) if file(clip) in present else by_words(clip):
            sides.setdefault(mark, split)
    return {
        clip.id: side
        for clip in clips
        if (side := next(filter(None, map(sides.get, by_file(clip) + by_words(clip))), None))
    }
