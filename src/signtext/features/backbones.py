"""The `cnn`, `i3d` and `swin` front ends: a frozen backbone's rows, or frames to train one on.

Torch is imported only once a backbone is given, so these can be looked up without it.
"""

import copy
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import DEFAULT_FPS, Features, Floats
from signtext.features import dense
from signtext.features.chunks import in_chunks, timed
from signtext.features.front_ends import FrontEnd
from signtext.formats.media import LiveSource, holds_pictures
from signtext.formats.video import read_pictures
from signtext.formats.video.live import live_pictures
from signtext.formats.video.pictures import Picture
from signtext.models.backbones.settings import BackboneSettings
from signtext.system.threads import read_ahead

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

MOST_FRAMES = 8192
"""In a clip whose frames are held at once: 1.2 GB at 224 pixels."""

_Fit = Callable[[Picture], Picture]


def frames_front_end(settings: BackboneSettings) -> FrontEnd:
    """Each row is a uint8 frame (size, size, 3), for a backbone that learns with its model."""
    fit = _fitter(settings)

    def read(source: Source, rate: float) -> Iterator[Features]:
        with closing(_frames(source, rate, fit)) as frames:
            chunks = in_chunks(_at_most(frames, source, rate), rate)
            yield from timed(map(np.stack, chunks), source, rate)

    # Frames would fill a disk, and decoding them again costs little beside the backbone.
    return FrontEnd(
        "frames",
        read,
        _unchanged,
        DEFAULT_FPS,
        window=settings.window,
        network_stride=settings.stride,
        stored=False,
    )


def backbone_front_end(backbone: "Backbone") -> FrontEnd:
    """Each row is a window's features, by the backbone as it is now. Make it once: it copies it."""
    settings, chunk_rows = backbone.settings, backbone.chunk_rows
    fit, rows = _fitter(settings), frozen(backbone)

    def read(source: Source, rate: float) -> Iterator[Features]:
        with closing(_frames(source, rate, fit)) as frames:
            runs = _runs(frames, settings, chunk_rows)
            chunks = (rows(np.stack(run)) for run in runs)
            yield from timed(chunks, source, rate / settings.stride)

    return FrontEnd(
        settings.kind,
        read,
        _unchanged,
        DEFAULT_FPS,
        fingerprint=backbone.digest(),
        stride=settings.stride,
        window=settings.window,
        side_by_side=False,
        takes_rows=True,
        with_backbone=backbone_front_end,
    )


# Without its weights, a backbone can read only the rows that `extract` made with it.
CNN, I3D, SWIN = (
    replace(dense.FRONT_END, name=name, reads_media=True, with_backbone=backbone_front_end)
    for name in ("cnn", "i3d", "swin")
)


def frozen(backbone: "Backbone") -> Callable[[NDArray[np.uint8]], Floats]:
    """Frames -> rows, by a copy of the backbone as it is now, in the quickest precision."""
    import torch
    from torch import nn

    from signtext.system.devices import gains_from_bfloat16

    backbone, short = copy.deepcopy(backbone), gains_from_bfloat16(backbone.device)
    backbone.trunk.freeze()
    for module in backbone.modules():
        # Autocast would convert these again for every chunk.
        if short and type(module) in (nn.Linear, nn.Conv2d, nn.Conv3d):
            module.bfloat16()

    def rows(frames: NDArray[np.uint8]) -> Floats:
        with torch.no_grad(), torch.autocast(backbone.device.type, torch.bfloat16, short):
            return backbone(torch.from_numpy(frames)).cpu().numpy()

    return rows


def _unchanged(rows: NDArray[Any]) -> NDArray[Any]:
    return rows


def _frames(source: Source, rate: float, fit: _Fit) -> Generator[Picture, None, None]:
    def decoded() -> Generator[Picture, None, None]:
        with closing(read_pictures(source, rate)) as pictures:
            yield from map(fit, pictures)

    if isinstance(source, LiveSource):
        yield from map(fit, live_pictures(source, rate))
    elif holds_pictures(source.path):
        yield from read_ahead(decoded())
    else:
        problem = "it holds landmarks or features, and a backbone reads pictures"
        raise InputError(source.path, f"{problem}; give the video instead")


def _at_most(frames: Iterable[Picture], source: Source, rate: float) -> Iterator[Picture]:
    for count, frame in enumerate(frames):
        if count == MOST_FRAMES:
            problem = f"longer than a sentence's limit of {MOST_FRAMES / rate:.0f} s"
            raise InputError(source.path, f"{problem}; cut it into sentences")
        yield frame


def _runs(
    frames: Iterable[Picture], settings: BackboneSettings, rows: int
) -> Iterator[list[Picture]]:
    """The frames of `rows` windows at a time. A damaged file gives its frames, then its error."""
    held: list[Picture] = []
    first, damage = 0, None
    try:
        for index, frame in enumerate(frames):
            if index >= first:
                held.append(frame)
            if len(held) == settings.frames_of(rows):
                yield held
                held, first = held[rows * settings.stride :], first + rows * settings.stride
    except InputError as error:
        damage = error
    if len(held) >= (settings.window if first else 1):
        yield held
    if damage:
        raise damage


def _fitter(settings: BackboneSettings) -> _Fit:
    """Makes a picture square in the way that the backbone's makers did."""
    if settings.from_timm:
        from signtext.models.backbones.cnn import timm_config

        config = timm_config(settings.name)
        scaled = int(settings.size / min(config.crop_pct, 1))
        return partial(_centre_square, scaled=scaled, size=settings.size)
    scaled = settings.size if settings.name == "alexnet" else round(settings.size * 256 / 224)
    return lambda picture: _centre(cv2.resize(picture, (scaled, scaled)), settings.size)


def _centre_square(picture: Picture, scaled: int, size: int) -> Picture:
    """The shorter side is scaled to `scaled`."""
    shorter = min(picture.shape[:2])
    # A sliver of a picture would otherwise be scaled up to an enormous length.
    picture = _centre(picture, 2 * shorter)
    height, width = (side * scaled // shorter for side in picture.shape[:2])
    method = cv2.INTER_AREA if shorter > scaled else cv2.INTER_CUBIC
    return _centre(cv2.resize(picture, (width, height), interpolation=method), size)


def _centre(picture: NDArray[Any], size: int) -> Picture:
    top, left = (max(0, round((side - size) / 2)) for side in picture.shape[:2])
    return picture[top : top + size, left : left + size]
