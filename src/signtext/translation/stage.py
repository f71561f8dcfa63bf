"""One network, run over a list of inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean

import numpy as np

from signtext.decoding.beam import Hypothesis, beam_search, reranked
from signtext.decoding.spotting import SPOTTERS, Spotted, Spotter, steps_seen
from signtext.engines.engine import Engine
from signtext.models.batching import group_by_shape
from signtext.models.settings import SearchSettings
from signtext.runtime.threads import on_all_cores
from signtext.translation.vocabulary import Input, Vocabulary

_STEPS_IN_BATCH = 4096
# More would push a step's scores out of the processor's cache.
_HYPOTHESES_IN_BATCH = 256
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


@dataclass(frozen=True)
class Stage:
    """One network, with the search that decodes it."""

    engine: Engine
    search: SearchSettings
    vocabulary: Vocabulary

    @cached_property
    def spotter(self) -> Spotter | None:
        """None for a network with no gloss head."""
        kind, known = SPOTTERS.get(self.engine.settings.gloss_head), self.vocabulary
        return kind(self.engine, self.search, known.prior, known.twins_of) if kind else None

    def run(self, inputs: Sequence[Input]) -> list[Reading]:
        """One reading an input, whatever it is batched with."""
        engine, sources = self.engine, [*map(self.vocabulary.source, inputs)]
        most = _HYPOTHESES_IN_BATCH // (self.search.beam if engine.settings.decoder_layers else 1)
        sizes = (engine.batch_scale * size for size in (_STEPS_IN_BATCH, most))
        batches = group_by_shape([*map(engine.steps_of, sources)], *sizes)
        read = partial(self._read_batch, inputs, sources)
        found = on_all_cores(read, batches) if engine.side_by_side else map(read, batches)
        readings = {index: reading for batch in found for index, reading in batch.items()}
        return [readings[index] for index in range(len(inputs))]

    def _read_batch(
        self, inputs: Sequence[Input], sources: Sequence[np.ndarray], batch: Sequence[int]
    ) -> dict[int, Reading]:
        engine, own = self.engine, [sources[index] for index in batch]
        encoded, steps = engine.encode(own), [*map(engine.steps_of, own)]
        beams: list[list[Hypothesis]] = [[] for _ in batch]
        if engine.settings.decoder_layers:
            limits = [min(2 * count + 16, _MOST_TOKENS) for count in steps]
            beams = beam_search(engine, encoded, limits, self.search)
        if self.search.back_weight:
            beams = reranked(engine, own, beams, self.search)
        return {
            index: self._write(self._recognise(states[:count], sources[index]), beam, inputs[index])
            for index, states, count, beam in zip(batch, encoded.memory, steps, beams, strict=True)
        }

    def _recognise(self, states: np.ndarray, rows: np.ndarray) -> Reading:
        if self.spotter is None:
            return Reading(familiarity=self.engine.familiarity(states))
        signs = tuple(
            self.spotter.spot(states, steps_seen(rows, len(states), self.engine.settings))
        )
        glosses = tuple(self.vocabulary.glosses[sign.gloss] for sign in signs)
        if not signs:
            return Reading((), ())
        fit = fmean(sign.fit for sign in signs)
        crowding = fmean(self._crowding(sign.gloss) for sign in signs)
        return Reading(signs, glosses, familiarity=fit, crowding=crowding)

    @cached_property
    def _crowding_of(self) -> dict[int, float]:
        return {}

    def _crowding(self, gloss: int) -> float:
        """Among near-identical signs the model is wrong more often than its own odds say."""
        if (means := self.engine.familiar) is None:
            return 0.0
        if gloss not in self._crowding_of:
            # Not a matrix product, whose idle threads would spin on the tracker's cores.
            likeness = np.einsum("gw,w->g", means, means[gloss])
            likeness[[gloss, *self.vocabulary.twins_of.get(gloss, ())]] = 0
            self._crowding_of[gloss] = float(np.sort(likeness)[-_NEIGHBOURS:].mean())
        return self._crowding_of[gloss]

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
