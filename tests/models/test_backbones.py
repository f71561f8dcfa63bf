import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from signtext.core.errors import SigntextError
from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import BackboneSettings

pytest.importorskip("timm")


def clip(frames, size=32):
    seeded = torch.Generator().manual_seed(0)
    return torch.randint(0, 256, (frames, size, size, 3), generator=seeded, dtype=torch.uint8)


def small(name="resnet10t", **settings):
    return Backbone(BackboneSettings(**{"name": name, "size": 32} | settings))


@given(st.integers(1, 200), st.integers(1, 20), st.integers(1, 20))
def test_rows_are_the_whole_windows_and_at_least_one(frames, window, stride):
    whole = [start for start in range(0, frames, stride) if start + window <= frames]
    settings = BackboneSettings(name="i3d", window=window, stride=stride)
    assert settings.rows_of(frames) == (len(whole) or 1)


def test_each_network_has_its_published_defaults():
    published = {"alexnet": (227, 1, 1), "I3D": (224, 16, 1), "swin": (224, 16, 2)}
    for name, expected in published.items():
        settings = BackboneSettings(name=name, stride=None)
        assert (settings.size, settings.window, settings.stride) == expected


@pytest.mark.parametrize(
    "name", ["hf-hub:a/b", "hf_hub:a", "local-dir:.", "../a", "a/b", "a\n", ""]
)
def test_a_name_is_never_an_address(name):
    with pytest.raises(ValidationError, match="not a plain name"):
        BackboneSettings(name=name)


@pytest.mark.slow
def test_what_cannot_be_built_is_explained():
    with pytest.raises(SigntextError, match=r"did you mean resnet18\.a1_in1k"):
        small("resnet18.a1_1k")
    with pytest.raises(SigntextError, match="cannot read frames of 16 pixels"):
        small("test_convnext", size=16)
    with pytest.raises(SigntextError, match="has 5 stages"):
        small().train_last(6)


@pytest.mark.slow
def test_untrained_weights_are_the_same_whatever_the_callers_seed_and_leave_it_alone():
    digests = set()
    for seed in (1, 2):
        state, backbone = torch.manual_seed(seed).get_state(), small()
        torch.nn.init.zeros_(next(backbone.parameters()))
        backbone.load_published("untrained")
        digests.add(backbone.digest())
        assert torch.equal(torch.get_rng_state(), state)
    assert len(digests) == 1
    assert next(backbone.parameters()).any()


@pytest.mark.slow
def test_a_digest_survives_half_precision_and_tells_settings_apart():
    backbone, kept = small(), small()
    torch.nn.init.normal_(next(backbone.parameters()))
    assert kept.digest() != backbone.digest()
    kept.load_state_dict({key: tensor.half() for key, tensor in backbone.state_dict().items()})
    assert kept.digest() == backbone.digest()
    assert len({small(**changed).digest() for changed in ({}, {"stride": 2}, {"size": 48})}) == 3


@torch.no_grad()
@pytest.mark.slow
def test_a_row_depends_on_its_own_window_alone_even_in_training():
    backbone, frames = small("i3d", window=4, stride=3).train(), clip(24)
    alone = torch.cat([backbone(frames[start : start + 4]) for start in range(0, 21, 3)])
    torch.testing.assert_close(backbone(frames), alone, rtol=1e-3, atol=1e-4)
    assert alone.std(0).mean() > 1e-4
    torch.testing.assert_close(backbone(frames[:2]), backbone(frames[[0, 1, 1, 1]]))


@pytest.mark.parametrize(
    ("settings", "last"),
    [
        ({"name": "resnet10t"}, "layer4."),
        ({"name": "test_vit"}, ("blocks.5.", "norm.")),
        ({"name": "alexnet", "size": 64}, "classifier.4."),
        ({"name": "i3d", "window": 2}, "Mixed_5"),
        ({"name": "swin", "window": 2}, ("features.5.", "features.6.", "norm.")),
    ],
)
@pytest.mark.slow
def test_only_the_last_stage_learns(settings, last):
    backbone = small(**settings).train()
    staged = [id(weight) for stage in backbone.trunk.stages() for weight in stage]
    assert sorted(staged) == sorted(map(id, backbone.parameters()))
    backbone.train_last(1)
    with torch.autocast("cpu", torch.bfloat16):
        rows = backbone(clip(2, backbone.settings.size))
    assert (rows.dtype, rows.shape[1]) == (torch.float32, backbone.width)
    rows.square().sum().backward()
    for key, weight in backbone.trunk.network.named_parameters():
        assert (weight.grad is not None) == key.startswith(last), key
    backbone.train_last(0)
    assert not backbone(clip(2, backbone.settings.size)).requires_grad


@pytest.mark.slow
def test_learning_keeps_no_activations_and_gives_the_plain_gradient():
    backbone, frames, kept = small().train(), clip(71), []
    backbone.train_last("all")
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
        rows = backbone(frames)
    assert sum(tensor.nbytes for tensor in kept) <= frames.nbytes
    colours, first = backbone.trunk.colours, next(backbone.parameters())
    scaled = (frames / 255 - torch.tensor(colours.mean)) / torch.tensor(colours.deviation)
    plain = backbone.trunk.network(scaled.permute(0, 3, 1, 2))
    ours, theirs = (torch.autograd.grad(each.square().sum(), first)[0] for each in (rows, plain))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()
