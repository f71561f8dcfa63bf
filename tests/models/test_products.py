import platform

import pytest
import torch
from torch.nn import functional

from signtext.models import cpu_kernels
from signtext.models.cpu_kernels import linear


@pytest.fixture(autouse=True)
def through_onednn(monkeypatch):
    """On any processor that can, though only some gain by it."""
    if platform.machine() not in ("x86_64", "AMD64") or not torch.backends.mkldnn.is_available():
        pytest.skip("torch's own layer is used here")
    monkeypatch.setattr(cpu_kernels, "_ONEDNN_IS_WIDE", True)


@pytest.mark.parametrize("shape", [(3, 96), (200, 96), (7, 31, 96)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_a_linear_layer_has_torchs_values_and_gradients_however_its_input_lies(shape, has_bias):
    torch.manual_seed(0)
    wide = torch.randn(*shape[:-1], 2 * shape[-1], requires_grad=True)
    given = [wide, torch.randn(130, 96, requires_grad=True)]
    given += [torch.randn(130, requires_grad=True)] * has_bias
    outer = torch.randn(130, *shape[-2::-1]).permute(*reversed(range(len(shape))))
    for x in (wide[..., ::2], wide[..., :96], wide[..., :96].contiguous()):
        ours, plain = linear(x, *given[1:]), functional.linear(x, *given[1:])
        with torch.no_grad():
            torch.testing.assert_close(linear(x, *given[1:]), plain, atol=1e-4, rtol=1e-4)
        found = [torch.autograd.grad(y, given, outer, retain_graph=True) for y in (ours, plain)]
        torch.testing.assert_close((ours, found[0]), (plain, found[1]), atol=1e-3, rtol=1e-4)
