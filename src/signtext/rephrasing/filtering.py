"""Dropping candidates that copy a sentence or change its meaning."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from signtext.rephrasing.backend import EXTRA
from signtext.rephrasing.english import keeps_details, wording
from signtext.system.hub import whole_model
from signtext.system.plugins import require

try:
    import torch

    from signtext.system.devices import choose_device
except ModuleNotFoundError:
    require("torch", EXTRA)
    raise

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LEAST_SIMILARITY = 0.8
_TOKENS_AT_ONCE = 1024


class MeaningFilter:
    def __init__(self, device: str = "auto") -> None:
        require("textblob.en", EXTRA)
        # In bfloat16, a candidate near the threshold would pass on one machine and not another.
        self._tokenizer, self._encoder = whole_model(
            "AutoModel", EMBEDDING_MODEL, EXTRA, dtype=torch.float32
        )
        self._encoder.to(choose_device(device))

    def keep(self, proposed: Mapping[str, Sequence[str]], count: int) -> dict[str, list[str]]:
        """For each text, its first `count` candidates that pass."""
        waiting = {text: _plausible(text, candidates) for text, candidates in proposed.items()}
        kept: dict[str, list[str]] = {text: [] for text in proposed}
        vectors: dict[str, torch.Tensor] = {}
        # Embedding is the cost, so spare candidates wait until they are needed.
        while pairs := [
            (text, candidates.pop(0))
            for text, candidates in waiting.items()
            for _ in range(min(count - len(kept[text]), len(candidates)))
        ]:
            vectors |= self.embed([one for pair in pairs for one in pair if one not in vectors])
            for text, candidate in pairs:
                if vectors[text] @ vectors[candidate] >= LEAST_SIMILARITY:
                    kept[text].append(candidate)
        return kept

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        """Vectors of unit length. Texts of one length go together, so that nothing is padded."""
        by_length: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for text in dict.fromkeys(texts):
            tokens = self._tokenizer.encode(text, truncation=True)
            by_length[len(tokens)][text] = tokens
        vectors: dict[str, torch.Tensor] = {}
        for length, group in by_length.items():
            rows = torch.tensor(list(group.values()), device=self._encoder.device)
            means = [
                self._encoder(input_ids=batch).last_hidden_state.mean(1)
                for batch in rows.split(_TOKENS_AT_ONCE // length)
            ]
            unit = torch.nn.functional.normalize(torch.cat(means)).cpu()
            vectors |= zip(group, unit, strict=True)
        return vectors


def _plausible(text: str, candidates: Sequence[str]) -> list[str]:
    seen = {wording(text)}
    found = []
    for candidate in candidates:
        if wording(candidate) not in seen and keeps_details(text, candidate):
            seen.add(wording(candidate))
            found.append(candidate)
    return found
