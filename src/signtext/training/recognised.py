"""Clips with a recogniser's glosses, from which a translator learns to live with its errors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from signtext.core.clip import Clip
from signtext.corpora.dataset import ClipReader
from signtext.system.workers import progress_bar
from signtext.training.augmentation import Performer
from signtext.training.recipe import TrainingSettings
from signtext.translation.model import Stage

_AT_ONCE = 32


def as_recognised(
    clips: Sequence[Clip], recogniser: Stage, reader: ClipReader, seed: int
) -> list[Clip]:
    """A composed line has no recording, so it is performed once."""
    performer = Performer(clips, reader, recogniser.vocabulary, TrainingSettings())
    rng, recognised = np.random.default_rng(seed), []
    with progress_bar() as bar:
        for first in bar.track(range(0, len(clips), _AT_ONCE), description="Recognising"):
            some = clips[first : first + _AT_ONCE]
            readings = recogniser.run([performer.perform(clip, rng).rows for clip in some])
            pairs = zip(some, readings, strict=True)
            recognised += [replace(clip, glosses=reading.glosses) for clip, reading in pairs]
    return recognised
