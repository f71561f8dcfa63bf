"""One SentencePiece vocabulary for text and glosses, so that a gloss shares its word's pieces."""

import io
import logging
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Literal

import numpy as np
import sentencepiece

from signtext.core.accounting import counted

log = logging.getLogger(__name__)

PAD, UNKNOWN, START, END = range(4)

SubwordKind = Literal["unigram", "bpe", "word"]


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=model)

    @classmethod
    def learn(cls, lines: Iterable[str], kind: SubwordKind, size: int) -> "Subwords":
        """At most `size` pieces: fewer for little text, more if it has more characters."""
        lines = [_plain(line) for line in lines]
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type=kind,
            vocab_size=max(size, len(set().union(*lines)) + END + 2),
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            num_threads=1,
            minloglevel=2,
        )
        learnt = cls(model.getvalue())
        # The trainer skips very long lines, markup such as "<s>", and the rarest of millions.
        if not (unspelt := learnt._unspelt(lines)):
            return learnt
        if kind == "word" and len(learnt) >= size:
            (note,) = counted("rare words that the model cannot write", sorted(unspelt))
            log.warning("warning: %s; raise subwords.size to keep them", note)
            return learnt
        return learnt.extended(lines)

    def extended(self, lines: Iterable[str]) -> "Subwords":
        """With pieces added at the end for whatever these lines hold that it cannot spell."""
        schema = import_module("sentencepiece.sentencepiece_model_pb2")
        model = schema.ModelProto.FromString(self.model)
        unknown = self._unspelt(lines)
        if model.trainer_spec.model_type != schema.TrainerSpec.WORD:
            unknown = set().union(*unknown)
        rarest = min(piece.score for piece in model.pieces)
        for piece in sorted(unknown):
            model.pieces.add(piece=piece, score=rarest)
        return Subwords(model.SerializeToString())

    def _unspelt(self, lines: Iterable[str]) -> set[str]:
        words = {word for line in lines for word in line.lower().split()}
        return {
            piece
            for word in words
            if UNKNOWN in (tokens := self._pieces.encode(word))
            for token, piece in zip(tokens, self._pieces.encode_as_pieces(word), strict=True)
            if token == UNKNOWN
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subwords) and self.model == other.model

    def __len__(self) -> int:
        return self._pieces.get_piece_size()

    def encode(self, text: str) -> np.ndarray:
        """The pieces of lowercased text, then END."""
        return np.array([*self._pieces.encode(_plain(text)), END])

    def decode(self, tokens: Sequence[int]) -> str:
        return self._pieces.decode(list(tokens))
