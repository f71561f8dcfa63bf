"""Files laid out as the published ones are, beside networks written from those keys alone."""

import urllib.error
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from signtext.core.errors import InputError, SigntextError
from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import BackboneSettings

pytestmark = pytest.mark.slow

timm = pytest.importorskip("timm")
torchvision = pytest.importorskip("torchvision")

# The widths of b0, b1a, b1b, b2a, b2b and b3b, as in WLASL's pytorch_i3d.py.
MIXED = {
    "Mixed_3b": (64, 96, 128, 16, 32, 32),
    "Mixed_3c": (128, 128, 192, 32, 96, 64),
    "Mixed_4b": (192, 96, 208, 16, 48, 64),
    "Mixed_4c": (160, 112, 224, 24, 64, 64),
    "Mixed_4d": (128, 128, 256, 24, 64, 64),
    "Mixed_4e": (112, 144, 288, 32, 64, 64),
    "Mixed_4f": (256, 160, 320, 32, 128, 128),
    "Mixed_5b": (256, 160, 320, 32, 128, 128),
    "Mixed_5c": (384, 192, 384, 48, 128, 128),
}
SWIN_LAYERS = [(2, 3), (2, 6), (18, 12), (2, 24)]
MEAN, STD = torch.tensor([123.675, 116.28, 103.53]), torch.tensor([58.395, 57.12, 57.375])


def clip(frames, size):
    seeded = torch.Generator().manual_seed(0)
    noise = torch.randint(0, 128, (frames, size, size, 3), generator=seeded)
    return (noise + torch.tensor([120, 60, 0])).to(torch.uint8)


def drawn(*shape, spread=0.1, around=0.0):
    """Exact in half precision, so that loading rounds nothing."""
    return (around + spread * torch.randn(shape)).half().float()


@pytest.fixture(scope="module")
def i3d_weights():
    torch.manual_seed(0)
    units = {
        "Conv3d_1a_7x7": (64, 3, 7),
        "Conv3d_2b_1x1": (64, 64, 1),
        "Conv3d_2c_3x3": (192, 64, 3),
    }
    width = 192
    for name, (b0, b1a, b1b, b2a, b2b, b3b) in MIXED.items():
        units |= {f"{name}.b0": (b0, width, 1), f"{name}.b3b": (b3b, width, 1)}
        units |= {f"{name}.b1a": (b1a, width, 1), f"{name}.b1b": (b1b, b1a, 3)}
        units |= {f"{name}.b2a": (b2a, width, 1), f"{name}.b2b": (b2b, b2a, 3)}
        width = b0 + b1b + b2b + b3b
    weights = {"logits.conv3d.weight": drawn(100, 1024, 1, 1, 1), "logits.conv3d.bias": drawn(100)}
    for name, (out, into, k) in units.items():
        weights[f"{name}.conv3d.weight"] = drawn(
            out, into, k, k, k, spread=(2 / into / k**3) ** 0.5
        )
        for part, around in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            weights[f"{name}.bn.{part}"] = drawn(out, around=around)
        weights[f"{name}.bn.num_batches_tracked"] = torch.tensor(900_000)
    return weights


def i3d_by_hand(w, x):
    def same(x, kernel, stride):
        pads = []
        for n, k, s in zip(x.shape[2:], kernel, stride, strict=True):
            total = (-(-n // s) - 1) * s + k - n
            pads = [total // 2, total - total // 2, *pads]
        return functional.pad(x, pads)

    def unit(name, x, stride=1):
        kernel = w[f"{name}.conv3d.weight"]
        x = functional.conv3d(same(x, kernel.shape[2:], [stride] * 3), kernel, stride=stride)
        norm = [w[f"{name}.bn.{p}"] for p in ("running_mean", "running_var", "weight", "bias")]
        return functional.batch_norm(x, *norm, eps=0.001).relu()

    def pool(x, kernel, stride):
        return functional.max_pool3d(same(x, kernel, stride), kernel, stride)

    x = pool(unit("Conv3d_1a_7x7", x, 2), (1, 3, 3), (1, 2, 2))
    x = pool(unit("Conv3d_2c_3x3", unit("Conv3d_2b_1x1", x)), (1, 3, 3), (1, 2, 2))
    for name in MIXED:
        if side := {"Mixed_4b": 3, "Mixed_5b": 2}.get(name):
            x = pool(x, [side] * 3, [2] * 3)
        deep = [unit(f"{name}.b{i}b", unit(f"{name}.b{i}a", x)) for i in (1, 2)]
        pooled = unit(f"{name}.b3b", pool(x, [3] * 3, [1] * 3))
        x = torch.cat([unit(f"{name}.b0", x), *deep, pooled], 1)
    return x.mean((2, 3, 4))


def video(pixels):
    return pixels.permute(3, 0, 1, 2)[None]


def loaded(path, **settings):
    backbone = Backbone(BackboneSettings(**settings))
    backbone.load_published(str(path))
    return backbone.requires_grad_(False)


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-4 * theirs.abs().max().item())


@pytest.mark.parametrize(("size", "window"), [(64, 16), (37, 5)])
def test_a_bsl1k_checkpoint(tmp_path, caplog, i3d_weights, size, window):
    state = {f"module.{key}": tensor for key, tensor in i3d_weights.items()}
    saved = {"epoch": 20, "arch": "InceptionI3d", "state_dict": state, "optimizer": {"state": {}}}
    torch.save(saved, tmp_path / "model.pth.tar", _use_new_zipfile_serialization=False)
    backbone = loaded(tmp_path / "model.pth.tar", name="i3d", size=size, window=window)
    frames = clip(window, size)
    assert_close(backbone(frames), i3d_by_hand(i3d_weights, video(frames / 255 - 0.5)))
    assert not caplog.text


def test_a_wlasl_checkpoint_sees_blue_first_from_minus_one_to_one(tmp_path, caplog, i3d_weights):
    torch.save(i3d_weights, tmp_path / "nslt_100.pt")
    backbone, frames = loaded(tmp_path / "nslt_100.pt", name="i3d-wlasl", size=32), clip(16, 32)
    pixels = frames[..., [2, 1, 0]] / 255 * 2 - 1
    assert_close(backbone(frames), i3d_by_hand(i3d_weights, video(pixels)))
    assert not caplog.text
    loaded(tmp_path / "nslt_100.pt", name="i3d")
    assert "choose the backbone i3d-wlasl" in caplog.text


@pytest.mark.parametrize(
    ("key", "tensor", "told"),
    [
        ("Mixed_4c.b2b.bn.running_var", None, "lacks Mixed_4c.b2b.bn.running_var"),
        ("Mixed_6a.b0.bn.bias", torch.zeros(4), "no place for Mixed_6a.b0.bn.bias"),
        (
            "Conv3d_1a_7x7.conv3d.weight",
            torch.zeros(64, 2, 7, 7, 7),
            r"7x7.conv3d.weight has the sh",
        ),
        ("Mixed_5c.b0.bn.running_var", torch.full((384,), 1e6), "running_var is not finite"),
    ],
)
def test_a_key_that_does_not_match_is_named_and_nothing_is_loaded(
    tmp_path, i3d_weights, key, tensor, told
):
    state = {k: t for k, t in (i3d_weights | {key: tensor}).items() if t is not None}
    save_file(state, tmp_path / "i3d.safetensors")
    backbone = Backbone(BackboneSettings(name="i3d"))
    before = backbone.digest()
    with pytest.raises(InputError, match=told):
        backbone.load_published(str(tmp_path / "i3d.safetensors"))
    assert backbone.digest() == before


def test_what_is_no_checkpoint_is_refused_and_never_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"state_dict": Touches()}, tmp_path / "code.pth")
    torch.save([torch.zeros(1)], tmp_path / "list.pth")
    (tmp_path / "page.pth").write_text("<html>Log in to download</html>")
    (tmp_path / "empty.safetensors").touch()
    backbone = Backbone(BackboneSettings(name="i3d"))
    for name in ("code.pth", "list.pth", "page.pth", "empty.safetensors", "gone.pth"):
        with pytest.raises(InputError, match=name):
            backbone.load_published(str(tmp_path / name))
    assert not (tmp_path / "ran").exists()
    for weights in (None, "imagenet"):
        with pytest.raises(SigntextError, match="name a checkpoint file"):
            backbone.load_published(weights)


def swin_weights():
    """The keys of SwinTransformer3D in transpeller's videoswin.py."""
    torch.manual_seed(0)
    weights = {"patch_embed.proj.weight": drawn(96, 3, 2, 4, 4), "patch_embed.proj.bias": drawn(96)}
    norms, linears = {"patch_embed.norm": 96, "norm": 768}, {}
    places = torch.cartesian_prod(torch.arange(8), torch.arange(7), torch.arange(7))
    apart = places[:, None] - places + torch.tensor([7, 6, 6])
    index = (apart * torch.tensor([169, 13, 1])).sum(-1)
    for i, (depth, heads) in enumerate(SWIN_LAYERS):
        d = 96 * 2**i
        for block in (f"layers.{i}.blocks.{j}" for j in range(depth)):
            norms |= {f"{block}.norm1": d, f"{block}.norm2": d}
            linears |= {f"{block}.attn.qkv": (3 * d, d), f"{block}.attn.proj": (d, d)}
            linears |= {f"{block}.mlp.fc1": (4 * d, d), f"{block}.mlp.fc2": (d, 4 * d)}
            weights[f"{block}.attn.relative_position_bias_table"] = drawn(2535, heads, spread=1)
            weights[f"{block}.attn.relative_position_index"] = index
        if i < 3:
            norms[f"layers.{i}.downsample.norm"] = 4 * d
            weights[f"layers.{i}.downsample.reduction.weight"] = drawn(2 * d, 4 * d, spread=0.03)
    for name, d in norms.items():
        weights |= {f"{name}.weight": drawn(d, around=1), f"{name}.bias": drawn(d)}
    for name, shape in linears.items():
        weights |= {f"{name}.weight": drawn(*shape, spread=0.03), f"{name}.bias": drawn(shape[0])}
    return weights


def swin_by_hand(w, x):
    """For a clip so small that each layer attends to all of it, with no shift."""

    def norm(name, x):
        return functional.layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])

    def linear(name, x):
        return functional.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))

    x = functional.conv3d(x, w["patch_embed.proj.weight"], w["patch_embed.proj.bias"], (2, 4, 4))
    x = norm("patch_embed.norm", x[0].permute(1, 2, 3, 0))
    for i, (depth, heads) in enumerate(SWIN_LAYERS):
        for block in (f"layers.{i}.blocks.{j}" for j in range(depth)):
            n = x[..., 0].numel()
            q, k, v = (
                linear(f"{block}.attn.qkv", norm(f"{block}.norm1", x))
                .view(n, 3, heads, 32)
                .unbind(1)
            )
            index = w[f"{block}.attn.relative_position_index"][:n, :n]
            scores = torch.einsum("ahd,bhd->abh", q, k) / 32**0.5
            scores += w[f"{block}.attn.relative_position_bias_table"][index]
            mixed = torch.einsum("abh,bhd->ahd", scores.softmax(1), v)
            x = x + linear(f"{block}.attn.proj", mixed.reshape(x.shape))
            hidden = functional.gelu(linear(f"{block}.mlp.fc1", norm(f"{block}.norm2", x)))
            x = x + linear(f"{block}.mlp.fc2", hidden)
        if i < 3:
            x = functional.pad(x, (0, 0, 0, x.shape[2] % 2, 0, x.shape[1] % 2))
            x = torch.cat([x[:, r::2, c::2] for c in (0, 1) for r in (0, 1)], -1)
            x = linear(f"layers.{i}.downsample.reduction", norm(f"layers.{i}.downsample.norm", x))
    return norm("norm", x).mean((0, 1, 2))[None]


def test_a_swin_checkpoint_as_bobsl_and_as_mmaction_name_it(tmp_path):
    weights, frames = swin_weights(), clip(4, 28)
    state = {f"module.{key}": tensor for key, tensor in weights.items()}
    torch.save({"state_dict": state, "optimizer": None, "global_epoch": 3}, tmp_path / "swin.pth")
    backbone = loaded(tmp_path / "swin.pth", name="swin", size=28, window=4)
    expected = swin_by_hand(weights, video((frames - MEAN) / STD))
    assert_close(backbone(frames), expected)
    state = {f"backbone.{key}": tensor for key, tensor in weights.items()}
    state |= {"cls_head.fc_cls.weight": drawn(400, 768), "cls_head.fc_cls.bias": drawn(400)}
    torch.save({"meta": {}, "state_dict": state}, tmp_path / "swin.pth")
    backbone.load_published(str(tmp_path / "swin.pth"))
    assert_close(backbone(frames), expected)
    # A model folder keeps every tensor in half precision, which cannot count past 2,048.
    assert all(tensor.is_floating_point() for tensor in backbone.state_dict().values())


@pytest.mark.parametrize("shape", [(2, 8, 14, 14), (2, 11, 9, 16), (1, 3, 7, 8), (1, 16, 2, 2)])
@pytest.mark.parametrize("shift", [[0, 0, 0], [4, 3, 3]])
def test_attention_in_boxes_and_its_gradients_are_torchvisions(shape, shift):
    from signtext.models.backbones.swin import BoxAttention

    torch.manual_seed(0)
    swin = torchvision.models.video.swin_transformer
    original, x = swin.ShiftedWindowAttention3d(8, [8, 7, 7], shift, 2), torch.randn(*shape, 8)
    torch.nn.init.normal_(original.relative_position_bias_table)
    results = [module(x) for module in (BoxAttention(original), original)]
    assert_close(*results)
    gradients = [torch.autograd.grad(y.square().sum(), [*original.parameters()]) for y in results]
    for ours, theirs in zip(*gradients, strict=True):
        assert_close(ours, theirs)


def test_alexnet_is_torchvisions_without_its_last_layer(tmp_path, monkeypatch):
    published = torchvision.models.alexnet().half()
    save_file(published.state_dict(), tmp_path / "alexnet.safetensors")
    backbone, frames = loaded(tmp_path / "alexnet.safetensors", name="alexnet"), clip(2, 227)
    published.classifier[6] = torch.nn.Identity()
    expected = published.float().eval()(((frames - MEAN) / STD).permute(0, 3, 1, 2))
    assert_close(backbone(frames), expected)

    def unreachable(*arguments, **options):
        raise urllib.error.URLError("no route")

    monkeypatch.setattr(torchvision.models.AlexNet_Weights, "get_state_dict", unreachable)
    with pytest.raises(SigntextError, match="alexnet could not be downloaded"):
        backbone.load_published("imagenet")


def test_the_default_is_timms_resnet_from_the_hub_or_from_its_file(tmp_path):
    published, frames = timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), clip(3, 64)
    backbone = Backbone(BackboneSettings(size=64))
    backbone.load_published()
    maps = published.forward_features(((frames - MEAN) / STD).permute(0, 3, 1, 2))
    torch.testing.assert_close(backbone(frames), maps.mean((2, 3)), rtol=0.02, atol=0.02)
    torch.save(published.state_dict(), tmp_path / "resnet.pth")
    assert loaded(tmp_path / "resnet.pth", size=64).digest() == backbone.digest()
    assert Backbone(backbone.settings).digest() != backbone.digest()
