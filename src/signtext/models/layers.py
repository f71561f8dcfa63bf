"""Building blocks. Sequences are (batch, steps, width); a mask is true on real steps.

Where a row holds several sentences, its mask numbers each step's sentence from 1 instead.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from signtext.models.products import Linear
from signtext.models.settings import NetworkSettings

KeysAndValues = Tensor
"""(2, batch, heads, steps, width / heads)."""

# Over a sentence's few steps, a CPU's fused kernel is up to 3 times slower. Over next to none, its
# single call wins.
_UNFUSED_WEIGHTS = range(1 << 13, 1 << 24)


class Dropout(nn.Module):
    """Dropout in steps of 1/256: one random number masks eight values, which a CPU feels."""

    def __init__(self, share: float, whole_steps: bool = False) -> None:
        super().__init__()
        self.dropped, self.whole_steps = round(share * 256), whole_steps

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return x
        if not (x.is_cpu or self.whole_steps):
            # A GPU feels the number of kernels instead.
            return functional.dropout(x, self.dropped / 256)
        shape = x[..., :1].shape if self.whole_steps else x.shape
        draws = torch.empty(-(-shape.numel() // 8), dtype=torch.int64, device=x.device)
        levels = draws.random_(-(2**63), None).view(torch.uint8)[: shape.numel()].view(shape)
        kept = levels.clamp_(self.dropped - 1, self.dropped).sub_(self.dropped - 1)
        return x * kept.to(x.dtype).mul_(256 / (256 - self.dropped))


class FeedForward(nn.Sequential):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(
            nn.LayerNorm(settings.width),
            Linear(settings.width, settings.feed_forward),
            nn.Sequential(nn.ReLU(), Dropout(settings.inner_dropout)),
            Linear(settings.feed_forward, settings.width),
            Dropout(settings.dropout),
        )


class Attention(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.query = Linear(settings.width, settings.width)
        self.key_value = Linear(settings.width, 2 * settings.width)
        self.output = Linear(settings.width, settings.width)
        self.dropout = Dropout(settings.dropout)
        self.weight_dropout = Dropout(settings.inner_dropout)

    def project(self, x: Tensor) -> KeysAndValues:
        both = self.key_value(x).view(*x.shape[:2], 2, self.heads, -1)
        return both.permute(2, 0, 3, 1, 4).contiguous()

    def forward(self, x: Tensor, over: KeysAndValues, bias: Tensor | None = None) -> Tensor:
        """`bias` is from `barred`, and broadcasts to (batch, 1, queries, keys)."""
        queries, (keys, values) = self.split_heads(self.query(x)), over.unbind()
        if x.is_cpu and queries.shape[:3].numel() * keys.shape[2] in _UNFUSED_WEIGHTS:
            mixed = self.weight_dropout(self.weights(queries, keys, bias)) @ values
        else:
            dropped = self.weight_dropout.dropped / 256 if self.training else 0
            mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, dropped)
        mixed = self.output(mixed.transpose(1, 2).flatten(2))
        return self.dropout(mixed) if self.training else mixed

    @staticmethod
    def weights(queries: Tensor, keys: Tensor, bias: Tensor | None) -> Tensor:
        scores = (queries * queries.shape[-1] ** -0.5).contiguous() @ keys.mT
        return (scores if bias is None else scores.add_(bias)).softmax(-1)

    def split_heads(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)


class ConvolutionBlock(nn.Module):
    """Mixes each channel with its neighbours in time, then the channels with each other."""

    _TAPS = 5

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width, taps = settings.width, self._TAPS
        self.in_time = nn.Conv2d(width, width, (1, taps), padding=(0, taps // 2), groups=width)
        self.feed_forward = FeedForward(settings)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        # As a channels-last image the sequence needs no copy and gets the fast kernel.
        image = (x * mask[..., None])[:, None].permute(0, 3, 1, 2)
        return x + self.feed_forward(self.in_time(image).permute(0, 2, 3, 1)[:, 0])


def sinusoids(steps: int, like: Tensor) -> Tensor:
    """The codes (steps, width) of the first positions."""
    return _sinusoids(1 << steps.bit_length(), like.shape[-1], like.dtype, like.device)[:steps]


@lru_cache(32)
@torch.inference_mode(False)
def _sinusoids(steps: int, width: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    frequencies = 10_000 ** (-torch.arange(width // 2, device=device) / (width // 2))
    angles = torch.arange(steps, device=device)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], -1).to(dtype)


def position_codes(mask: Tensor, like: Tensor) -> Tensor:
    """Of each step's place in its own sentence."""
    codes = sinusoids(mask.shape[1], like)
    if mask.dtype == torch.bool:
        return codes
    steps = torch.arange(mask.shape[1], device=mask.device)
    return codes[steps - (steps * (mask != mask.roll(1, 1))).cummax(1).values]


def visible(queries: Tensor, keys: Tensor) -> Tensor:
    """From two masks: (batch, 1, queries or 1, keys), true within a sentence."""
    if keys.dtype == torch.bool:
        return keys[:, None, None]
    return (queries[:, :, None] == keys[:, None])[:, None]


def barred(allowed: Tensor, like: Tensor) -> Tensor:
    """What to add to attention scores. It is finite, since padding may be allowed nothing."""
    return torch.where(allowed, 0.0, -1e4).to(like.dtype)


def in_working_precision(x: Tensor) -> Tensor:
    """Under autocast, so that the sums between layers need no casts either."""
    kind = x.device.type
    return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x
