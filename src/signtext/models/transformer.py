"""The pre-norm Transformer encoder and decoder."""

from dataclasses import dataclass
from functools import lru_cache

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
        past: KeysAndValues | None,
        own_bias: Tensor,
        source: KeysAndValues,
        source_bias: Tensor,
    ) -> tuple[Tensor, KeysAndValues]:
        """`x` is (batch, tokens, width). Gives it, and the keys and values of all tokens so far."""
        normed, attention = self.self_norm(x), self.self_attention
        own = attention.project(normed)
        if past is not None:
            own = torch.cat([past, own], 3)
        x = x + attention(normed, own, own_bias)
        x = x + self.source_attention(self.source_norm(x), source, source_bias)
        return x + self.feed_forward(x), own


@dataclass(frozen=True, slots=True)
class Cache:
    """A sentence's hypotheses share every token that any of them ever had, and each is barred from
    those that are not its own. So reordering a beam moves no keys or values."""

    source: list[KeysAndValues]
    source_bias: Tensor
    past: list[KeysAndValues] | None = None
    own_bias: Tensor | None = None
    """(sentences, 1, beam, tokens in the past)."""
    steps: int = 0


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
        return self._decode(tokens, position_codes(own, memory), own_bias, cache)[0]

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
        sentences, beam = tokens.shape
        own_bias = _itself(beam, cache.source_bias.dtype, tokens.device).expand(
            sentences, 1, -1, -1
        )
        if cache.own_bias is not None:
            own_bias = torch.cat([cache.own_bias, own_bias], 3)
        position = sinusoids(cache.steps + 1, self.embedding.weight)[-1]
        logits, past = self._decode(tokens, position, own_bias, cache)
        return logits, Cache(cache.source, cache.source_bias, past, own_bias, cache.steps + 1)

    def reorder(self, cache: Cache, sentences: Tensor | None, hypotheses: Tensor) -> Cache:
        assert cache.past is not None and cache.own_bias is not None
        source, source_bias, past = cache.source, cache.source_bias, cache.past
        if sentences is not None:
            source, past = ([x.index_select(1, sentences) for x in xs] for xs in (source, past))
            source_bias = source_bias[sentences]
        tokens = cache.own_bias.shape[-1]
        own_bias = cache.own_bias.reshape(-1, tokens).index_select(0, hypotheses)
        own_bias = own_bias.view(source_bias.shape[0], 1, -1, tokens)
        return Cache(source, source_bias, past, own_bias, cache.steps)

    def _project(self, memory: Tensor) -> list[KeysAndValues]:
        return [layer.source_attention.project(memory).contiguous() for layer in self._layers]

    def _decode(
        self, tokens: Tensor, positions: Tensor, own_bias: Tensor, cache: Cache
    ) -> tuple[Tensor, list[KeysAndValues]]:
        x = self.token_dropout(in_working_precision(self.embedding(tokens)))
        x = self.dropout(self.word_norm(x + positions.to(x.dtype)))
        past = []
        for index, layer in enumerate(self._layers):
            before = cache.past[index] if cache.past else None
            x, seen = layer(x, before, own_bias, cache.source[index], cache.source_bias)
            past.append(seen)
        return self.embedding.logits(self.norm(x)), past


@lru_cache(32)
def _itself(beam: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Of the newest tokens, each hypothesis sees its own."""
    return barred(torch.eye(beam, dtype=torch.bool, device=device), torch.empty(0, dtype=dtype))
