import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from signtext.models.batching import group_by_length, group_by_shape, padded_length
from signtext.models.layers import Dropout


@given(st.lists(st.integers(1, 3000)), st.integers(1, 4096))
def test_every_item_is_in_one_batch_within_the_budget(lengths, budget):
    batches = group_by_length(lengths, budget)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        assert (
            len(batch) == 1 or len(batch) * padded_length(max(lengths[i] for i in batch)) <= budget
        )


@given(st.lists(st.integers(1, 300)), st.integers(1, 4096), st.integers(1, 9))
def test_grouped_by_shape_each_item_is_padded_as_it_is_alone(lengths, budget, most):
    batches = group_by_shape(lengths, budget, most)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for batch in batches:
        [padded] = {padded_length(lengths[index]) for index in batch}
        assert len(batch) == 1 or (len(batch) <= most and len(batch) * padded <= budget)


def test_a_thousand_lengths_take_few_shapes_with_little_padding():
    padded = {length: padded_length(length) for length in range(4, 1025)}
    assert len(set(padded.values())) == 33
    assert all(length <= padded[length] <= 1.25 * length for length in padded)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_drops_its_share_evenly_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = Dropout(share)(torch.ones(20_001, 8))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([share] * 8, abs=0.015)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
