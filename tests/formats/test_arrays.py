import numpy as np
import pytest

from signtext.core.errors import InputError
from signtext.formats.arrays import open_dense


def test_real_features_are_mapped_and_unpooled_ones_refused(data):
    features = open_dense(data / "formats/i3d/01April_2010_Thursday_heute-6698.npy")
    assert isinstance(features, np.memmap) and features.shape == (119, 1024)
    with pytest.raises(InputError, match=r"65 x 1024 x 8, an extra axis.*unpooled.*mean\(axis=2\)"):
        open_dense(data / "formats/i3d/CzkLI34HFIg_20-5-rgb_front.npy")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((1, 5, 8)), "squeeze"),
        (np.zeros(8), "not rows x width"),
        (np.zeros((4, 2, 21, 3)), "hands landmarks"),
        (np.array([[{}]]), "Python objects"),
        (np.array([["a"]]), "not real numbers"),
    ],
)
def test_other_arrays_are_refused_with_their_cause(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        open_dense(tmp_path / "a.npy")


@pytest.mark.parametrize("kept", [0, 3, 20, 200])
def test_a_file_cut_short_is_refused(tmp_path, kept):
    path = tmp_path / "a.npy"
    np.save(path, np.ones((10, 10)))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="not a whole"):
        open_dense(path)
