"""Sockeye's own training command, timed."""

import sys
from pathlib import Path

import torch
from sockeye import constants, train, training
from torch.nn import functional

from benchmarks.peers.sides.timing import StepClock, answer, read_job


class Timed(training.EarlyStoppingTrainer):
    clock: StepClock

    def fit(self, train_iter, validation_iter, checkpoint_decoder):
        self._dev = validation_iter
        super().fit(train_iter, validation_iter, checkpoint_decoder)

    def _step(self, batch):
        self.clock.step_begins(int(batch.target_length.sum()), self.sockeye_model, self._dev_loss)
        return super()._step(batch)

    @torch.no_grad()
    def _dev_loss(self):
        """Over each sentence once: Sockeye's dev batches are filled up with repeats."""
        losses = {}
        self._dev.reset()
        for batch in self._dev:
            inputs = batch.source, batch.source_length, batch.target, batch.target_length
            logits = self.sockeye_model(*inputs)[constants.LOGITS_NAME].float()
            tokens = batch.labels[constants.TARGET_LABEL_NAME].long()
            each = functional.cross_entropy(logits.mT, tokens, ignore_index=0, reduction="none")
            for source, target, loss in zip(batch.source, tokens, each.sum(1), strict=True):
                pair = tuple(source.flatten().tolist()), tuple(target.tolist())
                losses[pair] = float(loss), int(target.count_nonzero())
        total, count = map(sum, zip(*losses.values(), strict=True))
        return total / count


def options(job):
    text, network, settings = Path(job["text"]), job["network"], job["training"]
    return {
        "source": text / "train.src",
        "target": text / "train.trg",
        "validation-source": text / "dev.src",
        "validation-target": text / "dev.trg",
        "source-vocab": text / "pieces.json",
        "target-vocab": text / "pieces.json",
        "output": "model",
        "num-layers": f"{network['encoder_layers']}:{network['decoder_layers']}",
        "transformer-model-size": network["width"],
        "transformer-attention-heads": network["heads"],
        "transformer-feed-forward-num-hidden": network["feed_forward"],
        "transformer-dropout-prepost": network["dropout"],
        "transformer-dropout-attention": network["inner_dropout"],
        "transformer-dropout-act": network["inner_dropout"],
        # Real target tokens, in narrow buckets that follow the ratio of the two sides' lengths.
        "batch-type": "word",
        "batch-size": job["tokens_in_batch"],
        "batch-sentences-multiple-of": 1,
        "bucket-width": job["bucket_width"],
        "label-smoothing": settings["label_smoothing"],
        "label-smoothing-impl": "torch",
        "optimizer-betas": f"0.9:{settings['beta2']}",
        "initial-learning-rate": settings["learning_rate"],
        "learning-rate-scheduler-type": "none",
        "gradient-clipping-type": "norm",
        "gradient-clipping-threshold": settings["clip_norm"],
        "decode-and-evaluate": 0,
        "checkpoint-interval": 10**9,
        "max-updates": 10**9,
    }


if __name__ == "__main__":
    job = read_job()
    Timed.clock = StepClock(**job["clock"], device="cpu")
    training.EarlyStoppingTrainer = Timed
    sys.argv[1:] = ["--use-cpu", "--shared-vocab", "--bucket-scaling", "--quiet"]
    sys.argv += [f"--{name}={value}" for name, value in options(job).items()]
    answer(Timed.clock.run(train.main))
