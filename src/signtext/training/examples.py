"""A corpus's clips as a stage's batches, in an order that follows from the seed alone."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain, count

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from signtext.core.clip import Clip
from signtext.decoding.beam import as_source
from signtext.models.batching import group_by_length, pack, steps_of
from signtext.system.devices import spare_threads
from signtext.system.threads import read_ahead, usable_cores
from signtext.training.data import StageData
from signtext.training.objectives.objective import Example, Labels
from signtext.training.objectives.translation import TOKENS
from signtext.training.settings import StageRecipe

# Examples are sorted by length within a pool, which bounds both padding and memory.
_POOL = 1024
_POOL_OF_GLOSSES = 8192
_POOL_OF_FRAMES = 32
_BATCHES_IN_DENSE_POOL = 12
_SAMPLE = 128
_COMPOSERS_FOR_ACCELERATOR = 6
_NO_SPANS = np.empty((0, 2))

Position = tuple[int, int]
"""A pool, and how many of its batches have been used."""
Fed = tuple[list[Example], Position]
"""A batch, and the position from which to go on after it."""


class Examples(Dataset[list[list[Example]]]):
    def __init__(self, data: StageData, stage: StageRecipe, seed: int) -> None:
        clips, reader = data.clips, data.reader
        self._clips, self._data, self._stage, self._seed = clips, data, stage, seed
        self._objectives = data.objectives(stage)
        self._augmenter = data.augmenter(stage.training) if reader.reads else None
        pool = _POOL_OF_FRAMES if data.frames else _POOL if reader.reads else _POOL_OF_GLOSSES
        if reader.wanted == "features" and (sentences := stage.training.sentences):
            pool = min(pool, _BATCHES_IN_DENSE_POOL * sentences)
        self._pool = max(pool, stage.training.sentences)
        self.pools_in_epoch = -(-len(clips) // self._pool)
        network = stage.network
        attends_only = network.encoder == network.decoder == "transformer"
        self._packs = attends_only and not (reader.reads or network.convolutions)
        self.composes = reader.reads is not None and any(clip.dictionary for clip in clips)

    def __getitem__(self, index: int) -> list[list[Example]]:
        """The batches of one pool."""
        epoch, part = divmod(index, self.pools_in_epoch)
        rng = np.random.default_rng([self._seed, epoch, part + 1])
        examples = self._drawn(index, rng)
        if (most := self._stage.training.mixup) and examples and examples[0].source.ndim == 2:
            pairs = zip(examples, [*examples[1:], examples[0]], strict=True)
            examples = [_blended(*pair, rng.uniform(0, most)) for pair in pairs]
        if share := self._stage.training.backwards:
            examples += [_backwards(each) for each in examples if rng.random() < share]
            examples = [examples[index] for index in rng.permutation(len(examples))]
        batches = self._batched(examples)
        return [batches[index] for index in rng.permutation(len(batches))]

    def sample(self) -> Iterator[Example]:
        """A few examples from all over the corpus."""
        rng = np.random.default_rng(self._seed)
        chosen = rng.permutation(len(self._clips))[
            : _POOL_OF_FRAMES if self._data.frames else _SAMPLE
        ]
        return (self._example(self._clips[index], rng) for index in chosen)

    def _drawn(self, index: int, rng: np.random.Generator) -> list[Example]:
        epoch, part = divmod(index, self.pools_in_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._clips))
        return [self._example(self._clips[i], rng) for i in order[part :: self.pools_in_epoch]]

    def _batched(self, examples: list[Example]) -> list[list[Example]]:
        settings = self._stage.training
        batches: list[list[Example]] = []
        if settings.sentences:
            limit = settings.batch_limit or math.inf
            for example in sorted(examples, key=self._steps):
                size = len(batches[-1]) + 1 if batches else math.inf
                if size > settings.sentences or size * self._steps(example) > limit:
                    batches.append([])
                batches[-1].append(example)
            return batches
        if self._packs:
            rows, examples = packed(examples)
            batches = _cut(rows, max(1, settings.batch // len(rows[0].source))) if rows else []
        groups = group_by_length([self._steps(example) for example in examples], settings.batch)
        return batches + [[examples[index] for index in group] for group in groups]

    def _steps(self, example: Example) -> int:
        return steps_of(example.source, self._stage.network.rows_per_step, self._data.frames)

    def _example(self, clip: Clip, rng: np.random.Generator) -> Example:
        data, rows_per_step = self._data, self._stage.network.rows_per_step
        wordings = [clip.text or "", *data.paraphrases.get(clip.text or "", ())]
        text = wordings[rng.integers(len(wordings)) if len(wordings) > 1 else 0]
        glosses: Sequence[str] = clip.glosses or ()
        if self._augmenter:
            drawn = self._augmenter.draw(clip, rng)
            source, glosses = drawn.rows, drawn.glosses
            spans = drawn.spans / (rows_per_step * data.reader.front_end.network_stride)
        else:
            source, spans = data.vocabulary.source(tuple(glosses)), _NO_SPANS
        labels = Labels(text, glosses, spans, steps_of(source, rows_per_step, data.frames))
        targets: dict[str, np.ndarray] = {}
        for objective in self._objectives:
            targets |= objective.targets(labels, data.vocabulary)
        return Example(clip.id, source, targets, lacks=data.lacks)


class MixedExamples(Examples):
    """Every pool has each corpus's share of sentences. Each corpus runs through its own epochs."""

    def __init__(self, corpora: Sequence[StageData], stage: StageRecipe, seed: int) -> None:
        super().__init__(corpora[0], stage, seed)
        self._corpora = [Examples(data, stage, seed) for data in corpora]
        sentences = sum(len(data.clips) for data in corpora)
        self.pools_in_epoch = -(-sentences // self._pool)
        self._quotas = shares_of(corpora) * sentences / self.pools_in_epoch
        self.composes = any(each.composes for each in self._corpora)

    def sample(self) -> Iterator[Example]:
        return chain.from_iterable(each.sample() for each in self._corpora)

    def _drawn(self, index: int, rng: np.random.Generator) -> list[Example]:
        examples = []
        for number, (corpus, quota) in enumerate(zip(self._corpora, self._quotas, strict=True)):
            clips = corpus._clips
            places = np.arange(round(index * quota), round((index + 1) * quota))
            epochs, places = np.divmod(places, len(clips))
            for epoch in np.unique(epochs):
                order = np.random.default_rng([self._seed, epoch, 0, number]).permutation(
                    len(clips)
                )
                examples += [corpus._example(clips[i], rng) for i in order[places[epochs == epoch]]]
        return [examples[at] for at in rng.permutation(len(examples))]


def shares_of(corpora: Sequence[StageData]) -> np.ndarray:
    """By default they go by the square root of the size, so that a small corpus is not drowned."""
    weights = np.array([data.weight or len(data.clips) ** 0.5 for data in corpora])
    return weights / weights.sum()


def examples_of(corpora: Sequence[StageData], stage: StageRecipe, seed: int) -> Examples:
    if len(corpora) == 1:
        return Examples(corpora[0], stage, seed)
    return MixedExamples(corpora, stage, seed)


def _blended(example: Example, other: Example, share: float) -> Example:
    """The other's rows are repeated or cut to fit."""
    rows = np.asarray(example.source)
    return replace(example, source=rows + share * (np.resize(other.source, rows.shape) - rows))


def _backwards(example: Example) -> Example:
    """From the text to the glosses, which noisy-channel reranking needs."""
    source = as_source(example.targets[TOKENS])
    return Example(example.id, source, {TOKENS: np.asarray(example.source)})


def _cut(examples: list[Example], size: int) -> list[list[Example]]:
    return [examples[first : first + size] for first in range(0, len(examples), size)]


def packed(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Rows of one shape, and the few examples that are too long for one."""
    sides = [(each.source, each.targets[TOKENS]) for each in examples]
    rows, room = pack(np.array([(len(source), len(tokens)) for source, tokens in sides]))
    full, too_long = [], []
    for row in rows:
        joined = [np.concatenate(side) for side in zip(*(sides[i] for i in row), strict=True)]
        spare = [length - len(side) for side, length in zip(joined, room, strict=True)]
        if min(spare) < 0:
            too_long.append(examples[row[0]])
        else:
            source, tokens = (np.pad(side, (0, n)) for side, n in zip(joined, spare, strict=True))
            ids = ", ".join(examples[index].id for index in row)
            full.append(Example(ids, source, {TOKENS: tokens}, packed=True))
    return full, too_long


@contextmanager
def feeding(examples: Examples, after: Position, device: torch.device) -> Iterator[Iterator[Fed]]:
    """Endless batches, in an order that does not depend on how they are made."""
    on_cpu = device.type == "cpu"
    with ExitStack() as stack:
        pools = (examples[index] for index in count(after[0]))
        if examples.composes and usable_cores() > 1:
            # Composing holds the GIL and is as slow as a CPU training step, so it gets processes.
            workers = 1 if on_cpu else min(_COMPOSERS_FOR_ACCELERATOR, usable_cores() - 1)
            stack.enter_context(spare_threads(workers))
            loader = DataLoader(
                examples, None, sampler=count(after[0]), num_workers=workers, collate_fn=list
            )
            batches = _batches(loader, after)
        elif on_cpu:
            batches = _batches(pools, after)
        else:
            # A thread reads ahead, since stored rows are too large to send between processes.
            batches = _batches(stack.enter_context(closing(read_ahead(pools, depth=1))), after)
            if device.type == "cuda":
                batches = read_ahead(_sent(batches, device))
        yield stack.enter_context(closing(batches))


def _batches(pools: Iterable[list[list[Example]]], after: Position) -> Generator[Fed, None, None]:
    for pool, batches in enumerate(pools, after[0]):
        for used, batch in enumerate(batches, 1):
            if (pool, used) > after:
                yield batch, (pool, used)


def _sent(batches: Iterable[Fed], device: torch.device) -> Generator[Fed, None, None]:
    """Move rows to the GPU in advance. Tokens are too small to gain by it, and frames too large."""
    for batch, position in batches:
        if batch[0].source.ndim == 2:
            batch = [replace(e, source=torch.as_tensor(e.source, device=device)) for e in batch]
        yield batch, position
