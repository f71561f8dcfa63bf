"""The sides that clips had in the corpus that is being replaced, so that none changes sides."""

from collections.abc import Hashable
from functools import cache
from pathlib import Path

from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.manifest import INFO_FILE, read_corpus
from signtext.corpora.splitting import TOO_FEW, drawn_seed

_SEEN = "a model that was trained on it may have seen the new dev and test"


def earlier_sides(folder: Path, clips: list[Clip], seed: int, notes: list[str]) -> dict[str, str]:
    """By clip id, if the corpus in `folder` was split by us with this seed."""
    if not (folder / INFO_FILE).is_file():
        return {}
    try:
        earlier = read_corpus(folder)
    except InputError as error:
        notes.append(f"the earlier corpus cannot be read ({error}), so {_SEEN}")
        return {}
    if (drawn := drawn_seed(earlier.info.notes)) is None:
        # With a single recording nothing was drawn, and it is still a training one.
        if not any(note.startswith(TOO_FEW) for note in earlier.info.notes):
            return {}
    elif drawn != seed:
        notes.append(f"the earlier corpus had --seed {drawn}, so {_SEEN}")
        return {}
    real = cache(Path.resolve)

    def file(clip: Clip) -> Hashable:
        if path := clip.media or clip.features:
            return real(path.parent), path.name, None if clip.media else _key(clip)
        return None

    def by_file(clip: Clip) -> list[Hashable]:
        return [(found, clip.start, clip.end), found] if (found := file(clip)) else []

    def by_words(clip: Clip) -> list[Hashable]:
        return [(clip.id, clip.text, clip.glosses), (clip.start, clip.end, clip.text, clip.glosses)]

    # A clip is known by its words only if it has no file, or its file was moved or renamed.
    present = set(map(file, clips)) - {None}
    sides: dict[Hashable, str] = {}
    for split, old in earlier.splits.items():  # Train is first, and so wins a tie.
        for clip in old:
            for mark in by_file(clip) if file(clip) in present else by_words(clip):
                sides.setdefault(mark, split)
    return {
        clip.id: side
        for clip in clips
        if (side := next(filter(None, map(sides.get, by_file(clip) + by_words(clip))), None))
    }


def _key(clip: Clip) -> str | None:
    return clip.layout.key if clip.layout else None
