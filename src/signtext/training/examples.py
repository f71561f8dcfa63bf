"""A corpus's clips as the batches of one stage, in an order that follows from the seed alone."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from torch.utils.data import DataLoader, Dataset

from signtext.core.clip import Clip, Span
from signtext.corpora.dictionary import Dictionary
from signtext.corpora.joining import join
from signtext.evaluation.inputs import ClipReader
from signtext.features.hands import prepare, without_fingers
from signtext.models.batching import group_by_length, steps_of
from signtext.models.spotting import label_steps
from signtext.runtime.threads import usable_cores
from signtext.training.recipe import StageRecipe
from signtext.translation.stage import encoder_source
from signtext.translation.vocabulary import Vocabulary

# Examples are sorted by length within a pool, which bounds both padding and memory.
_POOL = 1024
_DRILL_LENGTHS = (1, 1, 1, 1, 2, 3, 5, 6)
_BORROWED = 0.25
_HIDDEN_FINGERS = 0.1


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


class Examples(Dataset[list[list[Example]]]):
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
        paths = {clip.dictionary for clip in clips if clip.dictionary and reader.reads}
        self._dictionaries = {path: Dictionary.load(path) for path in paths}
        self.workers = int(bool(paths) and usable_cores() > 1)
        """Composing takes about as long as learning from it, so it gets a core of its own."""

    def batches(self, after: Position) -> Generator[tuple[list[Example], Position], None, None]:
        """Endless batches, each with the position from which to go on after it."""
        pools = DataLoader(
            self, None, sampler=count(after[0]), num_workers=self.workers, collate_fn=list
        )
        for pool, batches in enumerate(pools, after[0]):
            for used, batch in enumerate(batches, 1):
                if (pool, used) > after:
                    yield batch, (pool, used)

    def __getitem__(self, index: int) -> list[list[Example]]:
        """The batches of one pool."""
        pools_in_epoch = -(-len(self._clips) // _POOL)
        epoch, part = divmod(index, pools_in_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._clips))
        rng = np.random.default_rng([self._seed, epoch, part + 1])
        examples = [self._draw(self._clips[i], rng) for i in order[part::pools_in_epoch]]
        rows_per_step = self._stage.network.rows_per_step
        lengths = [steps_of(example.source, rows_per_step) for example in examples]
        groups = group_by_length(lengths, self._stage.training.batch)
        return [[examples[i] for i in groups[group]] for group in rng.permutation(len(groups))]

    def _performed(self, gloss: str, dictionary: Dictionary, rng: np.random.Generator) -> str:
        """A gloss is sometimes shown by a twin's clips, which are more examples of its sign."""
        twins = self._vocabulary.twins_of.get(self._gloss_ids.get(gloss, -1))
        if not twins or rng.random() >= _BORROWED:
            return gloss
        twin = self._vocabulary.glosses[twins[rng.integers(len(twins))]]
        return twin if twin in dictionary.clips_of else gloss

    def _draw(self, clip: Clip, rng: np.random.Generator) -> Example:
        network, reads = self._stage.network, self._reader.reads
        if clip.dictionary is not None and reads is not None:
            dictionary = self._dictionaries[clip.dictionary]
            glosses = clip.glosses or ()
            if rng.random() < self._stage.training.drills:
                length = _DRILL_LENGTHS[rng.integers(len(_DRILL_LENGTHS))]
                drawn = rng.integers(len(dictionary.glosses), size=length)
                glosses = tuple(dictionary.glosses[index] for index in drawn)
            performed = [self._performed(gloss, dictionary, rng) for gloss in glosses]
            hands, spans = join(dictionary, performed, rng, reads.rate, distort=True)
            clip = replace(clip, glosses=glosses, gloss_spans=tuple(spans))
            hidden = rng.random((2, 5)) < _HIDDEN_FINGERS
            source, start, rate = without_fingers(prepare(hands), hidden), 0.0, reads.rate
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
