"""Seeded splits that keep a recording on one side, and on the side that it had before."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Set
from functools import cache
from pathlib import Path

from signtext.core.clip import SPLITS, Clip
from signtext.corpora.checks.footage import file_of, inseparable, recordings
from signtext.corpora.manifest import files_named
from signtext.corpora.provenance import Earlier, recording_key
from signtext.corpora.reading import Entry

HELD_OUT_SHARE = 0.1
HELD_OUT_MOST = 2000


_SEEN = "a model that was trained on it may have seen the new dev and test"


def given_splits(entries: list[Entry]) -> dict[str, list[Clip]]:
    """Clips by the split that they name, in order. One that names none is for training."""
    splits: dict[str, list[Clip]] = {split: [] for split in SPLITS}
    for entry in entries:
        splits[entry.split or "train"].append(entry.clip)
    return splits


def completed_splits(
    entries: list[Entry], seed: int, notes: list[str], earlier: Mapping[str, str] | None = None
) -> dict[str, list[Clip]]:
    """Draw dev from the training clips if it is not given, and test too if no split is.

    A recording stays on the side that `earlier` gives any of its clips' ids.
    """
    given = {entry.split for entry in entries}
    wanted = ["dev", "test"] if given == {None} else [] if "dev" in given else ["dev"]
    pool = [entry for entry in entries if entry.split in (None, "train")]
    if not wanted or not pool:
        return given_splits(entries)

    def sides_of(group: list[Entry]) -> list[str]:
        had = {earlier.get(entry.clip.id) for entry in group} if earlier else set()
        return [split for split in ("train", *wanted) if split in had]

    signers = {entry.clip.signer for entry in pool} - {None}
    # Dev should be like test: if test has the training signers, none is given up for dev.
    shared = any(entry.split == "test" and entry.clip.signer in signers for entry in entries)
    links = list(inseparable([entry.clip for entry in pool]))
    groups, unit = _groups(pool, links, by_signer=True), "signer"
    torn = any(len(sides_of(group)) > 1 for group in groups)
    if not signers or shared or torn or len(groups) <= len(wanted):
        groups, unit = _groups(pool, links, by_signer=False), "recording"
    moved = {
        entry.clip.id: sides[0] for group in groups if (sides := sides_of(group)) for entry in group
    }
    kept = len(moved)
    new = [group for group in groups if group[0].clip.id not in moved]
    random.Random(seed).shuffle(new)
    _draw(new, wanted, min(HELD_OUT_SHARE * len(pool), HELD_OUT_MOST), moved)
    splits = given_splits(
        [Entry(entry.clip, moved.get(entry.clip.id, entry.split)) for entry in entries]
    )
    if made := [split for split in wanted if splits[split]]:
        apart = "" if unit == "signer" or not signers else ", but signers are on several sides"
        notes.append(
            f"{' and '.join(made)} drawn with seed {seed}; each {unit} is on one side{apart}"
        )
    if missing := [split for split in ("train", *wanted) if not splits[split]]:
        notes.append(
            f"too few recordings for a {' or '.join(missing)} split: each split needs its own"
        )
    if kept:
        notes.append(
            f"each {unit} of the earlier corpus keeps its side; a new --output draws them afresh"
        )
    return splits


def previous_splits(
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


def _draw(
    groups: list[list[Entry]], wanted: list[str], target: float, moved: dict[str, str]
) -> None:
    """Add to `moved` the groups that bring each split up to about `target`, empty splits first."""
    sizes = Counter(moved.values())
    for_train = int(not sizes["train"])
    empty = [split for split in wanted if not sizes[split]][: max(0, len(groups) - for_train)]
    for done, split in enumerate([*empty, *filter(sizes.get, wanted)], 1):
        leave = max(0, len(empty) - done) + for_train
        taken, groups = _take(groups, sizes[split], target, leave)
        moved |= {entry.clip.id: split for group in taken for entry in group}


def _groups(
    entries: list[Entry], links: list[tuple[int, int]], by_signer: bool
) -> list[list[Entry]]:
    """Entries that are linked by footage or a signer, in an order that ignores the rows'."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = key = parent[parent[key]]
        return key

    recordings = [f"recording {entry.recording or entry.clip.id}" for entry in entries]
    for one, other in links:
        parent[root(recordings[one])] = root(recordings[other])
    for entry, recording in zip(entries, recordings, strict=True):
        if by_signer and entry.clip.signer:
            parent[root(recording)] = root(f"signer {entry.clip.signer}")
    groups = defaultdict(list)
    for entry, recording in zip(entries, recordings, strict=True):
        groups[root(recording)].append(entry)
    return sorted(groups.values(), key=lambda group: min(entry.clip.id for entry in group))


def _take(
    groups: list[list[Entry]], size: int, target: float, leave: int
) -> tuple[list[list[Entry]], list[list[Entry]]]:
    """Groups that bring `size` to about `target` clips, and never leave it 0; and the rest."""
    taken = set[int]()
    for at, group in enumerate(groups):
        if size < target and size + len(group) <= 1.5 * target and len(groups) - len(taken) > leave:
            taken.add(at)
            size += len(group)
    if not size:
        taken = {min(range(len(groups)), key=lambda at: len(groups[at]))}
    return [groups[at] for at in taken], [
        group for at, group in enumerate(groups) if at not in taken
    ]


def _as_drawn(old: list[tuple[str, Clip]], clips: list[Clip], barred: Set[Path]) -> dict[str, str]:
    real = cache(Path.resolve)

    @cache
    def located(path: Path, key: str | None) -> Hashable:
        return str(path.parent if path in barred else real(path.parent)), path.name, key

    def file(clip: Clip) -> Hashable:
        return located(*found) if (found := file_of(clip)) else None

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
