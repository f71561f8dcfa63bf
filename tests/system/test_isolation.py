import os

import pytest

from signtext.core.errors import InputError
from signtext.formats.arrays import open_array
from signtext.system.isolation import isolated


@pytest.mark.slow
def test_a_crash_ends_one_call_and_a_refusal_none(tmp_path):
    first = isolated(os.getpid)
    with pytest.raises(InputError, match=r"missing\.npy"):
        isolated(open_array, tmp_path / "missing.npy")
    assert isolated(os.getpid) == first != os.getpid()
    with pytest.raises(ChildProcessError):
        isolated(os._exit, 1)
    assert isolated(os.getpid) not in (first, os.getpid())
