from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signtext.core.clip import Clip
from signtext.corpora.checks.extents import stride_warnings
from signtext.corpora.readers import CENTRED
from signtext.formats.tables import read_table

STRIDES = st.sampled_from([1, 2, 3, 4, 8, 16])


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")

    def clip(name, frames, stride, end, layout, padded=False):
        rows = len(range(0, frames if padded else frames - 15, stride))
        np.save(folder / f"{name}.npy", np.zeros((rows, 1), np.uint8))
        return Clip(name, start=0.0, end=end, features=folder / f"{name}.npy", layout=layout)

    return clip


@pytest.mark.slow
@settings(max_examples=200)
@given(STRIDES, STRIDES, st.sampled_from([24, 25, 60]), st.integers(60, 600), st.data())
def test_only_a_wrong_stride_warns_and_the_right_one_is_named(
    extracted, true, stated, fps, seconds, data
):
    has_video, padded = data.draw(st.booleans()), data.draw(st.booleans())
    layout = replace(CENTRED.layout(fps, 16, stated), seconds=seconds if has_video else None)
    end = seconds * data.draw(st.floats(0.1 if has_video else 0.97, 1))
    warnings = stride_warnings([extracted("a", seconds * fps, true, end, layout, padded)])
    assert [f"Stride {true} would fit" in each for each in warnings] == [True] * (true != stated)


def test_a_few_videos_at_another_frame_rate_are_told_from_a_wrong_stride(extracted):
    layout = CENTRED.layout(24, 16, 1)
    rates = {"a": 24, "b": 24, "fast": 60}
    [warning] = stride_warnings(
        extracted(name, 100 * fps, 1, 99.5, layout) for name, fps in rates.items()
    )
    assert "whose length does not fit stride 1: 1 (fast.npy)" in warning
    assert "about 60 frames a second" in warning and "The other 2 fit" in warning


@pytest.mark.slow
def test_the_real_timestamps_alone_reveal_the_stride(data, extracted):
    columns = ("VIDEO_NAME", "END_REALIGNED")
    ends = {}
    for row in read_table(data / "how2sign/how2sign_realigned_test.csv", columns):
        ends[row[columns[0]]] = max(ends.get(row[columns[0]], 0), row.seconds(columns[1]))
    tails = np.random.default_rng(0).uniform(0, 3, len(ends))

    def warnings(stated):
        layout = CENTRED.layout(24, 16, stated)
        return stride_warnings(
            extracted(name, int(24 * (end + tail)), 2, end, layout)
            for (name, end), tail in zip(ends.items(), tails, strict=True)
        )

    assert warnings(2) == []
    assert all("Stride 2 would fit" in warnings(stated)[0] for stated in (1, 3, 4))
