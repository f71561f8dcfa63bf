"""The pre-norm Transformer encoder and decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from signtext.models.embeddings import TokenEmbedding
from signtext.models.layers import Attention, Dropout, FeedForward, KeysAndValues, sinusoids
from signtext.models.settings import NetworkSettings


class EncoderLayer(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.attention = Attention(settings)
        self.feed_forward = FeedForward(settings)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.attention(normed, self.attention.project(normed), mask[:, None, None])
        return x + self.feed_forward(x)


class TransformerEncoder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.encoder_layers))
        self.norm = nn.LayerNorm(settings.width)
        # Only attention needs positions; without it a sign reads the same wherever it stands.
        self.positioned = bool(settings.encoder_layers or settings.decoder_layers)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, width) and its (batch, steps) mask -> (batch, steps, width)."""
        if self.positioned:
            x = x + sinusoids(0, x.shape[1], x)
        for layer in self.layers:
            x = layer(x, mask)
        return self.norm(x)


class DecoderLayer(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(settings.width)
        self.self_attention = Attention(settings)
        self.source_norm = nn.LayerNorm(settings.width)
        self.source_attention = Attention(settings)
        self.feed_forward = FeedForward(settings)

    def forward(
        self,
        x: Tensor,
        past: KeysAndValues | None,
        causal_mask: Tensor | None,
        source: KeysAndValues,
        source_mask: Tensor,
    ) -> tuple[Tensor, KeysAndValues]:
        """`x` is (batch x beam, tokens, width); the source is held once for a whole beam."""
        normed = self.self_norm(x)
        keys, values = self.self_attention.project(normed)
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        x = x + self.self_attention(normed, (keys, values), causal_mask)
        queries = self.source_norm(x).view(len(source_mask), -1, x.shape[-1])
        x = x + self.source_attention(queries, source, source_mask).view(x.shape)
        return x + self.feed_forward(x), (keys, values)


@dataclass(frozen=True, slots=True)
class Cache:
    source: list[KeysAndValues]
    source_mask: Tensor
    past: list[KeysAndValues] | None = None


class TransformerDecoder(nn.Module):
    def __init__(self, settings: NetworkSettings, tokens: int) -> None:
        super().__init__()
        self.embedding = TokenEmbedding(tokens, settings.width)
        self.dropout = Dropout(settings.dropout)
        self._layers = [DecoderLayer(settings) for _ in range(settings.decoder_layers)]
        self.layers = nn.ModuleList(self._layers)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """Teacher forcing: (batch, tokens) -> logits (batch, tokens, vocabulary)."""
        causal = torch.ones(tokens.shape[1:] * 2, dtype=torch.bool, device=tokens.device).tril()
        return self._decode(tokens, self.start(memory, mask), causal)[0]

    def start(self, memory: Tensor, mask: Tensor) -> Cache:
        source = [layer.source_attention.project(memory) for layer in self._layers]
        return Cache(source, mask[:, None, None])

    def step(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        logits, cache = self._decode(tokens.reshape(-1, 1), cache, None)
        return logits.view(*tokens.shape, -1), cache

    def reorder(self, cache: Cache, sentences: Tensor | None, hypotheses: Tensor) -> Cache:
        past = [(keys[hypotheses], values[hypotheses]) for keys, values in cache.past or []]
        if sentences is None:
            return Cache(cache.source, cache.source_mask, past)
        source = [(keys[sentences], values[sentences]) for keys, values in cache.source]
        return Cache(source, cache.source_mask[sentences], past)

    def _decode(self, tokens: Tensor, cache: Cache, causal: Tensor | None) -> tuple[Tensor, Cache]:
        x = self.embedding(tokens)
        first = cache.past[0][0].shape[2] if cache.past else 0
        x = self.dropout(x + sinusoids(first, tokens.shape[1], x))
        past = []
        for index, layer in enumerate(self._layers):
            before = cache.past[index] if cache.past else None
            x, seen = layer(x, before, causal, cache.source[index], cache.source_mask)
            past.append(seen)
        return self.embedding.logits(self.norm(x)), Cache(cache.source, cache.source_mask, past)
