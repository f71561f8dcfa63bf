import pytest
from hypothesis import given
from hypothesis import strategies as st

from signtext.core.clip import Clip
from signtext.corpora.reading import Entry
from signtext.corpora.splits import completed_splits


def entries(pairs, split=None):
    return [
        Entry(Clip(f"{split}{at}", text=f"r{recording}", signer=signer), split, f"r{recording}")
        for at, (recording, signer) in enumerate(pairs)
    ]


def apart(splits, field):
    sides = [{getattr(clip, field) for clip in clips} - {None} for clips in splits.values()]
    return sum(map(len, sides)) == len(set().union(*sides))


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from([None, *"abcdefgh"])), min_size=1),
    st.integers(0, 9),
)
def test_nothing_is_lost_or_leaked_and_the_order_of_rows_is_no_matter(pairs, seed):
    notes = []
    splits = completed_splits(entries(pairs), seed, notes)
    assert sum(map(len, splits.values())) == len(pairs) and apart(splits, "text")
    assert apart(splits, "signer") or "signers are on several sides" in notes[0]
    assert splits["train"] and sum(map(bool, splits.values())) == min(3, len(dict(pairs)))
    assert completed_splits(entries(pairs)[::-1], seed, []) == {
        split: clips[::-1] for split, clips in splits.items()
    }


def test_a_tenth_is_held_out_by_signer_and_the_seed_chooses_it():
    rows = entries((at, f"s{at % 20}") for at in range(200))
    splits = completed_splits(rows, 0, [])
    assert [len(clips) for clips in splits.values()] == [160, 20, 20] and apart(splits, "signer")
    assert splits != completed_splits(rows, 1, [])


def test_dev_is_carved_from_train_and_is_like_the_given_test():
    train, test = (
        entries(((at, "abc"[at % 3]) for at in range(100)), "train"),
        entries([(999, "a")], "test"),
    )
    splits = completed_splits(train + test, 0, [])
    assert [len(clips) for clips in splits.values()] == [90, 10, 1]


def sides(splits):
    return {clip.id: split for split, clips in splits.items() for clip in clips}


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from([None, *"abcdefgh"])), min_size=1),
    st.integers(1, 30),
)
def test_further_clips_move_no_earlier_one(pairs, count):
    before = sides(completed_splits(entries(pairs[:count]), 0, []))
    notes = []
    splits = completed_splits(entries(pairs), 0, notes, before)
    assert before.items() <= sides(splits).items() and apart(splits, "text")
    assert apart(splits, "signer") or "on several sides" in notes[0] or not splits["dev"]
    assert completed_splits(entries(pairs), 0, [], sides(splits)) == splits


def test_dev_and_test_grow_with_the_corpus():
    rows, before = entries((at, None) for at in range(200)), {}
    for count in (1, 2, 3, 50, 200):
        splits = completed_splits(rows[:count], 0, [], before)
        before = sides(splits)
        assert sum(map(bool, splits.values())) == min(count, 3)
    assert [len(clips) for clips in splits.values()] == [160, 20, 20]
