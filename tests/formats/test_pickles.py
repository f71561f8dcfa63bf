import gzip
import pickle

import numpy as np
import pytest
import torch

from signtext.core.errors import InputError
from signtext.formats.pickles import read_pickle


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_arrays_and_tensors_equal_what_was_pickled(tmp_path, protocol):
    grid = np.arange(24.0).reshape(4, 6)
    tensor = torch.tensor(grid, dtype=torch.float32)
    values = [
        grid,
        grid.T,
        grid.astype(">f4"),
        np.empty((0, 3)),
        tensor,
        tensor.T[1::2, 1:],
        tensor.half(),
        tensor.long(),
        torch.empty(0),
    ]
    (tmp_path / "p").write_bytes(gzip.compress(pickle.dumps([np.int64(3), *values], protocol)))
    number, *read = read_pickle(tmp_path / "p")
    assert number == 3
    for found, value in zip(read, values, strict=True):
        np.testing.assert_array_equal(found.values, np.asarray(value), strict=True)


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("inside_a_tensor", [False, True])
def test_nothing_that_a_pickle_names_is_run(tmp_path, inside_a_tensor):
    marker = tmp_path / "ran"
    content = pickle.dumps(Call(open, str(marker), "w"))
    if inside_a_tensor:
        content = pickle.dumps(Call(torch.storage._load_from_bytes, content))
    (tmp_path / "p").write_bytes(content)
    with pytest.raises(InputError, match=r"would run _?io\.open"):
        read_pickle(tmp_path / "p")
    assert not marker.exists()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"name,text\n",
        gzip.compress(pickle.dumps(list(range(999))))[:200],
        pickle.dumps(np.array([{}])),
    ],
    ids=["empty", "text", "cut short", "objects"],
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "p").write_bytes(content)
    with pytest.raises(InputError, match="not a whole pickle of plain data"):
        read_pickle(tmp_path / "p")
