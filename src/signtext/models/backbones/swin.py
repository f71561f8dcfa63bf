"""Video Swin-S (Liu et al. 2022): torchvision's network, with attention that fits in cache."""

import math
import re
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from signtext.models.backbones.trunk import Trunk
from signtext.system.plugins import require

_Axes = tuple[int, ...]
_TIME_AND_SPACE = (1, 2, 3)


class BoxAttention(nn.Module):
    """Takes the place of torchvision's ShiftedWindowAttention3d, with its weights and keys.

    torchvision's writes out every attention score and passes over them several times, which takes
    most of its time.
    """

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
        bias = self._bias(query.dtype)[:, :places, :places]
        seams = _seams(x.shape[1:4], box, shift, x.device, query.dtype) if any(shift) else None
        by_box = x.is_cpu and query.dtype == torch.bfloat16 and not torch.is_grad_enabled()
        attended = (_box_by_box if by_box else _fused)(query, key, value, bias, seams)
        x = _out_of_boxes(self.proj(attended.transpose(1, 2).flatten(2)), x.shape, box)
        if any(shift):
            x = x.roll(shift, _TIME_AND_SPACE)
        return x[:, :time, :height, :width]

    def _bias(self, dtype: torch.dtype) -> Tensor:
        """(heads, places, places) of a whole box, gathered a frame's square at a time."""
        frames, area = self.box[0], self.box[1] * self.box[2]
        table = self.relative_position_bias_table.T.to(dtype).unflatten(1, (2 * frames - 1, -1))
        within = self.relative_position_index[:area, :area] % table.shape[2]
        squares = table.flip(1).index_select(2, within.flatten()).unflatten(2, (area, area))
        # A frame's row of squares is a run of them, which begins one earlier for each later frame.
        runs = squares.transpose(1, 2).flatten(2).unfold(2, frames * area, area)
        return torch.cat(runs.unbind(2)[::-1], 1)


def _fused(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, seams: Tensor | None) -> Tensor:
    """Query, key, value and result are (batch x boxes, heads, places, channels)."""
    clips = 0 if seams is None else len(query) // len(seams)
    mask = bias[None] if seams is None else bias + seams.repeat(clips, 1, 1, 1)
    return functional.scaled_dot_product_attention(query, key, value, mask)


def _box_by_box(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor, seams: Tensor | None
) -> Tensor:
    """On a processor the fused kernel gains nothing from bfloat16, and plain products do."""
    attended = []
    scaled = (query * query.shape[-1] ** -0.5).contiguous()
    for box, (q, k, v) in enumerate(zip(scaled, key.contiguous(), value.contiguous(), strict=True)):
        scores = torch.baddbmm(bias, q, k.mT)
        if seams is not None:
            scores += seams[box % len(seams)]
        attended.append(scores.softmax(-1) @ v)
    return torch.stack(attended)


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


class Swin(Trunk):
    width = 768
    heads = ("head.", "cls_head.")

    def __init__(self) -> None:
        super().__init__()
        network = require("torchvision.models.video", "video").swin3d_s()
        network.head = nn.Identity()
        for blocks in network.features[::2]:
            for block in blocks:
                block.attn = BoxAttention(block.attn)
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        return self.network(windows)

    def stages(self) -> list[list[nn.Parameter]]:
        return self._starting_with(
            "patch_embed.",
            "features.0.",
            ("features.1.", "features.2."),
            ("features.3.", "features.4."),
            ("features.5.", "features.6.", "norm."),
        )

    def own_key(self, published: str) -> str:
        key = published.removeprefix("backbone.")
        if layer := re.fullmatch(r"layers\.(\d)\.(blocks|downsample)\.(.+)", key):
            key = f"features.{2 * int(layer[1]) + (layer[2] == 'downsample')}.{layer[3]}"
        return key.replace(".mlp.fc1.", ".mlp.0.").replace(".mlp.fc2.", ".mlp.3.")
