"""A corpus's clips as a model's inputs, the same for training and for scoring."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.core.features import Features, FrontEndSettings
from signtext.corpora.checking import Needs, Screened, usable_clips
from signtext.corpora.manifest import Corpus
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.translation.stage import Input

log = logging.getLogger(__name__)

_REASONS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class ClipReader:
    reads: FrontEndSettings | None
    """None for a network that reads glosses."""
    store: FeatureStore

    @property
    def wanted(self) -> Literal["media", "features", "glosses"]:
        if self.reads is None:
            return "glosses"
        return "features" if self.reads.kind == "dense" else "media"

    def source(self, clip: Clip) -> Source:
        source = clip.source(dense=self.wanted == "features")
        if source is None:
            raise InputError(clip.id, "is a composed training line, with no recording to score")
        return source

    def rows(self, clip: Clip, vary: Callable[[Features], Features] = lambda raw: raw) -> Features:
        assert self.reads is not None
        raw = vary(self.store.get(self.source(clip), self.reads.kind, self.reads.rate))
        return replace(raw, values=front_end(self.reads.kind).prepare(raw.values))

    def input(self, clip: Clip) -> Input:
        return (clip.glosses or ()) if self.reads is None else self.rows(clip).values

    def width(self, clip: Clip) -> int:
        if clip.dictionary is None:
            return self.rows(clip).values.shape[1]
        return front_end("hands").prepare(np.full((1, 2, 21, 3), np.nan, np.float32)).shape[1]


def screen(corpus: Corpus, split: str, needs: Needs, reader: ClipReader) -> Screened:
    """A split's usable clips, with their features extracted. The others are counted aloud."""
    checked = usable_clips(corpus, split, needs)
    left_out = dict(checked.left_out)
    if reader.reads is not None and reader.wanted == "media":
        sources = {clip.id: reader.source(clip) for clip in checked.clips if not clip.dictionary}
        failed = reader.store.fill(sources.values(), reader.reads.kind, reader.reads.rate)
        left_out |= {id: str(failed[source]) for id, source in sources.items() if source in failed}
    clips = [clip for clip in checked.clips if clip.id not in left_out]
    reasons = Counter(left_out.values()).most_common(_REASONS_SHOWN)
    if not clips:
        cause = f"{reasons[0][1]} with: {reasons[0][0]}" if reasons else "it is empty"
        raise InputError(corpus.folder, f"no usable {split} clip ({cause}); see `signtext check`")
    if left_out:
        log.warning(
            "warning: %d of %d %s clips are left out:",
            len(left_out),
            len(corpus.splits[split]),
            split,
        )
        for reason, count in reasons:
            first = next(id for id in left_out if left_out[id] == reason)
            log.warning("  %s%s: %s", first, f" and {count - 1} more" * (count > 1), reason)
    return Screened(clips, left_out)
