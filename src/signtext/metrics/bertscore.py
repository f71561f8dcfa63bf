"""BERTScore's F1 (Zhang et al. 2020), without IDF weights or rescaling.

The matching is here because the authors' package is no longer kept up with transformers, and
torchmetrics 1.9 pairs the wrong sentences after it has sorted them by length.
"""

from collections.abc import Sequence

from signtext.core.errors import SigntextError
from signtext.system.hub import from_hub
from signtext.system.plugins import require
from signtext.system.workers import progress_bar

try:
    import torch

    from signtext.system.devices import choose_device
except ModuleNotFoundError:
    require("torch", "bertscore")
    raise

DEFAULT_MODEL = "google-bert/bert-base-multilingual-cased"
# The layers that the metric's authors found to agree best with people.
_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "distilbert-base-uncased": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}
_PAIRS_AT_ONCE = 16
_MAX_TOKENS = 512


class BertScorer:
    """`model` is a Hugging Face name or a folder."""

    def __init__(self, model: str | None = None, layer: int | None = None) -> None:
        model = model or DEFAULT_MODEL
        self._tokenizer = from_hub("AutoTokenizer", model, "bertscore", add_prefix_space=True)
        self._encoder = from_hub("AutoModel", model, "bertscore")
        self._encoder.to(choose_device())
        last = self._encoder.config.num_hidden_layers
        self._layer = _LAYERS.get(model.rpartition("/")[2], last) if layer is None else layer
        if not 0 <= self._layer <= last:
            raise SigntextError(f"{model} has layers 0 to {last}, not {self._layer}")
        self.name = f"{model}@L{self._layer}"

    def f1(self, hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
        """A fraction for each pair; 0 where a side is empty."""
        scores: list[float] = []
        with progress_bar() as bar:
            for start in bar.track(range(0, len(references), _PAIRS_AT_ONCE), description="BERT"):
                block = slice(start, start + _PAIRS_AT_ONCE)
                scores += map(
                    _match, self._embed(hypotheses[block]), self._embed(references[block])
                )
        return scores

    @torch.inference_mode()
    def _embed(self, lines: Sequence[str]) -> list[torch.Tensor]:
        """For each line, tokens x width, of unit length, with its start and end marks."""
        batch = self._tokenizer(
            [line.strip() for line in lines],
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        ).to(self._encoder.device)
        states = self._encoder(**batch, output_hidden_states=True).hidden_states[self._layer]
        states = torch.nn.functional.normalize(states.float(), dim=-1)
        return [row[real] for row, real in zip(states, batch.attention_mask.bool(), strict=True)]


def _match(guessed: torch.Tensor, wanted: torch.Tensor) -> float:
    if min(len(guessed), len(wanted)) <= 2:
        return 0.0
    # The start and end marks can be a token's best match, but are not scored themselves.
    similarity = guessed @ wanted.T
    precision, recall = similarity[1:-1].amax(1).mean(), similarity[:, 1:-1].amax(0).mean()
    return float(2 * precision * recall / (precision + recall))
