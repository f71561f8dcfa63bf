from pathlib import Path

import numpy as np
import pytest

from signtext.core.clip import Source
from signtext.core.features import Features
from signtext.features.front_ends import front_end
from signtext.translation.segmentation import LONGEST_SECONDS, split_at_pauses

RATE = 12.5
EXAMPLE = Path(__file__).parents[2] / "examples" / "synthetic-sentence.pose"


@pytest.fixture(scope="module")
def signing():
    return front_end("hands").read_whole(Source(EXAMPLE), RATE).values


def spans(values, chunk=7):
    chunks = (Features(values[i : i + chunk], RATE, i / RATE) for i in range(0, len(values), chunk))
    found = split_at_pauses(chunks, lambda raw: raw, RATE)
    return [(round(part.start * RATE), round(part.end * RATE)) for part in found]


def nobody(rows):
    return np.full((rows, 2, 21, 3), np.nan, np.float32)


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_pauses_part_sentences_and_a_brief_loss_does_not(signing, chunk):
    n = len(signing)
    values = np.concatenate([nobody(30), signing, nobody(12), signing, nobody(3), signing])
    assert spans(values, chunk) == [(30, 30 + n), (42 + n, 45 + 3 * n)]


def test_nobody_and_a_jittering_still_hand_are_not_signing(signing):
    still = signing[[len(signing) // 2] * 100]
    jitter = np.random.default_rng(0).normal(0, 0.002, still.shape).astype(np.float32)
    assert spans(nobody(100)) == spans(still + jitter) == []


def test_signing_without_a_pause_is_cut_at_its_quietest_moment(signing):
    values = np.concatenate([signing] * 12)
    values[180:188] = values[180]
    found = spans(values)
    assert 182 <= found[0][1] <= 188
    assert found[-1][1] == len(values)
    assert all(end - start <= LONGEST_SECONDS * RATE for start, end in found)
