"""Inception I3D (Carreira and Zisserman 2017), named as in BSL-1K's and WLASL's checkpoints."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from signtext.models.backbones.settings import BackboneSettings
from signtext.models.backbones.trunk import Colours, Trunk, fold_norms, rectified_pool

# The two share every key, but were not shown the same pixels.
_COLOURS = {
    "i3d": Colours((0.5,) * 3, (1.0,) * 3),
    "i3d-wlasl": Colours((0.5,) * 3, (0.5,) * 3, blue_first=True),
}


class I3D(Trunk):
    width = 1024
    heads = ("logits.",)

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__()
        self.colours = _COLOURS[settings.name]
        self.network = nn.Sequential(
            OrderedDict(
                Conv3d_1a_7x7=_Unit(3, 64, 7, stride=2),
                pool_2=_Pool((1, 3, 3), (1, 2, 2)),
                Conv3d_2b_1x1=_Unit(64, 64, 1),
                Conv3d_2c_3x3=_Unit(64, 192, 3),
                pool_3=_Pool((1, 3, 3), (1, 2, 2)),
                Mixed_3b=_Mixed(192, 64, (96, 128), (16, 32), 32),
                Mixed_3c=_Mixed(256, 128, (128, 192), (32, 96), 64),
                pool_4=_Pool((3, 3, 3), (2, 2, 2)),
                Mixed_4b=_Mixed(480, 192, (96, 208), (16, 48), 64),
                Mixed_4c=_Mixed(512, 160, (112, 224), (24, 64), 64),
                Mixed_4d=_Mixed(512, 128, (128, 256), (24, 64), 64),
                Mixed_4e=_Mixed(512, 112, (144, 288), (32, 64), 64),
                Mixed_4f=_Mixed(528, 256, (160, 320), (32, 128), 128),
                pool_5=_Pool((2, 2, 2), (2, 2, 2)),
                Mixed_5b=_Mixed(832, 256, (160, 320), (32, 128), 128),
                Mixed_5c=_Mixed(832, 384, (192, 384), (48, 128), 128),
            )
        )

    def forward(self, windows: Tensor) -> Tensor:
        return self.network(windows).float().mean((2, 3, 4))

    def stages(self) -> list[list[nn.Parameter]]:
        return self._starting_with("Conv3d_1", "Conv3d_2", "Mixed_3", "Mixed_4", "Mixed_5")

    def freeze(self) -> None:
        super().freeze()
        fold_norms(self.network)
        for module in self.modules():
            if isinstance(module, _Pool):
                module.frozen = True


def _overhang(x: Tensor, kernel: Sequence[int], stride: Sequence[int]) -> list[int]:
    """TensorFlow's "same" padding of each axis, of which the larger half goes at the end."""
    axes = zip(x.shape[2:], kernel, stride, strict=True)
    return [reach - 1 - (length - 1) % step for length, reach, step in axes]


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        padding = kernel // 2 if stride == 1 else 0
        self.conv3d = nn.Conv3d(inputs, outputs, kernel, stride, padding, bias=False)
        self.bn = nn.BatchNorm3d(outputs, eps=1e-3)
        # The statistics never adapt, and under torch's own start the signal would fade to nothing.
        nn.init.kaiming_normal_(self.conv3d.weight, nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv3d
        # oneDNN's bfloat16 weight gradients are garbage if it pads a clip shorter than the kernel.
        if conv.stride[0] > 1 or x.shape[2] < conv.kernel_size[0]:
            overhang = _overhang(x, conv.kernel_size, conv.stride)
            x = functional.pad(
                x, [n for both in overhang[::-1] for n in (both // 2, -(-both // 2))]
            )
            return self.bn(functional.conv3d(x, conv.weight, conv.bias, conv.stride)).relu_()
        return self.bn(conv(x)).relu_()


class _Pool(nn.Module):
    frozen = False

    def __init__(self, kernel: tuple[int, int, int], stride: tuple[int, int, int]) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride

    def forward(self, x: Tensor) -> Tensor:
        before = [both // 2 for both in _overhang(x, self.kernel, self.stride)]
        if self.frozen and x.is_cpu:
            return rectified_pool(x, self.kernel, self.stride, before)
        return functional.max_pool3d(x, self.kernel, self.stride, before, ceil_mode=True)


class _Mixed(nn.Module):
    def __init__(
        self, inputs: int, point: int, wide: tuple[int, int], narrow: tuple[int, int], pooled: int
    ) -> None:
        super().__init__()
        self.b0 = _Unit(inputs, point, 1)
        self.b1a, self.b1b = _Unit(inputs, wide[0], 1), _Unit(*wide, 3)
        self.b2a, self.b2b = _Unit(inputs, narrow[0], 1), _Unit(*narrow, 3)
        self.b3a, self.b3b = _Pool((3, 3, 3), (1, 1, 1)), _Unit(inputs, pooled, 1)

    def forward(self, x: Tensor) -> Tensor:
        branches = self.b1b(self.b1a(x)), self.b2b(self.b2a(x)), self.b3b(self.b3a(x))
        return torch.cat([self.b0(x), *branches], 1)
