import pytest

from signtext import SigntextError
from signtext.system.devices import choose_device


@pytest.mark.parametrize("name", ["cpu:x", "cuda:99", "cuda:", "gpu", ""])
def test_a_device_that_is_not_here_is_refused_by_name(name):
    with pytest.raises(SigntextError, match="device here"):
        choose_device(name)
