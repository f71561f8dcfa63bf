import numpy as np
import pytest

from signtext.core.errors import InputError
from signtext.formats.arrays import open_dense, skim_dense


def skim(path):
    with skim_dense(path) as rows:
        return rows.shape


@pytest.mark.slow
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
@pytest.mark.parametrize("read", [open_dense, skim])
def test_other_arrays_are_refused_with_their_cause(tmp_path, array, message, read):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("kept", [0, 3, 20, 200, -1])
@pytest.mark.parametrize("read", [open_dense, skim])
def test_a_file_cut_short_is_refused(tmp_path, kept, read):
    path = tmp_path / "a.npy"
    np.save(path, np.ones((10, 10)))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="not a whole"):
        read(path)


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f8", "u1"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_skimming_gives_what_numpy_loads(tmp_path, dtype, order, version):
    saved = np.arange(63).reshape(9, 7).astype(dtype, order=order)
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, saved, version)
    with skim_dense(tmp_path / "a.npy") as rows:
        assert rows.shape == (9, 7)
        for wanted in ([0, 8, 3], [], slice(2, 5)):
            assert np.array_equal(rows[wanted], saved[wanted])
