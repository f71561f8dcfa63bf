"""One network, run over a list of inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch

from signtext.core.features import Floats, FrontEndSettings
from signtext.features.front_ends import front_end
from signtext.models.batching import group_by_length, pad_sources, steps_of
from signtext.models.network import Network, Sizes
from signtext.models.search import Hypothesis, beam_search
from signtext.models.settings import NetworkSettings, SearchSettings
from signtext.models.spotting import Spotted, Spotter
from signtext.translation.vocabulary import Vocabulary

Input = Floats | tuple[str, ...]
"""Prepared rows, or glosses."""

_STEPS_IN_BATCH = 4096
_MOST_TOKENS = 256
_NEIGHBOURS = 3


@dataclass(frozen=True, slots=True)
class Reading:
    """What a model made of one input. A side that the model lacks is None."""

    signs: tuple[Spotted, ...] | None = None
    glosses: tuple[str, ...] | None = None
    text: str | None = None
    text_probability: float = 1.0
    """The geometric mean over the text's tokens."""
    alternatives: tuple[str, ...] = ()
    bare: bool = False
    """No hypothesis kept to the glosses, so the text is their words alone."""
    familiarity: float = 0.0
    """How like the training data the input is, up to 1."""
    crowding: float = 0.0
    """How like other signs the recognised ones are, up to 1."""


def build_network(
    settings: NetworkSettings, reads: FrontEndSettings | None, vocabulary: Vocabulary
) -> Network:
    sizes = Sizes(
        row_width=reads.width if reads else 0,
        row_parts=front_end(reads.kind).parts if reads else 1,
        tokens=len(vocabulary.writing.subwords) if vocabulary.writing else 0,
        glosses=len(vocabulary.glosses),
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
        rows_per_step = self.network.settings.rows_per_step
        sources = [encoder_source(item, self.vocabulary) for item in inputs]
        steps = [steps_of(source, rows_per_step) for source in sources]
        readings = {}
        for batch in group_by_length(steps, _STEPS_IN_BATCH):
            source, mask = pad_sources(
                [sources[i] for i in batch], rows_per_step, self.network.device
            )
            memory = self.network.encode(source, mask)
            beams: list[list[Hypothesis]] = [[] for _ in batch]
            if self.network.decoder is not None:
                limits = [min(2 * steps[index] + 16, _MOST_TOKENS) for index in batch]
                beams = beam_search(self.network.decoder, memory, mask, limits, self.search)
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
            firsts = np.arange(0, len(rows), self.network.settings.rows_per_step)
            signs = tuple(spotter.by_spans(states, np.logical_or.reduceat(rows.any(1), firsts)))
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
        writing, lexicon = self.vocabulary.writing, self.vocabulary.lexicon
        if not beam or writing is None:
            return seen
        if not len(item):
            return replace(seen, text="", text_probability=0.0)
        texts: dict[str, float] = {}
        for hypothesis in beam:
            per_token = hypothesis.log_probability / (len(hypothesis.tokens) + 1)
            texts.setdefault(writing.decode(hypothesis.tokens), math.exp(per_token))
        if lexicon is not None and isinstance(item, tuple):
            faithful = {text: texts[text] for text in texts if lexicon.keeps_meaning(text, item)}
            # Bare words are clumsy, but a fluent sentence that says something else does harm.
            if not faithful:
                words, chance = self.vocabulary.bare_words(item), max(texts.values())
                return replace(seen, text=words, text_probability=chance, bare=True)
            texts = faithful
        best, *others = texts
        return replace(seen, text=best, text_probability=texts[best], alternatives=tuple(others))
