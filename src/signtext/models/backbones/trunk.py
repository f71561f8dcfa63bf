"""What a published network must tell a `Backbone`, and quicker layers for a frozen one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from signtext.core.errors import SigntextError


@dataclass(frozen=True, slots=True)
class Colours:
    """How a network was shown its pixels: (value / 255 - mean) / deviation, for each channel."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    blue_first: bool = False


IMAGENET_COLOURS = Colours((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Trunk(nn.Module, ABC):
    """(rows, 3, window, size, size) -> (rows, width)."""

    network: nn.Module
    """Holds every weight, under the key that `own_key` gives."""
    width: int
    colours: Colours = IMAGENET_COLOURS
    heads: tuple[str, ...]
    """How the keys of its published classifiers begin, after `own_key`."""
    chunk_pixels = 4 * 224**2
    """How many to run at once on a processor: more would no longer fit in its cache."""

    @abstractmethod
    def stages(self) -> list[list[nn.Parameter]]:
        """Every parameter, from the pixels up."""

    def freeze(self) -> None:
        """Put quicker layers in place. Afterwards it can neither learn, nor be saved or loaded."""
        self.requires_grad_(False)

    def own_key(self, published: str) -> str:
        return published

    def fetch_imagenet(self) -> dict[str, Tensor]:
        raise SigntextError("i3d and swin have no ImageNet weights; name a checkpoint file")

    def _starting_with(self, *stages: str | tuple[str, ...]) -> list[list[nn.Parameter]]:
        named = list(self.network.named_parameters())
        return [[weight for key, weight in named if key.startswith(stage)] for stage in stages]


_FOLDABLE = ((nn.Conv2d, nn.BatchNorm2d), (nn.Conv3d, nn.BatchNorm3d))


def fold_norms(network: nn.Module) -> None:
    """For a network in which a batch norm that is listed after a convolution also runs after it."""
    for parent in list(network.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if (type(conv), type(norm)) in _FOLDABLE:
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))  # type: ignore[type-var,arg-type]
                setattr(parent, second, nn.Identity())


class RectifiedPool(nn.Module):
    """Takes the place of a MaxPool2d that follows a ReLU."""

    def __init__(self, reach: int, step: int, margin: int) -> None:
        super().__init__()
        self._sides = [reach] * 2, [step] * 2, [margin] * 2

    def forward(self, x: Tensor) -> Tensor:
        return rectified_pool(x, *self._sides)


def rectified_pool(
    x: Tensor, kernel: Sequence[int], stride: Sequence[int], before: Sequence[int]
) -> Tensor:
    """Max pooling of values that are not negative, and so are in the order of their bits.

    torch's own converts each value, and notes where each maximum was. Each axis is padded by
    `before`, and at its end by as much as gives length / stride places, rounded up.
    """
    bits = x.view(torch.int16 if x.element_size() == 2 else torch.int32)
    for axis, (reach, step, margin) in enumerate(zip(kernel, stride, before, strict=True), 2):
        if reach > 1 or step > 1:
            line = bits.movedim(axis, 0)
            most = line[::step].clone()
            for offset in range(-margin, reach - margin):
                if offset:
                    first = max(0, -(offset // step))
                    others = line[first * step + offset :: step][: len(most) - first]
                    most[first : first + len(others)].clamp_min_(others)
            bits = most.movedim(0, axis)
    return bits.view(x.dtype)
