"""A corpus's clips as a model's inputs, the same for training and for scoring."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.core.features import MOST_ROWS, Features, FrontEndSettings, Input
from signtext.corpora.checks.screening import Needs, Screened, usable_clips
from signtext.corpora.manifest import Corpus
from signtext.features.front_ends import FrontEnd, front_end, front_end_for
from signtext.features.store import FeatureStore
from signtext.models.backbones.settings import BackboneSettings

log = logging.getLogger(__name__)

_REASONS_SHOWN = 5


if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

_CLIPS_AT_ONCE = 512
_BYTES_AT_ONCE = 1 << 28


@dataclass(frozen=True)
class ClipReader:
    reads: FrontEndSettings | None
    """None for a network that reads glosses."""
    store: FeatureStore
    backbone: "Backbone | None" = None
    frames: BackboneSettings | None = None
    """Set while the backbone learns: a clip's rows are then its frames."""

    @cached_property
    def front_end(self) -> FrontEnd:
        assert self.reads is not None
        if self.frames is None:
            return front_end_for(self.reads, self.backbone)
        from signtext.features.backbones import frames_front_end

        return frames_front_end(self.frames)

    @property
    def wanted(self) -> Literal["media", "features", "glosses"]:
        if self.reads is None:
            return "glosses"
        return "features" if self.reads.kind == "dense" else "media"

    def source(self, clip: Clip) -> Source:
        source = clip.source(dense=self.wanted == "features")
        assert source is not None
        return source

    def rows(self, clip: Clip, vary: Callable[[Features], Features] = lambda raw: raw) -> Features:
        assert self.reads is not None
        raw = vary(self.store.get(self.source(clip), self.front_end, self.reads.rate))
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

    def width(self, clip: Clip) -> int:
        if self.backbone:
            return self.backbone.width
        if clip.dictionary is None:
            return self.rows(clip).values.shape[1]
        return front_end("hands").prepare(np.full((1, 2, 21, 3), np.nan, np.float32)).shape[1]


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
    missing = "no hands were seen" if front.name == "hands" else "nobody was found"
    return None if np.isfinite(raw.values).any() else f"{missing} in any frame"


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
