"""Joining dictionary clips into one signed sentence, distorted as by another signer and camera.

A dictionary has only a few clips of each sign, so a model generalises mostly from this
augmentation.
"""

from collections.abc import Sequence

import numpy as np

from signtext.core.clip import Span
from signtext.core.features import Floats
from signtext.corpora.composing.dictionary import RATE, Dictionary, Sign
from signtext.features.hand_geometry import PARENTS, norm, palm_centre
from signtext.features.hands import mirrored

_IDENTITY = np.eye(3, dtype=np.float32)


# How often a rest is kept: around a sentence, as a recording starts, and between two signs.
_RESTS = (0.6, 0.12)
# The way up from rest shows how high a sign is made, which takes many examples to learn.
_RESTS_IN_TRAINING = (0.8, 0.25)
_OUTER_REST_FRAMES = 20
_INNER_REST_FRAMES = 6
_FEW_FRAMES = np.array([-2, 2])
_LOWERED = np.array([0, 2.5, 0], np.float32)
_PALM_IN_FRAME = 0.08


def join(
    dictionary: Dictionary,
    glosses: Sequence[str],
    rng: np.random.Generator,
    rate: float = RATE,
    distort: bool = False,
) -> tuple[Floats, list[Span]]:
    """Raw hands (rows, 2, 21, 3) at `rate`, and each sign's span in seconds.

    `distort` is for training: it also varies each clip as another signer and camera would.
    """
    outer, inner = _RESTS_IN_TRAINING if distort else _RESTS
    rests = (rng.random(len(glosses) + 1) < inner) * _INNER_REST_FRAMES
    rests[[0, -1]] = (rng.random() < outer) * _OUTER_REST_FRAMES
    tempo = rng.uniform(0.9, 1.3)
    pieces: list[Floats] = []
    spans = []
    for index, gloss in enumerate(glosses):
        clips = dictionary.clips_of[gloss]
        sign = clips[rng.integers(len(clips))]
        speed = tempo * np.exp(rng.normal(0, 0.2 if distort else 0.08)) * RATE / rate
        piece, first, last = _perform(sign, speed, rests[index], rests[index + 1], rng, distort)
        if pieces:
            pieces.append(_transition(pieces[-1][-1], piece[0], rate, rng))
        offset = sum(map(len, pieces))
        spans.append(((offset + first) / rate, (offset + last) / rate))
        pieces.append(piece)
    return np.concatenate(pieces) * _PALM_IN_FRAME + np.array([0.5, 0.5, 0], np.float32), spans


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


def _paths_from_wrist() -> Floats:
    """(21, 20): which bones lead to each point."""
    paths = np.zeros((21, 20), np.float32)
    for bone, parent in enumerate(PARENTS):
        paths[bone + 1] = paths[parent]
        paths[bone + 1, bone] = 1
    return paths


def _perform(
    sign: Sign,
    frames_per_row: float,
    rest_before: int,
    rest_after: int,
    rng: np.random.Generator,
    distort: bool,
) -> tuple[Floats, int, int]:
    """One clip at a tempo with up to so many frames of rest, and the rows of its stroke."""
    first, last = sign.stroke(rng.uniform(0.4, 0.8) if distort else 0.55)
    # Rows without a hand teach little, so training keeps only a few of them.
    earliest, latest = (sign.stroke(1.0) + _FEW_FRAMES) if distort else (0, len(sign.hands))
    start = max(0, earliest, first - rest_before)
    end = min(len(sign.hands), latest, last + rest_after)
    rows = max(2, round((end - start) / frames_per_row))
    progress = (np.arange(rows) + rng.random()) / rows
    if distort:
        # Signers dwell on different parts of a sign, and clips are cut tighter or looser.
        progress += rng.uniform(-0.2, 0.2) * np.sin(np.pi * progress)
        progress += rng.uniform(-0.05, 0.05) * np.sin(2 * np.pi * progress)
        head, tail = rng.uniform(-0.15, 0.15, 2).clip(0) * (not rest_before, not rest_after)
        progress = head + progress * (1 - head - tail)
    frames = np.minimum(start + progress * (end - start), end - 1).astype(int)
    hands = distorted(sign.hands[frames], sign.one_handed, rng) if distort else sign.hands[frames]
    first_row = min(int(np.searchsorted(frames, first)), rows - 1)
    return hands, first_row, max(int(np.searchsorted(frames, last)), first_row + 1)


def _transition(before: Floats, after: Floats, rate: float, rng: np.random.Generator) -> Floats:
    """Ease from one pose (2, 21, 3) to the next; a hand that comes or goes does so from below."""
    before, after = (
        np.where(np.isnan(before), after + _LOWERED, before),
        np.where(np.isnan(after), before + _LOWERED, after),
    )
    distance = np.nan_to_num(norm(palm_centre(after) - palm_centre(before))).max()
    rows = max(1, round((rng.uniform(0.06, 0.24) + 0.03 * min(distance, 4)) * rate))
    progress = np.arange(1, rows + 1, dtype=np.float32)[:, None, None, None] / (rows + 1)
    return np.asarray(before + (after - before) * progress**2 * (3 - 2 * progress), np.float32)


_PATHS = _paths_from_wrist()
