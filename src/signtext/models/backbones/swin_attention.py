"""Video Swin's attention within shifted boxes, through torch's fused kernel.

torchvision's writes out every score and passes over them several times, which is most of its time.
"""

import math
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_Axes = tuple[int, ...]
_TIME_AND_SPACE = (1, 2, 3)


class BoxAttention(nn.Module):
    """Takes the place of torchvision's ShiftedWindowAttention3d, with its weights and keys."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.box, self.shift, self.heads = (
            original.window_size,
            original.shift_size,
            original.num_heads,
        )
        self.qkv, self.proj = original.qkv, original.proj
        self.relative_position_bias_table: Tensor = original.relative_position_bias_table
        self.relative_position_index: Tensor
        self.register_buffer("relative_position_index", original.relative_position_index)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, time, height, width, channels), in and out."""
        time, height, width = lengths = x.shape[1:4]
        # An axis that fits in one box is neither cut nor shifted.
        box = tuple(map(min, lengths, self.box))
        shift = tuple(s * (n > b) for s, n, b in zip(self.shift, lengths, box, strict=True))
        spare = [-length % side for length, side in zip(lengths, box, strict=True)]
        if any(spare):
            x = functional.pad(x, (0, 0, 0, spare[2], 0, spare[1], 0, spare[0]))
        if any(shift):
            x = x.roll([-steps for steps in shift], _TIME_AND_SPACE)
        projected = self.qkv(_into_boxes(x, box)).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        places = math.prod(box)
        table = self.relative_position_bias_table.T.to(query.dtype)
        index = self.relative_position_index[:places, :places].flatten()
        bias = table.index_select(1, index).view(1, self.heads, places, places)
        if any(shift):
            seams = _seams(x.shape[1:4], box, shift, x.device, query.dtype)
            bias = (bias + seams.expand(len(x), -1, -1, -1, -1)).flatten(0, 1)
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        x = _out_of_boxes(self.proj(attended.transpose(1, 2).flatten(2)), x.shape, box)
        if any(shift):
            x = x.roll(shift, _TIME_AND_SPACE)
        return x[:, :time, :height, :width]


def _into_boxes(x: Tensor, box: _Axes) -> Tensor:
    """(batch, time, height, width, channels) -> (batch x boxes, places, channels)."""
    for axis in reversed(_TIME_AND_SPACE):
        x = x.unflatten(axis, (-1, box[axis - 1]))
    return x.permute(0, 1, 3, 5, 2, 4, 6, 7).reshape(-1, math.prod(box), x.shape[-1])


def _out_of_boxes(x: Tensor, shape: torch.Size, box: _Axes) -> Tensor:
    counts = [length // side for length, side in zip(shape[1:4], box, strict=True)]
    return x.view(shape[0], *counts, *box, -1).permute(0, 1, 4, 2, 5, 3, 6, 7).reshape(shape)


@lru_cache(8)
def _seams(
    lengths: _Axes, box: _Axes, shift: _Axes, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """(boxes, 1, places, places): -100 between two places that only the shift brought together."""
    wrapped = [
        (torch.arange(length, device=device) >= length - steps) * 2**axis
        for axis, (length, steps) in enumerate(zip(lengths, shift, strict=True))
    ]
    regions = torch.stack(torch.meshgrid(wrapped, indexing="ij")).sum(0)
    boxes = _into_boxes(regions[None, ..., None], box)
    return ((boxes != boxes.mT) * -100).to(dtype)[:, None]
