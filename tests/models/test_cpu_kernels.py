import platform

import pytest
import torch
from torch import nn
from torch.nn import functional

from signtext.models import cpu_kernels
from signtext.models.cpu_kernels import Stepwise, foreach, linear


@pytest.fixture(params=[None, "_ONEDNN_PRODUCT", "_ONEDNN_WEIGHT_GRADIENT", "_ONEDNN_PACK"])
def through_onednn(monkeypatch, request):
    """On any processor that can, though only some gain by it; and with a private call gone."""
    if platform.machine() not in ("x86_64", "AMD64") or not torch.backends.mkldnn.is_available():
        pytest.skip("torch's own layer is used here")
    monkeypatch.setattr(cpu_kernels, "_ONEDNN_IS_FASTER", True)
    if request.param:
        monkeypatch.setattr(cpu_kernels, request.param, None)


@pytest.mark.usefixtures("through_onednn")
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


@pytest.mark.usefixtures("through_onednn")
def test_a_large_layer_that_is_used_for_ever_fewer_rows_has_torchs_values_and_gradients():
    torch.manual_seed(0)
    layer, first = nn.Linear(768, 768), torch.randn(16, 768, requires_grad=True)

    def unrolled(applied):
        steps = [first]
        for rows in (16, 9, 4, 1):
            steps.append(applied(steps[-1][:rows], layer.weight, layer.bias).tanh())
        total = sum(step.square().sum() for step in steps[1:])
        return steps, torch.autograd.grad(total, [first, *layer.parameters()])

    ours, plain = unrolled(Stepwise().linear), unrolled(functional.linear)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", ["lerp", "lerp_", "mul_", "add_"])
def test_without_its_private_kernel_foreach_gives_the_same_values(monkeypatch, method):
    def applied():
        torch.manual_seed(0)
        tensors, others = ([torch.randn(shape) for shape in (3, (2, 4))] for _ in range(2))
        arguments = {"mul_": [0.5], "add_": [tuple(others)]}.get(method, [others, 0.25])
        made = foreach(method, tensors, *arguments, **{"alpha": -2} if method == "add_" else {})
        return tensors if method.endswith("_") else [*made, *tensors]

    fused = applied()
    monkeypatch.delattr(torch, f"_foreach_{method}")
    torch.testing.assert_close(applied(), fused)


@pytest.mark.parametrize("kind", [nn.GRUCell, nn.LSTMCell])
@pytest.mark.parametrize(("rows", "width"), [(3, 5), (24, 128)])
def test_unrolled_cells_have_the_states_and_gradients_of_torchs(kind, rows, width):
    torch.manual_seed(0)
    cell, inputs = kind(width + 1, width), torch.randn(6, rows, width + 1, requires_grad=True)
    first = [torch.randn(rows, width, requires_grad=True) for _ in range(1 + (kind is nn.LSTMCell))]
    stepwise, ours, theirs = Stepwise(), [first], [first]
    for x in inputs:
        ours.append(stepwise.cell(cell, x, ours[-1]))
        after = cell(x, theirs[-1][0] if kind is nn.GRUCell else tuple(theirs[-1]))
        theirs.append([after] if kind is nn.GRUCell else list(after))
    torch.testing.assert_close(ours, theirs)
    # The last step's output is not used, as happens with padding.
    losses = [sum(state[0].square().sum() for state in run[:-1]) for run in (ours, theirs)]
    gradients = [torch.autograd.grad(loss, [inputs, *first, *cell.parameters()]) for loss in losses]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
