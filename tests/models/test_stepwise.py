import pytest
import torch
from torch import nn

from signtext.models.cpu_kernels import Stepwise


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
