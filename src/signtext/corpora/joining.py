"""Join dictionary clips into one signed sentence."""

from collections.abc import Sequence

import numpy as np

from signtext.core.clip import Span
from signtext.core.features import Floats
from signtext.corpora.dictionary import RATE, Dictionary, Sign
from signtext.corpora.distortion import distorted
from signtext.features.hand_geometry import norm, palm_centre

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
