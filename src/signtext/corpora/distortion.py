"""Make one clip of a sign look like another signer before another camera.

A dictionary has only a few clips of each sign, so this is most of what a model generalises from.
"""

import numpy as np

from signtext.core.features import Floats
from signtext.features.hand_geometry import PARENTS, palm_centre
from signtext.features.hands import mirrored


def _paths_from_wrist() -> Floats:
    """(21, 20): which bones lead to each point."""
    paths = np.zeros((21, 20), np.float32)
    for bone, parent in enumerate(PARENTS):
        paths[bone + 1] = paths[parent]
        paths[bone + 1, bone] = 1
    return paths


_PATHS = _paths_from_wrist()
_IDENTITY = np.eye(3, dtype=np.float32)


def distorted(hands: Floats, one_handed: bool, rng: np.random.Generator) -> Floats:
    """A variation on canonical hands (rows, 2, 21, 3)."""

    def noise(spread: float, *shape: int) -> Floats:
        return spread * rng.standard_normal(shape, np.float32)

    # Other finger lengths and bends, and each wrist turned a little.
    bones = (hands[:, :, 1:] - hands[:, :, PARENTS]) * (1 + noise(0.07, 20, 1))
    turn = noise(0.2, 2, 3, 3)
    turn = turn - turn.transpose(0, 2, 1)
    points = _PATHS @ ((bones + noise(0.03, 2, 20, 3)) @ (_IDENTITY + turn + turn @ turn / 2))
    points += noise(0.012, *points.shape)

    # A larger or smaller movement, elsewhere in signing space.
    centres = palm_centre(hands)
    middle = np.nansum(centres, 0) / np.maximum((~np.isnan(centres)).sum(0), 1)
    centres = (
        middle + (centres - middle) * np.exp(noise(0.25, 2)) + noise(0.3, 2) + noise(0.13, 2, 2)
    )
    points[..., :2] += (centres - palm_centre(points))[:, :, None]

    # A tilted and stretched camera, and a detector that judges depth otherwise.
    camera = _IDENTITY.copy()
    camera[:2, :2] += noise(0.1, 2, 2)
    camera[2, 2] = np.exp(rng.normal(0, 0.25)) * (rng.random() > 0.02)
    points = points @ camera

    points[rng.random((len(points), 2)) < 0.25 * rng.random() ** 2] = np.nan
    if len(points) > 8 and rng.random() < 0.15:
        lost = rng.integers(len(points))
        points[lost : lost + 3] = np.nan
    if rng.random() < (0.5 if one_handed else 0.06):
        points[:, 1] = np.nan
    # The dominant hand of a short clip is sometimes misjudged.
    return mirrored(points) if rng.random() < 0.12 else points
