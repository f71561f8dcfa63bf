"""The stopwatches that every side is timed by."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

_MOST_ROUNDS, _SECONDS_OF_ROUNDS = 5, 3


def read_job():
    return json.loads(Path(sys.argv[1]).read_text())


def answer(value):
    print(json.dumps(value), flush=True)


def best_time(work):
    """The seconds of the quickest of a few rounds, and what the work gave."""
    times = []
    while len(times) < _MOST_ROUNDS and sum(times) < _SECONDS_OF_ROUNDS:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def time_search(translate, sentences):
    """Dev goes first, which warms the side up. `translate` takes and gives a list."""
    dev = translate(sentences["dev"])
    seconds, test = best_time(lambda: translate(sentences["test"]))
    return {"seconds": seconds, "dev": dev, "test": test}


def one_at_a_time(translate):
    return lambda sentences: [translate([sentence])[0] for sentence in sentences]


class _Finished(Exception):
    pass


class StepClock:
    """Times a trainer's own loop from one step's start to the next: reading, updating and all."""

    def __init__(self, steps, warm_up, scored_at, device):
        self._steps, self._warm_up, self._scored_at = steps, warm_up, scored_at
        self._device, self._tokens, self._result = device, [], {}

    def run(self, train):
        with suppress(_Finished):
            train()
        return self._result

    def step_begins(self, tokens, model, dev_loss):
        """`tokens` is the batch's real target tokens. Ends the training when it has seen enough."""
        done = len(self._tokens)
        if done == self._warm_up:
            self._began = self._now()
        if done == self._scored_at:
            paused = self._now()
            model.eval()
            self._result = {"dev_loss": dev_loss(), "scored_after": sum(self._tokens)}
            model.train()
            if done >= self._warm_up:
                self._began += self._now() - paused
        if done == self._steps:
            self._result |= {
                "seconds": self._now() - self._began,
                "tokens": sum(self._tokens[self._warm_up :]),
                "weights": sum(each.numel() for each in model.parameters() if each.requires_grad),
            }
            raise _Finished
        self._tokens.append(tokens)

    def _now(self):
        if self._device != "cpu":
            import torch

            torch.accelerator.synchronize()
        return time.perf_counter()
