"""A Hugging Face encoder-decoder as the decoder: our encoder's states stand in for its words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from signtext.core.errors import SigntextError
from signtext.models.settings import NetworkSettings
from signtext.system.hub import whole_model
from signtext.system.plugins import require
from signtext.text.subwords import END, PAD, START, decoder_family


@dataclass(frozen=True, slots=True)
class State:
    encoded: Tensor
    mask: Tensor
    cache: Any = None

    def reordered(self, sentences: Tensor | None, hypotheses: Tensor) -> "State":
        self.cache.reorder_cache(hypotheses)
        return State(self.encoded[hypotheses], self.mask[hypotheses], self.cache)


class PretrainedDecoder(nn.Module):
    """Its vocabulary is cut to the training text's pieces, which saves most of its weights."""

    word_size: Tensor

    def __init__(self, width: int | None, config: Mapping[str, Any], tokens: int) -> None:
        """`width` is the encoder's, or None where the source is tokens."""
        super().__init__()
        self.language_model = _built(config, tokens)
        self.width: int = self.language_model.config.d_model
        self.projection = nn.Linear(width, self.width) if width else None
        self.register_buffer("word_size", torch.ones(()))

    @torch.no_grad()
    def load_published(self, settings: NetworkSettings, pieces: Sequence[int]) -> None:
        """`pieces` holds the id of each of our tokens. Added characters follow the published."""
        tokenizer, published = whole_model(
            "AutoModelForSeq2SeqLM", settings.pretrained, "pretrained"
        )
        theirs, size = published.state_dict(), published.config.vocab_size
        known = [piece for piece in pieces if piece < len(tokenizer)]
        assert known == list(pieces[: len(known)])
        for name, ours in self.language_model.state_dict().items():
            weights = theirs[name]
            if weights.shape != ours.shape:
                axis = weights.shape.index(size)
                weights = _grown(weights.index_select(axis, torch.tensor(known)), axis, len(pieces))
            ours.copy_(weights)
        # States far smaller than its words would be drowned by what its first layer adds to them.
        words = torch.arange(len(pieces), device=self.word_size.device)
        self.word_size.copy_(self.embed_source(words).square().mean().sqrt())

    def forward(self, tokens: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """Teacher forcing: (batch, tokens) -> logits (batch, tokens, vocabulary)."""
        return self._decode(tokens, self.start(memory, mask), use_cache=False).logits

    def embed_source(self, tokens: Tensor) -> Tensor:
        return self.language_model.get_encoder().embed_tokens(tokens)

    def start(self, memory: Tensor, mask: Tensor) -> State:
        most = getattr(self.language_model.config, "max_position_embeddings", math.inf)
        if mask.shape[1] > most:
            raise SigntextError(
                f"a sentence has more than the {most} steps that its decoder reads; cut it "
                "shorter, or train with more network.rows_per_step"
            )
        words = self.projection(memory) * self.word_size if self.projection else memory
        encoded = self.language_model.get_encoder()(inputs_embeds=words, attention_mask=mask)
        return State(encoded.last_hidden_state, mask)

    def step(
        self, tokens: Tensor, state: State, attend: bool
    ) -> tuple[Tensor, State, Tensor | None]:
        output = self._decode(
            tokens.reshape(-1, 1), state, use_cache=True, output_attentions=attend
        )
        looks = output.cross_attentions[-1].mean(1).view(*tokens.shape, -1) if attend else None
        state = State(state.encoded, state.mask, output.cache)
        return output.logits.view(*tokens.shape, -1), state, looks

    def _decode(self, tokens: Tensor, state: State, **options: bool) -> Any:
        return self.language_model(
            encoder_outputs=(state.encoded,),
            attention_mask=state.mask,
            decoder_input_ids=tokens,
            cache=state.cache,
            **options,
        )


def _grown(table: Tensor, axis: int, size: int) -> Tensor:
    """With new rows that are spread as the old ones are, so that each can be told apart."""
    spread, mean = torch.std_mean(table, axis, keepdim=True)
    shape = list(table.shape)
    shape[axis] = size - shape[axis]
    # The seed is fixed so that tied tables, which are filled in turn, get the same rows.
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    return torch.cat([table, mean + spread * noise], axis)


def _built(config: Mapping[str, Any], tokens: int) -> Any:
    family = decoder_family(config)
    transformers = require("transformers", "pretrained")
    kind = transformers.CONFIG_MAPPING[family]
    # A stored configuration gives sizes alone. Other keys could name code to fetch and run.
    known = kind().to_dict().keys() - {"architectures", "dtype", "model_type"}
    values = {key: config[key] for key in known & config.keys() if not key.startswith("_")}
    values |= {"vocab_size": tokens, "pad_token_id": PAD, "bos_token_id": START}
    values |= {"eos_token_id": END, "decoder_start_token_id": START, "forced_eos_token_id": None}
    values |= {"return_dict": True}
    try:
        built = kind(**values)
    except Exception as error:  # Its checks raise a class of their own.
        raise ValueError(f"the configuration of its decoder: {error}") from None
    # T5's constructor rewrites this key, which is false in Flan-T5.
    built.scale_decoder_outputs = bool(config.get("scale_decoder_outputs", True))
    model = transformers.AutoModelForSeq2SeqLM.from_config(built, attn_implementation="eager")
    # Flan-T5 and mT5 have an output layer of their own, though their configurations tie it.
    model.lm_head.weight = nn.Parameter(model.lm_head.weight.detach().clone())
    return model
