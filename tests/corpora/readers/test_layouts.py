from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signtext.core.clip import Source
from signtext.corpora.readers import CENTRED, LAYOUTS
from signtext.features.dense import rows_of
from signtext.features.front_ends import front_end
from signtext.formats.tables import read_table

pytestmark = pytest.mark.slow

RATES = st.sampled_from([*map(Fraction, (24, 25, 30, 50, 60, 12.5)), Fraction(30000, 1001)])
TIMES = st.integers(0, 12_000).map(lambda milliseconds: Fraction(milliseconds, 1000))
SPANS = st.tuples(TIMES, TIMES).map(sorted)
# The first row and the one after the last, as each release's loader has them.
PUBLISHED = {
    "tarres2023": lambda a, b, fps: (max(0, int(a * fps) - 8), max(0, int(b * fps) - 8) + 1),
    "transpeller": lambda a, b, _: (int(25 * a / 4), int(25 * b / 4)),
    "cslr2": lambda a, b, _: tuple(max(0, (int(25 * t) - 7) // 2) for t in (a, b)),
}


def ours(name, start, end, fps):
    rule = LAYOUTS[name]
    rows = rows_of(rule.layout(rule.fps or float(fps)), float(start), float(end))
    return rows.start, rows.stop


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "a.npy"
    np.save(path, np.arange(800.0)[:, None])
    return path


@settings(max_examples=300)
@given(SPANS, RATES, st.integers(1, 32), st.integers(1, 20))
def test_a_span_gets_the_windows_that_brute_force_finds(numbered, span, fps, window, stride):
    frames = range(800)
    windows = [frames[first : first + window] for first in frames[: 801 - window : stride]]
    middles = [each[(len(each) - 1) // 2] / fps for each in windows]
    # A row stands for the time from its middle frame to the next row's.
    first, last = (
        max((row for row, middle in enumerate(middles) if middle <= time), default=0)
        for time in span
    )
    source = Source(numbered, *map(float, span), layout=CENTRED.layout(float(fps), window, stride))
    [read] = front_end("dense").read(source, 1)
    assert read.values[:, 0].tolist() == list(range(first, last))
    assert (read.start, read.end) == pytest.approx((middles[first], middles[last]))
    assert isinstance(read.values, np.memmap) or first == last


@pytest.mark.parametrize("name", PUBLISHED)
@settings(max_examples=200)
@given(SPANS, RATES)
def test_named_layouts_follow_the_published_formulas(name, span, fps):
    assert ours(name, *span, fps) == PUBLISHED[name](*span, fps)


@pytest.mark.parametrize(
    ("name", "rounded"), [("tarres2023", 0), ("transpeller", 9), ("cslr2", 29)]
)
def test_on_real_times_only_the_loaders_rounding_differs(data, name, rounded):
    columns = ("START_REALIGNED", "END_REALIGNED")
    differing = 0
    for row in read_table(data / "how2sign/how2sign_realigned_test.csv", columns):
        span = [Fraction(row[column]) for column in columns]
        cut = ours(name, *span, 24)
        assert cut == PUBLISHED[name](*span, 24)
        in_floats = PUBLISHED[name](*map(float, span), 24)
        assert {a - b for a, b in zip(cut, in_floats, strict=True)} <= {0, 1}
        differing += cut != in_floats
    assert differing == rounded
