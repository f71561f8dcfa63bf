"""The pre-norm Transformer encoder and decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from signtext.models.embeddings import TokenEmbedding
from signtext.models.layers import (
    Attention,
    Dropout,
    FeedForward,
    KeysAndValues,
    barred,
    in_working_precision,
    positions_in,
    sinusoids,
    visible,
)
from signtext.models.settings import NetworkSettings
from signtext.text.subwords import PAD, START


class EncoderLayer(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.attention = Attention(settings)
        self.feed_forward = FeedForward(settings)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.attention(normed, self.attention.project(normed), bias)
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
            x = x + sinusoids(positions_in(mask), x)
        bias = barred(visible(mask, mask), x)
        for layer in self.layers:
            x = layer(x, bias)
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
        own_bias: Tensor | None,
        source: KeysAndValues,
        source_bias: Tensor,
    ) -> tuple[Tensor, KeysAndValues]:
        """`x` is (batch x beam, tokens, width); the source is held once for a whole beam."""
        normed = self.self_norm(x)
        keys, values = self.self_attention.project(normed)
        if past is not None:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        x = x + self.self_attention(normed, (keys, values), own_bias)
        queries = self.source_norm(x).view(len(source_bias), -1, x.shape[-1])
        x = x + self.source_attention(queries, source, source_bias).view(x.shape)
        return x + self.feed_forward(x), (keys, values)


@dataclass(frozen=True, slots=True)
class Cache:
    source: list[KeysAndValues]
    source_bias: Tensor
    past: list[KeysAndValues] | None = None


class TransformerDecoder(nn.Module):
    def __init__(self, settings: NetworkSettings, tokens: int) -> None:
        super().__init__()
        self.embedding = TokenEmbedding(tokens, settings.width)
        self.word_norm = nn.LayerNorm(settings.width) if settings.normalise_words else nn.Identity()
        self.token_dropout = Dropout(settings.token_dropout, whole_steps=True)
        self.dropout = Dropout(settings.dropout)
        self._layers = [DecoderLayer(settings) for _ in range(settings.decoder_layers)]
        self.layers = nn.ModuleList(self._layers)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """Teacher forcing: (batch, tokens) -> logits (batch, tokens, vocabulary).

        In a packed row each sentence begins with START.
        """
        own = tokens != PAD
        if mask.dtype != torch.bool:
            own = own * (tokens == START).cumsum(1)
        earlier = torch.ones(tokens.shape[1:] * 2, dtype=torch.bool, device=tokens.device).tril()
        cache = Cache(self._project(memory), barred(visible(own, mask), memory))
        own_bias = barred(earlier & visible(own, own), memory)
        return self._decode(tokens, positions_in(own), own_bias, cache)[0]

    def embed_source(self, tokens: Tensor) -> Tensor:
        return self.embedding(tokens)

    def attention(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, steps): the last layer's, averaged over its heads."""
        last, queries = self._layers[-1].source_attention, []
        with last.query.register_forward_hook(lambda _, __, output: queries.append(output)):
            self(tokens, memory, mask)
        cache = self.start(memory, mask)
        keys = cache.source[-1][0]
        return last.weights(last.split_heads(queries[0]), keys, cache.source_bias).mean(1)

    def start(self, memory: Tensor, mask: Tensor) -> Cache:
        return Cache(self._project(memory), barred(visible(mask, mask), memory))

    def step(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        position = tokens.new_tensor([cache.past[0][0].shape[2] if cache.past else 0])
        logits, cache = self._decode(tokens.reshape(-1, 1), position, None, cache)
        return logits.view(*tokens.shape, -1), cache

    def reorder(self, cache: Cache, sentences: Tensor | None, hypotheses: Tensor) -> Cache:
        past = [(keys[hypotheses], values[hypotheses]) for keys, values in cache.past or []]
        if sentences is None:
            return Cache(cache.source, cache.source_bias, past)
        source = [(keys[sentences], values[sentences]) for keys, values in cache.source]
        return Cache(source, cache.source_bias[sentences], past)

    def _project(self, memory: Tensor) -> list[KeysAndValues]:
        return [layer.source_attention.project(memory) for layer in self._layers]

    def _decode(
        self, tokens: Tensor, positions: Tensor, own_bias: Tensor | None, cache: Cache
    ) -> tuple[Tensor, Cache]:
        x = self.token_dropout(in_working_precision(self.embedding(tokens)))
        x = self.dropout(self.word_norm(x + sinusoids(positions, x)))
        past = []
        for index, layer in enumerate(self._layers):
            before = cache.past[index] if cache.past else None
            x, seen = layer(x, before, own_bias, cache.source[index], cache.source_bias)
            past.append(seen)
        return self.embedding.logits(self.norm(x)), Cache(cache.source, cache.source_bias, past)
