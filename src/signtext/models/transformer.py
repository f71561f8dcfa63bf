"""The pre-norm Transformer encoder and decoder."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from signtext.models.beam_cache import BeamCache
from signtext.models.embeddings import TokenEmbedding
from signtext.models.layers import (
    Attention,
    Dropout,
    FeedForward,
    KeysAndValues,
    barred,
    in_working_precision,
    position_codes,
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
            x = x + position_codes(mask, x)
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
        own_bias: Tensor,
        source: KeysAndValues,
        source_bias: Tensor,
        with_past: Callable[[KeysAndValues], KeysAndValues] | None = None,
    ) -> Tensor:
        """`x` is (batch, tokens, width). In a search, those tokens are the newest of a beam."""
        normed, attention = self.self_norm(x), self.self_attention
        own = attention.project(normed)
        x = x + attention(normed, with_past(own) if with_past else own, own_bias)
        x = x + self.source_attention(self.source_norm(x), source, source_bias)
        return x + self.feed_forward(x)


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
        source_bias = barred(visible(own, mask), memory)
        own_bias = barred(earlier & visible(own, own), memory)
        x = self._embed(tokens, position_codes(own, memory))
        for layer in self._layers:
            x = layer(x, own_bias, layer.source_attention.project(memory), source_bias)
        return self.embedding.logits(self.norm(x))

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

    def start(self, memory: Tensor, mask: Tensor) -> BeamCache:
        source = [layer.source_attention.project(memory) for layer in self._layers]
        return BeamCache(source, barred(visible(mask, mask), memory))

    def step(self, tokens: Tensor, cache: BeamCache) -> tuple[Tensor, BeamCache]:
        cache.advance(tokens.shape[1])
        x = self._embed(tokens, sinusoids(cache.steps, self.embedding.weight)[-1])
        for index, layer in enumerate(self._layers):
            with_past = partial(cache.with_past, index)
            x = layer(x, cache.own_bias, cache.source[index], cache.source_bias, with_past)
        return self.embedding.logits(self.norm(x)), cache

    def reorder(self, cache: BeamCache, sentences: Tensor | None, hypotheses: Tensor) -> BeamCache:
        cache.reorder(sentences, hypotheses)
        return cache

    def _embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        x = self.token_dropout(in_working_precision(self.embedding(tokens)))
        return self.dropout(self.word_norm(x + positions.to(x.dtype)))
