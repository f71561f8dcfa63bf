"""Quicker layers that give the same rows, for a network that will learn no more."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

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
