from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.core.clip import Source
from signtext.features.front_ends import front_end
from signtext.features.hand_geometry import palm_centre, rightness
from signtext.features.hands import HAND_WIDTH, canonical, mirrored, prepare, visible

EXAMPLE = Path(__file__).parents[2] / "examples" / "synthetic-sentence.pose"


@pytest.fixture(scope="module")
def raw():
    return front_end("hands").read_whole(Source(EXAMPLE), 12.5).values


@given(
    width=st.floats(0.3, 3),
    height=st.floats(0.3, 3),
    shift=st.floats(-0.5, 0.5),
    mirror=st.sampled_from([1, -1]),
    seed=st.integers(0, 99),
)
@pytest.mark.slow
def test_rows_ignore_place_scale_aspect_mirroring_and_slot_order(
    raw, width, height, shift, mirror, seed
):
    moved = raw * np.float32([width * mirror, height, width]) + np.float32([shift, -shift, 0])
    swapped = np.random.default_rng(seed).random(len(raw)) < 0.5
    moved[swapped] = moved[swapped, ::-1]
    np.testing.assert_allclose(prepare(moved), prepare(raw), atol=5e-3)


def test_rows_do_depend_on_the_signing(raw):
    assert np.abs(prepare(raw[::-1]) - prepare(raw)).mean() > 0.1


def test_hands_keep_their_identity_when_they_cross(raw):
    # Its curled fingers must show which hand it is: a flat or closed one may not.
    hands = canonical(raw)[:, 0]
    hand = hands[np.nanargmax(rightness(hands))]
    hand = hand - np.append(palm_centre(hand), 0)
    sweep = np.linspace([-3, 0, 0], [2, 0, 0], 20)[:, None]
    right = np.stack([hand + sweep, np.full((20, 21, 3), np.nan)], 1)
    pair = np.fmax(right, mirrored(right) * 0.99 + [0, 1, 0]).astype(np.float32)
    pair[::3] = pair[::3, ::-1]
    steps = np.diff(palm_centre(canonical(pair * 0.08))[..., 0], axis=0)
    assert (steps[:, 0] > 0).all() and (steps[:, 1] < 0).all()


def test_a_missing_hand_is_zeros_and_a_brief_gap_is_bridged(raw):
    one = canonical(raw)
    one = one[visible(one)[:, 0]][:12]
    one[:, 1] = one[3] = one[6:10] = np.nan
    rows = prepare(one)
    assert not rows[:, HAND_WIDTH:].any()
    assert rows.any(1).tolist() == [True] * 6 + [False] * 4 + [True] * 2
    assert not prepare(np.full((3, 2, 21, 3), np.nan, np.float32)).any()
