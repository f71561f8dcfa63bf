"""A corpus's clips as the batches of one stage, in an order that follows from the seed alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import numpy as np

from signtext.core.clip import Clip, Span
from signtext.corpora.dictionary import Dictionary
from signtext.corpora.joining import join
from signtext.evaluation.inputs import ClipReader
from signtext.features.front_ends import front_end
from signtext.models.batching import group_by_length, steps_of
from signtext.models.spotting import label_steps
from signtext.training.recipe import StageRecipe
from signtext.translation.stage import encoder_source
from signtext.translation.vocabulary import Vocabulary

# Examples are sorted by length within a pool, which bounds both padding and memory.
_POOL = 1024
_DRILL_LENGTHS = (1, 1, 1, 2, 3, 4, 5, 6)


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    source: np.ndarray
    tokens: np.ndarray | None = None
    glosses: np.ndarray | None = None
    step_labels: np.ndarray | None = None
    """For each encoder step, which of `glosses` it shows."""


Position = tuple[int, int]
"""A pool, and how many of its batches have been used."""


class Examples:
    def __init__(
        self,
        clips: Sequence[Clip],
        reader: ClipReader,
        vocabulary: Vocabulary,
        stage: StageRecipe,
        seed: int,
    ) -> None:
        self._clips, self._reader, self._vocabulary = clips, reader, vocabulary
        self._stage, self._seed = stage, seed
        self._gloss_ids = {gloss: index for index, gloss in enumerate(vocabulary.glosses)}
        self._dictionary: Callable[..., Dictionary] = cache(Dictionary.load)

    def batches(self, after: Position) -> Iterator[tuple[list[Example], Position]]:
        """Endless batches, each with the position from which to go on after it."""
        pools_in_epoch = -(-len(self._clips) // _POOL)
        rows_per_step = self._stage.network.rows_per_step
        for pool in count(after[0]):
            epoch, part = divmod(pool, pools_in_epoch)
            order = np.random.default_rng([self._seed, epoch]).permutation(len(self._clips))
            rng = np.random.default_rng([self._seed, epoch, part + 1])
            examples = [self._draw(self._clips[i], rng) for i in order[part::pools_in_epoch]]
            lengths = [steps_of(example.source, rows_per_step) for example in examples]
            groups = group_by_length(lengths, self._stage.training.batch)
            for used, group in enumerate(rng.permutation(len(groups)).tolist(), 1):
                if (pool, used) > after:
                    yield [examples[index] for index in groups[group]], (pool, used)

    def _draw(self, clip: Clip, rng: np.random.Generator) -> Example:
        network, reads = self._stage.network, self._reader.reads
        if clip.dictionary is not None and reads is not None:
            dictionary = self._dictionary(clip.dictionary)
            glosses = clip.glosses or ()
            if rng.random() < self._stage.training.drills:
                drawn = rng.integers(len(dictionary.signs), size=rng.choice(_DRILL_LENGTHS))
                glosses = tuple(dictionary.signs[index].gloss for index in drawn)
            hands, spans = join(dictionary, glosses, rng, reads.rate, distort=True)
            clip = replace(clip, glosses=glosses, gloss_spans=tuple(spans))
            source, start, rate = front_end(reads.kind).prepare(hands), 0.0, reads.rate
        elif reads is not None:
            rows = self._reader.rows(clip)
            source, start, rate = rows.values, rows.start, rows.rate
        else:
            source = encoder_source(clip.glosses or (), self._vocabulary)

        example = Example(clip.id, source)
        if network.decoder_layers and self._vocabulary.writing:
            tokens = self._vocabulary.writing.subwords.encode(clip.text or "")
            example = replace(example, tokens=tokens)
        if network.gloss_head != "none":
            ids = np.array([self._gloss_ids[gloss] for gloss in clip.glosses or ()], np.int64)
            example = replace(example, glosses=ids)
        if network.gloss_head == "spans":
            in_steps: list[Span] = (
                (np.array(clip.gloss_spans) - start) * rate / network.rows_per_step
            ).tolist()
            labels = label_steps(in_steps, steps_of(source, network.rows_per_step))
            example = replace(example, step_labels=labels)
        return example
