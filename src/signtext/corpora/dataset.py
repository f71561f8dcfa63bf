"""A corpus's clips as a model's inputs, the same for training and for scoring."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.core.features import MOST_ROWS, Features, FrontEndSettings, Input
from signtext.corpora.checks.screening import Needs, Screened, usable_clips
from signtext.corpora.manifest import Corpus
from signtext.features.front_ends import FrontEnd, front_end
from signtext.features.store import FeatureStore

log = logging.getLogger(__name__)

_REASONS_SHOWN = 5
_CLIPS_AT_ONCE = 512
_BYTES_AT_ONCE = 1 << 28


@dataclass(frozen=True)
class ClipReader:
    reads: FrontEndSettings | None
    """None for a network that reads glosses."""
    store: FeatureStore
    front: FrontEnd | None = None
    """By default, the front end that `reads` names."""

    @cached_property
    def front_end(self) -> FrontEnd:
        assert self.reads is not None
        return self.front or front_end(self.reads.kind)

    @property
    def wanted(self) -> Literal["media", "features", "glosses"]:
        if self.reads is None:
            return "glosses"
        return "media" if self.front_end.reads_media else "features"

    def source(self, clip: Clip) -> Source:
        source = clip.source(dense=self.wanted == "features")
        assert source is not None
        return source

    def raw(self, clip: Clip) -> Features:
        assert self.reads is not None
        return self.store.get(self.source(clip), self.front_end, self.reads.rate)

    def rows(self, clip: Clip) -> Features:
        """Prepared, as a network reads them."""
        raw = self.raw(clip)
        return replace(raw, values=self.front_end.prepare(raw.values))

    def input(self, clip: Clip) -> Input:
        return (clip.glosses or ()) if self.reads is None else self.rows(clip).values

    def inputs(self, clips: Iterable[Clip]) -> Iterator[list[Input]]:
        """In order, as many at a time as are worth holding."""
        held: list[Input] = []
        size = 0
        for item in map(self.input, clips):
            held.append(item)
            size += getattr(item, "nbytes", 0)
            if len(held) == _CLIPS_AT_ONCE or size > _BYTES_AT_ONCE:
                yield held
                held, size = [], 0
        if held:
            yield held


def screen(corpus: Corpus, split: str, needs: Needs, reader: ClipReader) -> Screened:
    """A split's usable clips, with their features extracted."""
    checked = usable_clips(corpus, split, needs)
    left_out = dict(checked.left_out)
    if reader.reads is not None and reader.wanted == "media":
        front, rate = reader.front_end, reader.reads.rate
        sources = {clip.id: reader.source(clip) for clip in checked.clips if not clip.dictionary}
        failed = reader.store.fill(sources.values(), front, rate)
        for id, source in sources.items():
            problem: object = failed.get(source)
            if not problem and front.stored:
                problem = _unusable(reader.store.get(source, front, rate), front)
            if problem:
                left_out[id] = str(problem)
    return Screened([clip for clip in checked.clips if clip.id not in left_out], left_out)


def _unusable(raw: Features, front: FrontEnd) -> str | None:
    if len(raw.values) > MOST_ROWS:
        return f"longer than a sentence's limit of {MOST_ROWS / raw.rate:.0f} s; give it spans"
    return None if np.isfinite(raw.values).any() else f"{front.nothing_seen} in any frame"


def reported(screened: Screened, corpus: Corpus, split: str, required: bool = True) -> Screened:
    """Say how many clips are left out and why, and refuse a `required` split with none left."""
    left_out = screened.left_out
    reasons = Counter(left_out.values()).most_common(_REASONS_SHOWN)
    if required and not screened.clips:
        cause = f"{reasons[0][1]} with: {reasons[0][0]}" if reasons else "it is empty"
        raise InputError(corpus.folder, f"no usable {split} clip ({cause})")
    if left_out:
        total = len(corpus.splits[split])
        log.warning("warning: %d of %d %s clips are left out:", len(left_out), total, split)
        for reason, count in reasons:
            first = next(id for id in left_out if left_out[id] == reason)
            log.warning("  %s%s: %s", first, f" and {count - 1} more" * (count > 1), reason)
    return screened
