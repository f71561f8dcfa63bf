"""signtext's own training loop, timed."""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from benchmarks.peers.sides.timing import StepClock
from signtext.models.network import Network
from signtext.system.process import keep_freed_memory
from signtext.training.checkpoints.files import Progress
from signtext.training.checkpoints.fingerprints import Fingerprint
from signtext.training.data import StageData
from signtext.training.examples import Examples
from signtext.training.learner import Learner
from signtext.training.loop import Loop
from signtext.training.objectives.translation import token_count

_SEED = 1


def changed(stage, **settings):
    return stage.model_copy(update={"training": stage.training.model_copy(update=settings)})


def examples_of(task, stage):
    return Examples(StageData(task.train, task.reader, task.vocabulary), stage, _SEED)


def real_tokens(batch):
    return sum(map(token_count, batch))


def with_batches_of(tokens, task, stage):
    """Ours are set in source steps: the setting whose batches come nearest to so many tokens."""
    held, batch = {}, stage.training.batch
    for _ in range(5):
        pool = examples_of(task, changed(stage, batch=batch))[0]
        held[batch] = fmean(map(real_tokens, pool))
        batch = round(batch * tokens / held[batch])
    return changed(stage, batch=min(held, key=lambda batch: abs(held[batch] - tokens)))


def timed_training(task, stage, schedule, device):
    keep_freed_memory()  # The `train` command does this too.
    torch.manual_seed(_SEED)
    network = Network(stage.network, task.vocabulary.sizes(task.reader.reads)).to(device)
    if stage.training.xavier:
        network.initialise_by_xavier()
    clock = StepClock(**schedule, device=device)

    @torch.no_grad()
    def dev_loss():
        total = 0.0
        for first in range(0, len(task.dev), 16):
            clips = task.dev[first : first + 16]
            sources = [task.vocabulary.source(task.reader.input(clip)) for clip in clips]
            targets = [task.target(clip) for clip in clips]
            total -= float(network.log_probabilities(targets, *network.read(sources)).sum())
        return total / sum(len(task.target(clip)) for clip in task.dev)

    class Timed(Learner):
        def step(self, batch, *rest):
            clock.step_begins(real_tokens(batch), network, dev_loss)
            return super().step(batch, *rest)

    with TemporaryDirectory(dir=task.folder) as folder:
        loop = Loop("timed", Timed(network, stage.training, _SEED), Path(folder, "run.safetensors"))
        return clock.run(
            lambda: loop.run(Progress(Fingerprint({}, "")), examples_of(task, stage), None)
        )
