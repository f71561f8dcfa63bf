"""JoeyNMT's own training loop: timed, or telling what it writes for dev at each validation."""

from pathlib import Path

import torch
from joeynmt import builders
from joeynmt.config import parse_global_args, set_validation_args
from joeynmt.prediction import prepare
from joeynmt.training import TrainManager
from torch.nn import functional
from torch.optim.lr_scheduler import ReduceLROnPlateau

from benchmarks.peers.sides.joeynmt_features import Projection, read_features
from benchmarks.peers.sides.joeynmt_model import model_section
from benchmarks.peers.sides.timing import StepClock, answer, read_job

# It passes an argument that torch has since dropped.
builders.ReduceLROnPlateau = lambda verbose, **settings: ReduceLROnPlateau(**settings)


class Timed(TrainManager):
    def measure(self, clock, train, dev):
        self._clock, self._dev = clock, dev
        answer(clock.run(lambda: self.train_and_validate(train, dev)))

    def _train_step(self, batch):
        self._clock.step_begins(batch.ntokens, self.model, self._dev_loss)
        batch._make_cuda(self.device)
        return super()._train_step(batch)

    @torch.no_grad()
    def _dev_loss(self):
        total, tokens, pad = 0.0, 0, self.model.pad_index
        for batch in self._dev.make_iter(16):
            batch._make_cuda(self.device)
            batch.sort_by_src_length()
            scores = self.model(return_type="loss", **vars(batch))[1]
            total += functional.nll_loss(scores.mT, batch.trg, ignore_index=pad, reduction="sum")
            tokens += batch.ntokens
        return float(total) / tokens

    def _save_checkpoint(self, *_):
        """Not for a run that is thrown away."""


class Telling(TrainManager):
    def _validate(self, valid_data):
        super()._validate(valid_data)
        written = (self.model_dir / f"{self.stats.steps}.hyps").read_text("utf-8")
        answer({"step": self.stats.steps, "dev": written.splitlines()})


def configuration(job, folder):
    text = Path(job["text"])
    side = {"level": "word", "voc_file": text / "pieces.txt"}
    return {
        "name": "peer",
        "model_dir": folder,
        "use_cuda": job["device"] == "cuda",
        "fp16": job["precision"] == "float16",
        "num_workers": job.get("workers", 0),
        "data": {
            **{split: text / split for split in ("train", "dev")},
            **{lang: {"lang": lang, **side} for lang in ("src", "trg")},
        },
        "training": {"epochs": 10**6, "print_valid_sents": [], **job["training"]},
        "testing": job.get("testing", {}),
        "model": model_section(job["network"]),
    }


def main(job, folder):
    torch.manual_seed(1)
    settings = parse_global_args(configuration(job, folder))
    model, train, dev, _ = prepare(settings, rank=0, mode="train")
    if features := job.get("features"):
        model.src_embed = Projection(features["width"], job["network"]["width"]).to(settings.device)
        read_features(train, features["folder"])
        read_features(dev, features["folder"])
    manager = (Timed if "clock" in job else Telling)(
        rank=0,
        model=model,
        model_dir=settings.model_dir,
        device=settings.device,
        n_gpu=settings.n_gpu,
        num_workers=settings.num_workers,
        autocast=settings.autocast,
        train_args=settings.train,
        dev_args=set_validation_args(settings.test),
    )
    if "clock" in job:
        manager.measure(StepClock(**job["clock"], device=job["device"]), train, dev)
    else:
        manager.train_and_validate(train, dev)


if __name__ == "__main__":
    main(read_job(), Path.cwd())
