"""A pretrained model's own tokeniser, cut to the pieces that the training text uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from signtext.runtime.extras import require
from signtext.runtime.hub import from_hub
from signtext.text.subwords import END, UNKNOWN


@dataclass(frozen=True)
class PretrainedSubwords:
    config: dict[str, Any]
    """Of the model that it belongs to."""
    tokeniser: str
    """As the `tokenizers` library writes it, in JSON."""
    kept: tuple[int, ...]
    """The published id of each of our tokens, from PAD, UNKNOWN, START and END on."""

    def __post_init__(self) -> None:
        known = range(self._pieces.get_vocab_size())
        if len(self.kept) <= END or not all(piece in known for piece in self.kept):
            raise ValueError("its kept pieces are not its tokeniser's")

    @classmethod
    def learn(cls, lines: Iterable[str], name: str) -> "PretrainedSubwords":
        config = from_hub("AutoConfig", name, "pretrained").to_dict()
        pieces = from_hub("AutoTokenizer", name, "pretrained")
        start = config.get("decoder_start_token_id")
        start = pieces.eos_token_id if start is None else start
        special = (pieces.pad_token_id, pieces.unk_token_id, start, pieces.eos_token_id)
        return cls(config, pieces.backend_tokenizer.to_str(), special).extended(lines)

    def extended(self, lines: Iterable[str]) -> "PretrainedSubwords":
        encoded = self._pieces.encode_batch_fast(list(lines), add_special_tokens=False)
        new = set().union(*(line.ids for line in encoded)) - set(self.kept)
        return replace(self, kept=(*self.kept, *sorted(new)))

    def __len__(self) -> int:
        return len(self.kept)

    def encode(self, text: str) -> np.ndarray:
        """The pieces of text in its own case, then END."""
        theirs = self._pieces.encode(text, add_special_tokens=False).ids
        return np.array([*(self._ours.get(piece, UNKNOWN) for piece in theirs), END])

    def decode(self, tokens: Sequence[int]) -> str:
        return self._pieces.decode([self.kept[token] for token in tokens]).strip()

    @cached_property
    def _ours(self) -> dict[int, int]:
        return {piece: token for token, piece in enumerate(self.kept) if token > END}

    @cached_property
    def _pieces(self) -> Any:
        tokenizers = require("tokenizers", "pretrained")
        try:
            pieces = tokenizers.Tokenizer.from_str(self.tokeniser)
        except Exception as error:  # The library raises nothing narrower.
            raise ValueError(f"its tokeniser: {error}") from None
        pieces.no_padding()
        pieces.no_truncation()
        return pieces
