"""The front ends by name. A new one is one module, and one line here or an entry point."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import Features, Floats, FrontEndSettings, Timebase
from signtext.system.plugins import Parts

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

FRONT_ENDS = Parts(
    "front end",
    "signtext.front_ends",
    {
        "hands": "signtext.features.hands:FRONT_END",
        "holistic": "signtext.features.holistic:FRONT_END",
        "dense": "signtext.features.dense:FRONT_END",
        # Apart from its weights, a backbone is the dense rows that it made.
        # `pictures.backbone_front_end` makes those from video.
        **dict.fromkeys(("cnn", "i3d", "swin"), "signtext.features.dense:FRONT_END"),
    },
)


@dataclass(frozen=True, slots=True)
class FrontEnd:
    name: str
    read: Callable[[Source, float], Iterator[Features]]
    """Raw rows at a rate, in consecutive chunks. This is the costly step, which the store keeps."""
    prepare: Callable[[Floats], Floats]
    """One sentence's raw rows -> rows x width, with no NaN."""
    rate: float
    """How often a second the media is looked at, unless a recipe says otherwise."""
    parts: int = 1
    """How many alike things, such as hands, stand side by side in a prepared row."""
    hands: Callable[[Floats], Floats] | None = None
    """Raw rows -> (rows, 2, 21, 3), by which pauses are found. Without it, input is read whole."""
    fingerprint: str = ""
    """A digest of the settings and weights that its rows depend on, if there are any."""
    stride: int = 1
    """Looks at the media for each row: rows come at the rate over this."""
    window: int = 1
    """Looks at the media that a row, or a learning backbone's row, is made from."""
    network_stride: int = 1
    """Where its rows are frames: how many of them the network's own backbone takes to a row."""
    stored: bool = True
    """Whether the store keeps its rows, or reads them again each time."""
    side_by_side: bool = True
    """Whether to read several sources at once. Not if one keeps every core busy."""

    @property
    def key(self) -> str:
        """Front ends with one key give the same rows, so the store files them under it."""
        return f"{self.name}-{self.fingerprint}" if self.fingerprint else self.name

    def timebase(self, rows: Features, rows_per_step: int) -> Timebase:
        """A window's row is timed by its first frame, but shows its middle."""
        delay = (self.window - 1) / 2 / (rows.rate * self.stride)
        step = rows_per_step * self.network_stride
        return Timebase(rows.start + delay, rows.end + delay, rows.rate, step)

    def read_whole(self, source: Source, rate: float) -> Features:
        chunks = list(self.read(source, rate))
        if not chunks:
            return Features(np.empty(0, np.float32), rate / self.stride, source.start or 0.0)
        values = np.concatenate([chunk.values for chunk in chunks])
        return Features(values, chunks[0].rate, chunks[0].start)


def front_end(kind: str) -> FrontEnd:
    return FRONT_ENDS[kind]


def front_end_for(reads: FrontEndSettings, backbone: "Backbone | None") -> FrontEnd:
    if backbone is None:
        return front_end(reads.kind)
    from signtext.features.backbones import backbone_front_end

    return backbone_front_end(backbone)
