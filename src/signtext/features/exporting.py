"""One file a video, in a form that `translate` takes back with the right timing."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import DEFAULT_FPS, Features
from signtext.features.front_ends import FrontEnd
from signtext.features.probing import picture_size
from signtext.formats.poses import write_holistic_pose
from signtext.runtime.atomic import atomic_path


def export_path(media: Path, reader: FrontEnd, folder: Path | None) -> Path:
    """In `folder` or, without one, beside the media."""
    media = media.absolute()
    name = media.name if media.is_dir() else media.stem
    return (folder or media.parent) / (name + (".pose" if reader.name == "holistic" else ".npy"))


def export(source: Source, reader: FrontEnd, rate: float | None, path: Path) -> None:
    if reader.name == "holistic":
        features = reader.read_whole(source, rate or reader.rate)
        write_holistic_pose(path, features, picture_size(source))
    else:
        # A .npy cannot record its rate, so it is read at the one that readers assume.
        _write_array(path, reader.read(source, rate or DEFAULT_FPS))


def _write_array(path: Path, chunks: Iterable[Features]) -> None:
    """Chunk by chunk: numpy leaves room in a header for the first axis to grow."""
    rows = 0
    with atomic_path(path) as partial, partial.open("wb") as file:
        for chunk in chunks:
            rows += len(chunk.values)
            shape = (rows, *chunk.values.shape[1:])
            file.seek(0)
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            file.write(chunk.values.astype("<f4").tobytes())
        if not rows:
            np.save(file, np.empty(0, np.float32))
