"""Building blocks. Sequences are (batch, steps, width); a mask is true on real steps."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signtext.models.settings import NetworkSettings

KeysAndValues = tuple[Tensor, Tensor]
"""Each (batch, heads, steps, width / heads)."""


class Dropout(nn.Module):
    """Dropout in steps of 1/256: one random number masks eight values, which a CPU feels."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.dropped = round(share * 256)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return x
        draws = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device)
        levels = draws.random_(-(2**63), None).view(torch.uint8)[: x.numel()].view(x.shape)
        kept = levels.clamp_(self.dropped - 1, self.dropped).sub_(self.dropped - 1)
        return x * kept.to(x.dtype).mul_(256 / (256 - self.dropped))


class FeedForward(nn.Sequential):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(
            nn.LayerNorm(settings.width),
            nn.Linear(settings.width, settings.feed_forward),
            nn.ReLU(),
            nn.Linear(settings.feed_forward, settings.width),
            Dropout(settings.dropout),
        )


class Attention(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.query = nn.Linear(settings.width, settings.width)
        self.key_value = nn.Linear(settings.width, 2 * settings.width)
        self.output = nn.Linear(settings.width, settings.width)
        self.dropout = Dropout(settings.dropout)

    def project(self, x: Tensor) -> KeysAndValues:
        keys, values = self.key_value(x).chunk(2, -1)
        return self._split_heads(keys), self._split_heads(values)

    def forward(self, x: Tensor, over: KeysAndValues, mask: Tensor | None = None) -> Tensor:
        """`mask` is true where a query may look, and broadcasts to (batch, 1, queries, keys)."""
        queries = self._split_heads(self.query(x))
        mixed = functional.scaled_dot_product_attention(queries, *over, attn_mask=mask)
        return self.dropout(self.output(mixed.transpose(1, 2).flatten(2)))

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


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


def sinusoids(first: int, count: int, like: Tensor) -> Tensor:
    """Position codes (count, width) for the steps from `first`."""
    half = like.shape[-1] // 2
    frequencies = 10_000 ** (-torch.arange(half, device=like.device) / half)
    angles = torch.arange(first, first + count, device=like.device)[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], -1).to(like.dtype)
