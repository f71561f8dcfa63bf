"""The residual recurrent encoder and attention decoder of Camgoz et al. (2018)."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from signtext.models.batching import DecoderState, padded_length
from signtext.models.cpu_kernels import Linear, Stepwise, in_working_precision
from signtext.models.heads import TokenEmbedding
from signtext.models.layers import Dropout, barred
from signtext.models.settings import NetworkSettings
from signtext.text.subwords import PAD

_LAYERS = {"gru": nn.GRU, "lstm": nn.LSTM}
_CELLS = {"gru": nn.GRUCell, "lstm": nn.LSTMCell}


class RecurrentEncoder(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.reverses, self.hands_over = settings.direction == "reversed", settings.hands_over_state
        units = settings.width if self.reverses else settings.width // 2
        self.layers = nn.ModuleList(
            _LAYERS[settings.encoder](settings.width, units, bidirectional=not self.reverses)
            for _ in range(settings.encoder_layers)
        )
        self.dropout = Dropout(settings.dropout)
        _xavier(self)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, width) -> the same, in the source's own order.

        For a recurrent decoder, each layer's final state follows as further steps.
        """
        lengths = mask.sum(1)
        x, counts, finals = self._turned(x.float(), lengths), lengths.cpu(), []
        for index, layer in enumerate(self.layers):
            given = self.dropout(x) if index else x
            packed = pack_padded_sequence(given, counts, batch_first=True, enforce_sorted=False)
            packed, final = layer(packed)
            output = pad_packed_sequence(packed, batch_first=True, total_length=mask.shape[1])[0]
            x = x + output if index else output
            parts = final if isinstance(final, tuple) else (final,)
            finals += [part.transpose(0, 1).flatten(1)[:, None] for part in parts]
        return torch.cat([self._turned(x, lengths), *finals * self.hands_over], 1)

    def _turned(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Each sentence back to front, with its padding still at the end."""
        if not self.reverses:
            return x
        order = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
        return x.gather(1, order[..., None].expand_as(x))


class SourceAttention(nn.Module):
    """Luong's scores are products of state and key; Bahdanau's are a small network of their sum."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.width
        self.additive = settings.attention == "bahdanau"
        self.key = Linear(width, width, bias=False)
        if self.additive:
            self.query = Linear(width, width, bias=False)
            self.score = Linear(width, 1, bias=False)
        self.combine = Linear(2 * width, width, bias=False)
        self.activation = nn.Tanh() if settings.attention_tanh else nn.Identity()

    def forward(self, hidden: Tensor, state: "State") -> tuple[Tensor, Tensor]:
        """(hypotheses, width) -> the attention vector, and weights (sentences, beam, steps)."""
        queries = state.stepwise.linear(hidden, self.query.weight) if self.additive else hidden
        queries = queries.view(state.keys.shape[0], -1, hidden.shape[-1])
        if self.additive:
            scores = self.score((queries[:, :, None] + state.keys[:, None]).tanh())[..., 0]
        else:
            scores = queries @ state.keys.transpose(1, 2)
        weights = (scores + state.bias).softmax(-1)
        context = (weights @ state.memory).flatten(0, 1)
        both = torch.cat([context, hidden.to(context.dtype)], -1)
        return self.activation(state.stepwise.linear(both, self.combine.weight)), weights


@dataclass(frozen=True, slots=True)
class State:
    memory: Tensor
    keys: Tensor
    bias: Tensor
    """These three are held once for a sentence's whole beam."""
    cells: list[Tensor]
    """(hypotheses, width): each layer's output and, for an LSTM, its cell."""
    fed: Tensor
    """The last attention vector."""
    stepwise: Stepwise = field(default_factory=Stepwise)

    @classmethod
    def of(cls, state: DecoderState[Tensor]) -> "State":
        memory, keys, bias = state.source
        *cells, fed = (each.flatten(0, 1) for each in state.own)
        return cls(memory, keys, bias, cells, fed)

    def of_first(self, sentences: int) -> "State":
        if sentences >= len(self.fed):
            return self
        memory, keys, bias, fed, *cells = (
            each[:sentences] for each in (self.memory, self.keys, self.bias, self.fed, *self.cells)
        )
        return State(memory, keys, bias, cells, fed, self.stepwise)


class RecurrentDecoder(nn.Module):
    def __init__(self, settings: NetworkSettings, tokens: int) -> None:
        super().__init__()
        width, attends = settings.width, settings.attention != "none"
        embedding = TokenEmbedding if settings.scale_embeddings else nn.Embedding
        self.source_embedding = embedding(tokens, width)
        self.embedding = embedding(tokens, width)
        self.output = TokenEmbedding(tokens, width)
        self.token_dropout = Dropout(settings.token_dropout, whole_steps=True)
        self.dropout = Dropout(settings.dropout)
        self.output_dropout = Dropout(settings.dropout if settings.output_dropout else 0)
        self._layers = [
            _CELLS[settings.decoder](width * (2 if attends and not index else 1), width)
            for index in range(settings.decoder_layers)
        ]
        self.layers = nn.ModuleList(self._layers)
        self.source_attention = SourceAttention(settings) if attends else None
        self._parts = 2 if settings.decoder == "lstm" else 1
        _xavier(self)

    def forward(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """Teacher forcing: (batch, tokens) -> logits (batch, tokens, vocabulary)."""
        real = tokens != PAD
        # With the longest sentences first, those that have ended can be left out of later steps.
        order = real.sum(1).argsort(descending=True, stable=True)
        going = [count for count in real.sum(0).tolist() if count]
        steps = self._unrolled(tokens[order], memory[order], mask[order], going)
        vectors = self.output_dropout(pad_sequence(steps)[order.argsort()])
        spare = tokens.shape[1] - len(going)
        return self.output.logits(functional.pad(vectors, (0, 0, 0, spare)))

    def embed_source(self, tokens: Tensor) -> Tensor:
        return self.source_embedding(tokens)

    def start(self, memory: Tensor, mask: Tensor) -> DecoderState[Tensor]:
        steps = mask.shape[1]
        cells = [memory[:, steps + at][:, None] for at in range(self._parts * len(self.layers))]
        memory = in_working_precision(memory[:, :steps]).contiguous()
        keys = self.source_attention.key(memory) if self.source_attention else memory.clone()
        source = [memory, keys, barred(mask[:, None], keys)]
        return DecoderState(source, [], [*cells, torch.zeros_like(keys[:, :1])])

    def step(
        self, tokens: Tensor, state: DecoderState[Tensor], attend: bool
    ) -> tuple[Tensor, DecoderState[Tensor], Tensor | None]:
        word = in_working_precision(self.embedding(tokens.flatten()))
        after, weights = self._advance(word, State.of(state))
        shape = tokens.shape[0], tokens.shape[1], -1
        own = [each.reshape(shape) for each in (*after.cells, after.fed)]
        return self.output.logits(own[-1]), DecoderState(state.source, [], own), weights

    def _unrolled(
        self, tokens: Tensor, memory: Tensor, mask: Tensor, going: list[int]
    ) -> list[Tensor]:
        """`going` says for each step how many sentences have not ended."""
        state, vectors = State.of(self.start(memory, mask)), []
        words = self.token_dropout(in_working_precision(self.embedding(tokens)))
        for word, count in zip(words.unbind(1), going, strict=False):
            state = state.of_first(count := padded_length(count))
            state, _ = self._advance(word[:count], state)
            vectors.append(state.fed)
        return vectors

    def _advance(self, word: Tensor, state: State) -> tuple[State, Tensor | None]:
        x = torch.cat([word, state.fed], -1) if self.source_attention else word
        cells: list[Tensor] = []
        for index, layer in enumerate(self._layers):
            before = state.cells[index * self._parts :][: self._parts]
            cells += state.stepwise.cell(layer, self.dropout(x), before)
            x = x + cells[-self._parts] if index else cells[-self._parts]
        fed, weights = self.source_attention(x, state) if self.source_attention else (x, None)
        return replace(state, cells=cells, fed=fed), weights


def _xavier(module: nn.Module) -> None:
    for weights in module.parameters():
        if weights.ndim > 1:
            nn.init.xavier_uniform_(weights)
        else:
            nn.init.zeros_(weights)
