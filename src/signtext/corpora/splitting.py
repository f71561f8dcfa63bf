"""Seeded splits that keep a recording, and where possible a signer, on one side."""

import random
from collections import defaultdict

from signtext.core.clip import SPLITS, Clip
from signtext.corpora.reading import Entry

HELD_OUT_SHARE = 0.1
HELD_OUT_MOST = 2000


def given_splits(entries: list[Entry]) -> dict[str, list[Clip]]:
    """Clips by the split that they name, in order. One that names none is for training."""
    splits: dict[str, list[Clip]] = {split: [] for split in SPLITS}
    for entry in entries:
        splits[entry.split or "train"].append(entry.clip)
    return splits


def completed_splits(entries: list[Entry], seed: int, notes: list[str]) -> dict[str, list[Clip]]:
    """Draw dev from the training clips if it is not given, and test too if no split is."""
    given = {entry.split for entry in entries}
    wanted = ["dev", "test"] if given == {None} else [] if "dev" in given else ["dev"]
    pool = [entry for entry in entries if entry.split in (None, "train")]
    if not wanted or not pool:
        return given_splits(entries)
    signers = {entry.clip.signer for entry in pool} - {None}
    # Dev should be like test: if test has the training signers, none is given up for dev.
    shared = any(entry.split == "test" and entry.clip.signer in signers for entry in entries)
    groups, unit = _groups(pool, by_signer=True), "signer"
    if not signers or shared or len(groups) <= len(wanted):
        groups, unit = _groups(pool, by_signer=False), "recording"
    random.Random(seed).shuffle(groups)
    target = min(HELD_OUT_SHARE * len(pool), HELD_OUT_MOST)
    moved: dict[str, str] = {}
    made = wanted[: len(groups) - 1]
    for done, split in enumerate(made):
        taken, groups = _take(groups, target, leave=len(made) - done)
        moved |= {entry.clip.id: split for group in taken for entry in group}
    if made:
        apart = "" if unit == "signer" or not signers else ", but signers are on several sides"
        notes.append(
            f"{' and '.join(made)} drawn with seed {seed}; each {unit} is on one side{apart}"
        )
    if missing := wanted[len(made) :]:
        notes.append(
            f"too few recordings for a {' or '.join(missing)} split: each split needs its own"
        )
    return given_splits(
        [Entry(entry.clip, moved.get(entry.clip.id, entry.split)) for entry in entries]
    )


def _groups(entries: list[Entry], by_signer: bool) -> list[list[Entry]]:
    """Entries that are linked by a recording or a signer, in an order that ignores the rows'."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = key = parent[parent[key]]
        return key

    recordings = [f"recording {entry.recording or entry.clip.id}" for entry in entries]
    for entry, recording in zip(entries, recordings, strict=True):
        if by_signer and entry.clip.signer:
            parent[root(recording)] = root(f"signer {entry.clip.signer}")
    groups = defaultdict(list)
    for entry, recording in zip(entries, recordings, strict=True):
        groups[root(recording)].append(entry)
    return sorted(groups.values(), key=lambda group: min(entry.clip.id for entry in group))


def _take(
    groups: list[list[Entry]], target: float, leave: int
) -> tuple[list[list[Entry]], list[list[Entry]]]:
    """Groups that come to about `target` clips, or else the smallest one; and the rest."""
    taken, size = set[int](), 0
    for at, group in enumerate(groups):
        if size < target and size + len(group) <= 1.5 * target and len(groups) - len(taken) > leave:
            taken.add(at)
            size += len(group)
    taken = taken or {min(range(len(groups)), key=lambda at: len(groups[at]))}
    return [groups[at] for at in taken], [
        group for at, group in enumerate(groups) if at not in taken
    ]
