"""Paraphrases sampled from a Hugging Face model, causal or sequence-to-sequence."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from signtext.core.accounting import Unused
from signtext.core.errors import InputError
from signtext.rephrasing.backend import (
    EXTRA,
    PREFIX,
    draws_for,
    has_thinking,
    is_refusal,
    sentences_in,
)
from signtext.system.hub import from_hub, whole_model
from signtext.system.plugins import require

try:
    import torch

    from signtext.system.devices import choose_device, gains_from_bfloat16
except ModuleNotFoundError:
    require("torch", EXTRA)
    raise

log = logging.getLogger(__name__)

DEFAULT_MODEL = "google/flan-t5-base"
_INSTRUCTION = "Paraphrase the sentence."
# Without examples, a small causal model goes on with the sentence or answers it.
_EXAMPLES = (
    ("Now I'm going to show you how it works.", "Next I will show you the way it works."),
    ("Is that hard?", "Is it difficult?"),
)
_TEMPERATURE = 0.8
_TOP_K = 20
_TOKENS_AT_ONCE = 8192


class LocalModel:
    def __init__(self, model: str | None, seed: int, device: str) -> None:
        require("transformers", EXTRA)
        self._model, self._seed, self._device = model or DEFAULT_MODEL, seed, choose_device(device)
        label = self._model
        if (folder := Path(self._model).expanduser()).is_dir():
            self._model, label = str(folder), _fingerprint(folder)
        self.name = f"model:{label},seed={seed}"

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        dtype = torch.bfloat16 if gains_from_bfloat16(self._device) else torch.float32
        auto = _auto_class(from_hub("AutoConfig", self._model, EXTRA))
        tokenizer, network = whole_model(
            auto, self._model, EXTRA, dtype=dtype, use_safetensors=True
        )
        return tokenizer, network.to(self._device)

    def propose(self, texts: Sequence[str], count: int) -> Iterator[dict[str, list[str]]]:
        unused = Unused()
        yield from self._batches(texts, count, unused)
        for note in unused.notes():
            log.warning("warning: %s", note)

    def _batches(
        self, texts: Sequence[str], count: int, unused: Unused
    ) -> Iterator[dict[str, list[str]]]:
        tokenizer, network = self._loaded
        room = getattr(network.config, "max_position_embeddings", None) or float("inf")
        batch: dict[str, list[int]] = {}
        # Longest first: little is padded, and memory that will not do fails at once.
        sizes = dict(zip(texts, map(len, map(tokenizer.tokenize, texts)), strict=True))
        for text in sorted(texts, key=lambda text: -sizes[text]):
            prompt = self._prompt(text)
            if not batch:
                most_new = _most_new_tokens(sizes[text])
                width = len(prompt) + most_new
                if width > room:
                    log.warning("warning: too long for %s: %.40r", self._model, text)
                    yield {text: []}
                    continue
            batch[text] = prompt
            if (len(batch) + 1) * count * width > _TOKENS_AT_ONCE:
                yield self._sample(batch, sizes, count, unused)
                batch = {}
        if batch:
            yield self._sample(batch, sizes, count, unused)

    def _prompt(self, text: str) -> list[int]:
        tokenizer, network = self._loaded
        asked = PREFIX + " ".join(text.split())
        if network.config.is_encoder_decoder:
            return tokenizer.encode(f"{_INSTRUCTION}\n{asked}")
        if tokenizer.chat_template is None:
            shown = "".join(f"{PREFIX}{old}\nresult: {new}\n" for old, new in _EXAMPLES)
            return tokenizer.encode(f"{shown}{asked}\nresult:")
        turns = [turn for old, new in _EXAMPLES for turn in (PREFIX + old, new)] + [asked]
        # Not a system message, which some templates refuse.
        turns[0] = f"{_INSTRUCTION}\n{turns[0]}"
        chat = [
            {"role": "assistant" if at % 2 else "user", "content": turn}
            for at, turn in enumerate(turns)
        ]
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, enable_thinking=False, return_dict=False
        )
        # Some templates open the reasoning whatever they are told, and the reply would be that.
        opener = tokenizer.decode(prompt[-16:]).rstrip().rpartition("<")[2]
        if opener.endswith(">") and opener[0] != "/" and has_thinking(f"<{opener}"):
            prompt += tokenizer.encode(f"\n</{opener}\n\n", add_special_tokens=False)
        return prompt

    @cached_property
    def _stops(self) -> list[int]:
        """The tokens that end a reply or its first line."""
        tokenizer, network = self._loaded
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        own = network.generation_config.eos_token_id
        ends = [tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])]
        newlines = [token for token, piece in enumerate(pieces) if "\n" in piece]
        return [token for token in ends if token is not None] + newlines

    @torch.inference_mode()
    def _sample(
        self, prompts: dict[str, list[int]], sizes: dict[str, int], count: int, unused: Unused
    ) -> dict[str, list[str]]:
        tokenizer, network = self._loaded
        causal = not network.config.is_encoder_decoder
        side = "left" if causal else "right"
        rows = [torch.tensor(prompt, device=self._device) for prompt in prompts.values()]
        pad = torch.nn.utils.rnn.pad_sequence
        tokens = pad(rows, batch_first=True, padding_value=self._stops[0], padding_side=side)
        mask = pad([torch.ones_like(row) for row in rows], batch_first=True, padding_side=side)
        draws = [draws_for(f"{n} {text}", self._seed) for text in prompts for n in range(count)]
        limits = [_most_new_tokens(sizes[text]) for text in prompts for _ in range(count)]
        written = network.generate(
            input_ids=tokens.repeat_interleave(count, 0),
            attention_mask=mask.repeat_interleave(count, 0),
            logits_processor=[lambda _, scores: _drawn(scores, draws)],
            do_sample=False,
            num_beams=1,
            min_new_tokens=1,
            max_new_tokens=max(limits),
            eos_token_id=self._stops,
            pad_token_id=self._stops[0],
            **(self._read_once(tokens, mask, count) if causal else {}),
        )[:, tokens.shape[1] if causal else 1 :].tolist()
        stops = set(self._stops)
        found: dict[str, list[str]] = {text: [] for text in prompts}
        texts = [text for text in prompts for _ in range(count)]
        for text, row, limit in zip(texts, written, limits, strict=True):
            # A reply that has not ended by its limit is half a sentence.
            if ends := [at for at, token in enumerate(row[:limit]) if token in stops]:
                said = row[: ends[0] + 1]
                reply = tokenizer.decode(said, skip_special_tokens=True)
                # The tags of reasoning may be special tokens, which the reply lacks.
                if has_thinking(tokenizer.decode(said)):
                    unused.add("replies left out, which hold reasoning", repr(text[:40]))
                elif is_refusal(reply, text):
                    unused.add("replies left out, which are refusals", repr(text[:40]))
                else:
                    found[text] += sentences_in(reply, text)[:1]
        return found

    def _read_once(self, tokens: torch.Tensor, mask: torch.Tensor, count: int) -> dict[str, Any]:
        """A cache of each prompt for all of its samples; `generate` would read it for each."""
        cache = (
            self._loaded[1]
            .base_model(
                input_ids=tokens[:, :-1],
                attention_mask=mask[:, :-1],
                position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, :-1],
                use_cache=True,
            )
            .cache
        )
        cache.reorder_cache(torch.arange(len(tokens)).repeat_interleave(count))
        return {"cache": cache, "cache_implementation": None}


def _drawn(scores: torch.Tensor, draws: Sequence[Random]) -> torch.Tensor:
    """Scores that allow one sampled token a row. Each row has its own random numbers."""
    best, tokens = scores.topk(min(_TOP_K, scores.shape[1]))
    weights = (best / _TEMPERATURE).softmax(1).tolist()
    chosen = [
        draw.choices(*row) for draw, *row in zip(draws, tokens.tolist(), weights, strict=True)
    ]
    return torch.full_like(scores, -torch.inf).scatter_(1, tokens.new_tensor(chosen), 0)


def _most_new_tokens(size: int) -> int:
    return size + size // 4 + 8


def _auto_class(config: Any) -> str:
    return "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"


def _fingerprint(folder: Path) -> str:
    """A folder's name does not say whether it was trained again."""
    weights = sorted(folder.glob("*.safetensors"))
    if not weights:
        raise InputError(folder, "holds no .safetensors weights; other formats can run code")
    digest = hashlib.sha256()
    for path in weights:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return f"{folder.resolve().name}@{digest.hexdigest()[:12]}"
