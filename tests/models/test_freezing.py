import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import BackboneSettings
from signtext.models.backbones.swin import BoxAttention
from signtext.models.backbones.trunk import rectified_pool

pytestmark = pytest.mark.slow

pytest.importorskip("timm")

# Length, kernel, stride and the padding before.
AXIS = st.tuples(st.integers(1, 7), st.integers(1, 3), st.integers(1, 2), st.integers(0, 1))


@given(st.tuples(AXIS, AXIS, AXIS), st.sampled_from([torch.float32, torch.bfloat16]))
def test_pooling_by_bits_is_max_pooling(axes, dtype):
    lengths, kernel, stride, before = zip(*axes, strict=True)
    before = [min(margin, reach - 1) for margin, reach in zip(before, kernel, strict=True)]
    x = torch.randn(2, 3, *lengths, generator=torch.Generator().manual_seed(0)).relu().to(dtype)
    padded = functional.pad(x, [n for margin in before[::-1] for n in (margin, 3)])
    places = [slice(-(-length // step)) for length, step in zip(lengths, stride, strict=True)]
    expected = functional.max_pool3d(padded, kernel, stride)[..., *places]
    assert torch.equal(rectified_pool(x, kernel, stride, before), expected)


@pytest.mark.parametrize(
    ("name", "size", "window"),
    [("resnet18", 45, 1), ("resnet10t", 32, 1), ("test_efficientnet", 32, 1), ("i3d", 37, 5)],
)
@torch.no_grad()
def test_freezing_keeps_the_rows_whatever_the_norms_have_learnt(name, size, window):
    torch.manual_seed(0)
    backbone = Backbone(BackboneSettings(name=name, size=size, window=window))
    for module in backbone.modules():
        if hasattr(module, "running_var"):
            module.running_var.uniform_(0.5, 2), module.weight.uniform_(-1.5, 1.5)
            module.running_mean.normal_(0, 0.1), module.bias.normal_(0, 0.1)
    quicker = copy.deepcopy(backbone)
    quicker.trunk.freeze()
    frames = torch.randint(0, 256, (window + 1, size, size, 3), dtype=torch.uint8)
    expected = backbone(frames)
    assert (quicker(frames) - expected).norm() < 1e-5 * expected.norm()


@pytest.mark.parametrize("shift", [[0, 0, 0], [4, 3, 3]])
@pytest.mark.parametrize("shape", [(9, 8, 14), (2, 14, 5)])
@torch.no_grad()
def test_attention_in_bfloat16_is_torchvisions(shape, shift):
    from torchvision.models.video.swin_transformer import ShiftedWindowAttention3d

    torch.manual_seed(0)
    theirs = ShiftedWindowAttention3d(16, [8, 7, 7], shift, 2).eval()
    theirs.relative_position_bias_table.normal_(0, 2)
    theirs.qkv.weight.normal_(0, 0.3)
    x = torch.randn(2, *shape, 16)
    expected = theirs(x)
    with torch.autocast("cpu", torch.bfloat16):
        ours = BoxAttention(theirs)(x)
    assert (ours - expected).norm() < 0.03 * expected.norm()
