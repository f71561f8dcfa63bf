"""Embedding -> convolutions -> encoder -> a decoder, a gloss head or both."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from signtext.models.embeddings import RowEmbedding
from signtext.models.gloss_head import GlossHead
from signtext.models.layers import ConvolutionBlock, Dropout
from signtext.models.settings import NetworkSettings
from signtext.models.transformer import TransformerDecoder, TransformerEncoder

ENCODERS = {"transformer": TransformerEncoder}
DECODERS = {"transformer": TransformerDecoder}

_FAMILIAR_STATES = 256


@dataclass(frozen=True, slots=True)
class Sizes:
    """What the data decides."""

    row_width: int = 0
    """0 where the source is tokens."""
    row_parts: int = 1
    tokens: int = 0
    glosses: int = 0


class Network(nn.Module):
    def __init__(self, settings: NetworkSettings, sizes: Sizes) -> None:
        super().__init__()
        self.settings = settings
        self.rows = (
            RowEmbedding(sizes.row_width, sizes.row_parts, settings) if sizes.row_width else None
        )
        self.dropout = Dropout(settings.dropout)
        self.convolutions = nn.ModuleList(
            ConvolutionBlock(settings) for _ in range(settings.convolutions)
        )
        self.encoder = ENCODERS[settings.encoder](settings)
        self.decoder = (
            DECODERS[settings.decoder](settings, sizes.tokens) if settings.decoder_layers else None
        )
        self.gloss_head = (
            GlossHead(settings.width, sizes.glosses) if settings.gloss_head != "none" else None
        )
        self.familiar: Tensor | None
        """Unit encoder states of training inputs: for a head taught by spans, one a gloss."""
        kept = {"none": _FAMILIAR_STATES, "ctc": 0, "spans": sizes.glosses}[settings.gloss_head]
        self.register_buffer("familiar", torch.zeros(kept, settings.width) if kept else None)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, source: Tensor, mask: Tensor) -> Tensor:
        """Tokens (batch, steps) or rows (batch, rows, row width) -> (batch, steps, width)."""
        if self.rows is not None:
            x = self.rows(source)
        else:
            assert self.decoder is not None
            x = self.decoder.embedding(source)
        x = self.dropout(x)
        for block in self.convolutions:
            x = block(x, mask)
        return self.encoder(x, mask)

    def familiarity(self, states: Tensor) -> float:
        """The mean cosine of states (steps, width) to the nearest remembered one."""
        assert self.familiar is not None
        return float((functional.normalize(states, dim=-1) @ self.familiar.T).amax(-1).mean())
