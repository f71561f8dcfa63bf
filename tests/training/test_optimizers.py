import pytest
import torch

from signtext.training.optimizers import Muon

SHAPES = [(8, 24), (24, 8), (8, 24), (12, 12)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.slow
def test_it_moves_weights_as_torchs_does_and_keeps_the_same_state(dtype):
    torch.manual_seed(0)
    first = [torch.randn(shape) for shape in SHAPES]
    ours, theirs = ([weight.clone() for weight in first] for _ in range(2))
    optimizers = [
        Muon(ours, 0.3, dtype),
        torch.optim.Muon(theirs, lr=0.1, weight_decay=0.3, adjust_lr_fn="match_rms_adamw"),
    ]
    optimizers[0].param_groups[0]["lr"] = 0.1
    for _ in range(4):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn_like(one)
        for optimizer in optimizers:
            optimizer.step()
    for start, one, other in zip(first, ours, theirs, strict=True):
        assert (one - other).norm() < 0.03 * (other - start).norm()
    torch.testing.assert_close(*(optimizer.state_dict()["state"] for optimizer in optimizers))
