"""A user's table of isolated signs, read into one dictionary a split."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from signtext.core.clip import SPLITS, Source
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.dictionary import RATE, Dictionary, usable
from signtext.corpora.finding import Spellings, split_named
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.formats.tables import Row, read_table
from signtext.text.words import gloss_token

log = logging.getLogger(__name__)

_REQUIRED = {"gloss": ("sign", "word"), "media": ("file", "video", "path")}
_ENOUGH_CLIPS = 3
"""A sign with this many recordings can spare one for dev, and with one more, one for test."""


@dataclass(frozen=True, slots=True)
class Entry:
    gloss: str
    source: Source
    split: str | None
    """None where the table has no splits."""


@dataclass(frozen=True, slots=True)
class SplitDictionary:
    splits: dict[str, Dictionary]
    handless: int
    """Clips left out because they show no hand."""
    failures: list[SigntextError]


def read_entries(path: Path) -> list[Entry]:
    rows = read_table(path, _REQUIRED, ("start", "end", "split", "fps"))
    if not rows:
        raise InputError(path, "has no rows under its header")
    has_splits = any(row["split"] for row in rows)
    spellings = Spellings()
    entries = list(dict.fromkeys(_entry(row, has_splits, spellings) for row in rows))
    # A recording filed under two glosses must not be on both sides of the split.
    trained = {entry.source for entry in entries if entry.split == "train"}
    kept = [entry for entry in entries if entry.split == "train" or entry.source not in trained]
    if repeated := len(entries) - len(kept):
        log.warning("%d dev or test rows name a training clip, and are left out", repeated)
    return kept


def read_twins(path: Path) -> tuple[tuple[str, str], ...]:
    rows = read_table(path, ("gloss", "twin"))
    for row in rows:
        if not (row["gloss"] and row["twin"]):
            raise row.error("needs both a gloss and its twin")
    return tuple((gloss_token(row["gloss"]), gloss_token(row["twin"])) for row in rows)


def build_dictionaries(
    entries: Sequence[Entry], store: FeatureStore, rng: np.random.Generator
) -> SplitDictionary:
    """Read every clip's hands. One that cannot be read is reported, and the rest are used."""
    sources = list(dict.fromkeys(entry.source for entry in entries))
    failures = store.fill(sources, front_end("hands"), RATE)
    read = {
        source: store.get(source, front_end("hands"), RATE).values
        for source in sources
        if source not in failures
    }
    hands = {source: values for source, values in read.items() if usable(values)}
    good = [entry for entry in entries if entry.source in hands]
    drawn = _draw_splits([entry for entry in good if entry.split is None], rng)
    splits = {
        split: Dictionary.build(
            (entry.gloss, hands[entry.source])
            for entry in good
            if (entry.split or drawn.get(entry.source, "train")) == split
        )
        for split in SPLITS
    }
    return SplitDictionary(splits, len(read) - len(hands), list(failures.values()))


def _entry(row: Row, has_splits: bool, spellings: Spellings) -> Entry:
    for name in _REQUIRED:
        if not row[name]:
            raise row.error(f"has no {name}")
    if not (split := split_named(row["split"] or "train")):
        raise row.error(f"split is {row['split']!r}; write train, dev or test")
    start, end, fps = row.seconds("start"), row.seconds("end"), row.rate("fps")
    if end is not None and end <= (start or 0):
        raise row.error(f"ends at {end} s, which is not after its start")
    media = spellings.on_disk(row.path.parent, row["media"].replace("\\", "/"))
    source = Source(media, start, end, fps=fps)
    return Entry(gloss_token(row["gloss"]), source, split if has_splits else None)


def _draw_splits(entries: Sequence[Entry], rng: np.random.Generator) -> dict[Source, str]:
    """Hold out a recording or two of each sign that has enough, but none that signs share."""
    uses = Counter(entry.source for entry in entries)
    by_gloss = defaultdict(list)
    for entry in entries:
        by_gloss[entry.gloss].append(entry.source)
    drawn: dict[Source, str] = {}
    for _, sources in sorted(by_gloss.items()):
        spare = max(0, len(sources) - _ENOUGH_CLIPS + 1)
        own = [sources[at] for at in rng.permutation(len(sources)) if uses[sources[at]] == 1]
        drawn.update(zip(own[:spare], ("dev", "test"), strict=False))
    return drawn
