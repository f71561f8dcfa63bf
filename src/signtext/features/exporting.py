"""One landmark file a video, in a form that `translate` takes back with the right timing."""

from pathlib import Path

import numpy as np

from signtext.core.clip import Source
from signtext.core.features import DEFAULT_FPS
from signtext.features.front_ends import front_end
from signtext.features.probing import picture_size
from signtext.formats.poses import write_holistic_pose
from signtext.runtime.atomic import atomic_path


def export_path(media: Path, kind: str, folder: Path | None) -> Path:
    """In `folder` or, without one, beside the media."""
    media = media.absolute()
    name = media.name if media.is_dir() else media.stem
    return (folder or media.parent) / (name + (".npy" if kind == "hands" else ".pose"))


def export(source: Source, kind: str, rate: float | None, path: Path) -> None:
    reader = front_end(kind)
    if kind == "hands":
        # A .npy cannot record its rate, so it is written at the one that readers assume.
        hands = reader.read_whole(source, rate or DEFAULT_FPS)
        with atomic_path(path) as partial:
            np.save(partial, hands.values)
    else:
        features = reader.read_whole(source, rate or reader.rate)
        write_holistic_pose(path, features, picture_size(source))
