"""One network, run over a list of inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
import torch

from signtext.core.features import Floats, FrontEndSettings
from signtext.features.front_ends import front_end
from signtext.models.batching import group_by_length
from signtext.models.network import Network, Sizes
from signtext.models.reranking import reranked
from signtext.models.search import Hypothesis, Steps, beam_search
from signtext.models.settings import NetworkSettings, SearchSettings
from signtext.models.spotting import Spotted, Spotter, steps_seen
from signtext.runtime.memory import keep_freed_memory
from signtext.text.pretrained_subwords import PretrainedSubwords
from signtext.translation.vocabulary import Vocabulary

Input = Floats | tuple[str, ...]
"""Prepared rows, or glosses; or frames, for a network whose backbone is learning."""

_STEPS_IN_BATCH = 4096
_ACCELERATOR_BATCHES = 2
_MANY_INPUTS = 64
_ORDINARY_BEAM = 8
_MOST_TOKENS = 256
_NEIGHBOURS = 3
_ALTERNATIVES = 7


@dataclass(frozen=True, slots=True)
class Reading:
    """What a model made of one input. A side that the model lacks is None."""

    signs: tuple[Spotted, ...] | None = None
    glosses: tuple[str, ...] | None = None
    text: str | None = None
    tokens: tuple[int, ...] = ()
    """That the decoder wrote, without END."""
    text_probability: float = 1.0
    """The geometric mean over the text's tokens."""
    alternatives: tuple[str, ...] = ()
    bare: bool = False
    """No hypothesis kept to the glosses, so the text is their words alone."""
    doubt: str | None = None
    """Why the text cannot be trusted to say what the glosses do."""
    familiarity: float = 0.0
    """How like the training data the input is, up to 1."""
    crowding: float = 0.0
    """How like other signs the recognised ones are, up to 1."""


def build_network(
    settings: NetworkSettings, reads: FrontEndSettings | None, vocabulary: Vocabulary
) -> Network:
    subwords = vocabulary.writing.subwords if vocabulary.writing else None
    sizes = Sizes(
        row_width=reads.width if reads else 0,
        row_parts=front_end(reads.kind).parts if reads else 1,
        tokens=len(subwords or ()),
        glosses=len(vocabulary.glosses),
        pretrained=subwords.config if isinstance(subwords, PretrainedSubwords) else None,
    )
    return Network(settings, sizes)


def encoder_source(item: Input, vocabulary: Vocabulary) -> np.ndarray:
    if isinstance(item, np.ndarray):
        return item
    assert vocabulary.writing is not None
    return vocabulary.writing.encode_glosses(item)


@dataclass(frozen=True, slots=True)
class Stage:
    network: Network
    search: SearchSettings
    vocabulary: Vocabulary

    @torch.inference_mode()
    def run(self, inputs: Sequence[Input]) -> list[Reading]:
        """One reading an input, whatever it is batched with."""
        if len(inputs) >= _MANY_INPUTS:
            keep_freed_memory()
        sources = [encoder_source(item, self.vocabulary) for item in inputs]
        steps = [self.network.steps_of(source) for source in sources]
        readings = {}
        budget = _STEPS_IN_BATCH // -(-self.search.beam // _ORDINARY_BEAM)
        budget *= 1 if self.network.device.type == "cpu" else _ACCELERATOR_BATCHES
        for batch in group_by_length(steps, budget):
            memory, mask = self.network.read([sources[index] for index in batch])
            beams: list[list[Hypothesis]] = [[] for _ in batch]
            if self.network.decoder is not None:
                limits = [min(2 * steps[index] + 16, _MOST_TOKENS) for index in batch]
                decoder: Steps[Any] = self.network.decoder
                beams = beam_search(decoder, memory, mask, limits, self.search)
            if self.search.back_weight:
                beams = reranked(self.network, [sources[i] for i in batch], beams, self.search)
            for index, states, beam in zip(batch, memory, beams, strict=True):
                seen = self._recognise(states[: steps[index]], sources[index])
                readings[index] = self._write(seen, beam, inputs[index])
        return [readings[index] for index in range(len(inputs))]

    def _recognise(self, states: torch.Tensor, rows: np.ndarray) -> Reading:
        head = self.network.gloss_head
        if head is None:
            return Reading(familiarity=self.network.familiarity(states))
        spotter = Spotter(head, self.search, self.vocabulary.prior, self.vocabulary.twins_of)
        if self.network.settings.gloss_head == "spans":
            seen = np.ones(len(states), bool)
            if self.network.backbone is None:
                seen = steps_seen(rows, self.network.settings.rows_per_step)
            signs = tuple(spotter.by_spans(states, seen))
        else:
            signs = tuple(spotter.by_ctc(states))
        glosses = tuple(self.vocabulary.glosses[sign.gloss] for sign in signs)
        if not signs:
            return Reading((), ())
        fit, crowding = fmean(sign.fit for sign in signs), fmean(map(self._crowding, signs))
        return Reading(signs, glosses, familiarity=fit, crowding=crowding)

    def _crowding(self, sign: Spotted) -> float:
        """Among near-identical signs the model is wrong more often than its own odds say."""
        means = self.network.familiar
        if means is None:
            return 0.0
        likeness = means @ means[sign.gloss]
        likeness[[sign.gloss, *self.vocabulary.twins_of.get(sign.gloss, ())]] = 0
        return float(likeness.topk(min(_NEIGHBOURS, len(means))).values.mean())

    def _write(self, seen: Reading, beam: list[Hypothesis], item: Input) -> Reading:
        vocabulary, writing = self.vocabulary, self.vocabulary.writing
        if not beam or writing is None:
            return seen
        if not len(item):
            return replace(seen, text="", text_probability=0.0)
        texts: dict[str, Hypothesis] = {}
        for hypothesis in beam:
            texts.setdefault(writing.decode(hypothesis.tokens), hypothesis)
        kept, doubt = list(texts), None
        glosses = item if isinstance(item, tuple) else seen.glosses
        if glosses and vocabulary.glosses:
            scores = {text: hypothesis.score for text, hypothesis in texts.items()}
            kept, doubt = vocabulary.guard.choose(scores, glosses)
            if unknown := [gloss for gloss in glosses if gloss not in vocabulary.ids]:
                doubt = f"unknown glosses: {' '.join(unknown)}"
            if not kept:
                chance = max(hypothesis.per_token for hypothesis in texts.values())
                words = vocabulary.bare_words(glosses)
                return replace(seen, text=words, text_probability=chance, bare=True, doubt=doubt)
        best, *others = kept
        return replace(
            seen,
            text=best,
            tokens=texts[best].tokens,
            text_probability=texts[best].per_token,
            alternatives=tuple(others[:_ALTERNATIVES]),
            doubt=doubt,
        )
