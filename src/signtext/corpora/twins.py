"""Finding the glosses of a dictionary that name one sign, such as COUCH and SOFA."""

import numpy as np

from signtext.core.features import Floats
from signtext.corpora.dictionary import Dictionary, Sign
from signtext.features.hands import visible

_POSES = 8
# In palms. Copies of one recording lie within 0.05 of each other, other takes seldom within 0.15.
_SAME_RECORDING = 0.1
_ROWS_AT_ONCE = 1024


def find_twins(dictionary: Dictionary) -> tuple[tuple[str, str], ...]:
    """The pairs of glosses under which the same recording is filed."""
    signs = dictionary.signs
    outlines = np.stack([_outline(sign) for sign in signs])
    squares = (outlines**2).sum(1)
    limit = _SAME_RECORDING**2 * outlines.shape[1]
    pairs = set()
    for first in range(0, len(signs), _ROWS_AT_ONCE):
        block = slice(first, first + _ROWS_AT_ONCE)
        apart = squares[block, None] + squares - 2 * outlines[block] @ outlines.T
        close = zip(*np.nonzero(apart < limit), strict=True)
        pairs |= {(signs[first + one].gloss, signs[other].gloss) for one, other in close}
    return tuple(sorted((one, other) for one, other in pairs if one < other))


def _outline(sign: Sign) -> Floats:
    """The dominant hand at evenly spaced moments of the stroke; NaN if it is never seen there."""
    stroke = sign.hands[slice(*sign.stroke(0.55))]
    seen = visible(stroke)[:, 0]
    hand = stroke[seen, 0] if seen.any() else stroke[:, 0]
    return hand[np.linspace(0, len(hand) - 1, _POSES).astype(int), :, :2].ravel()
