"""A corpus's clips as the batches of one stage, in an order that follows from the seed alone."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from torch.utils.data import DataLoader, Dataset

from signtext.core.clip import Clip
from signtext.evaluation.inputs import ClipReader
from signtext.models.batching import group_by_length, steps_of
from signtext.models.spotting import label_steps
from signtext.runtime.threads import usable_cores
from signtext.training.performing import Performer
from signtext.training.recipe import StageRecipe
from signtext.translation.stage import encoder_source
from signtext.translation.vocabulary import Vocabulary

# Examples are sorted by length within a pool, which bounds both padding and memory.
_POOL = 1024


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
        self._clips, self._vocabulary, self._stage, self._seed = clips, vocabulary, stage, seed
        self._performer = (
            Performer(clips, reader, vocabulary, stage.training) if reader.reads else None
        )
        self.pools_in_epoch = -(-len(clips) // _POOL)
        composes = reader.reads is not None and any(clip.dictionary for clip in clips)
        self.workers = int(composes and usable_cores() > 1)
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
        epoch, part = divmod(index, self.pools_in_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._clips))
        rng = np.random.default_rng([self._seed, epoch, part + 1])
        examples = [self._example(self._clips[i], rng) for i in order[part :: self.pools_in_epoch]]
        rows_per_step = self._stage.network.rows_per_step
        lengths = [steps_of(example.source, rows_per_step) for example in examples]
        groups = group_by_length(lengths, self._stage.training.batch)
        return [[examples[i] for i in groups[group]] for group in rng.permutation(len(groups))]

    def _example(self, clip: Clip, rng: np.random.Generator) -> Example:
        network, writing = self._stage.network, self._vocabulary.writing
        tokens = None
        if network.decoder_layers and writing:
            tokens = writing.subwords.encode(clip.text or "")
        if self._performer is None:
            return Example(clip.id, encoder_source(clip.glosses or (), self._vocabulary), tokens)
        shown = self._performer.perform(clip, rng)
        glosses = labels = None
        if network.gloss_head != "none":
            glosses = np.array([self._vocabulary.ids[gloss] for gloss in shown.glosses], np.int64)
        if network.gloss_head == "spans":
            steps = steps_of(shown.rows, network.rows_per_step)
            labels = label_steps((shown.spans / network.rows_per_step).tolist(), steps)
        return Example(clip.id, shown.rows, tokens, glosses, labels)
