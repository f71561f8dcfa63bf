"""Seconds from a process's start until its greedy output for PHOENIX's dev set has BLEU-4 20.

One scorer judges both sides. JoeyNMT is handed its subwords, while signtext learns them.
"""

import math
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers.comparing import Row, answers, python_of, remembered
from benchmarks.peers.tasks import bleu, gloss_task, phoenix
from benchmarks.peers.training import SENTENCES, TRANSFORMER, precisions
from benchmarks.running import OURS
from signtext.bundle.description import read_description

GOAL = 20
# JoeyNMT has no settings for this corpus. The sizes, batch, optimiser and schedule are signjoey's
# (configs/sign.yaml); smoothing, the loss a token, tied and scaled embeddings and the test batch
# are those of its own Transformer (configs/iwslt14_deen_sp.yaml). It validates about each epoch.
USUAL = {
    "batch_size": SENTENCES,
    "optimizer": "adam",
    "adam_betas": [0.9, 0.998],
    "learning_rate": 1e-3,
    "learning_rate_min": 1e-7,
    "scheduling": "plateau",
    "patience": 8,
    "decrease_factor": 0.7,
    "normalization": "tokens",
    "label_smoothing": 0.1,
    "early_stopping_metric": "bleu",
    "keep_best_ckpts": 1,
    "validation_freq": 200,
}
TESTING = {
    "batch_size": 1024,
    "batch_type": "token",
    "max_output_length": 60,
    "eval_metrics": ["bleu"],
}


def time_to_bleu(options):
    corpus = phoenix(options)
    ours = {precision: _ours(options, corpus, precision) for precision in precisions()}
    task = gloss_task(options)
    every = options.steps or USUAL["validation_freq"]
    job = {
        "text": task.folder,
        "network": TRANSFORMER.model_dump(),
        "training": USUAL | {"validation_freq": every, "logging_freq": every},
        "testing": TESTING,
        "device": "cpu",
        "precision": "float32",
    }
    theirs = remembered(
        options, "time_to_bleu", (job, options.limit), lambda: _joeynmt(options, job, task, corpus)
    )
    seconds, score = theirs[-1]
    best = max(score for _, score in theirs)
    for precision, (our_seconds, our_score, whole) in ours.items():
        yield Row(
            f"Time to dev BLEU-4 {GOAL}, {precision}",
            "JoeyNMT, float32",
            seconds,
            our_seconds,
            "s",
            seconds / our_seconds,
            f"dev BLEU-4 {best:.1f}; ours {our_score:.1f}, with a finished model at {whole:.0f} s",
            at_least=10,
            lower_bound=score < GOAL,
        )


def _joeynmt(options, job, task, corpus):
    """(seconds, BLEU) at each validation, up to the first that meets the goal or the limit."""
    python_of(options, "joeynmt")
    began, curve = time.perf_counter(), []
    with closing(answers(options, "joeynmt_training", job)) as validations:
        for validation in validations:
            seconds = time.perf_counter() - began
            score = bleu([task.text_of(line) for line in validation["dev"]], task.dev, corpus)
            curve.append((seconds, score))
            print(f"JoeyNMT: BLEU-4 {score:.1f} after {seconds:.0f} s", file=sys.stderr)
            if score >= GOAL or seconds >= options.limit:
                break
    return curve


def _ours(options, corpus, precision):
    """When the goal was met (never: infinity), the score then, and when the command ended."""
    with TemporaryDirectory(dir=options.work) as folder:
        command = [sys.executable, "-m", "signtext", "train", options.recipe, "--device=cpu"]
        command += [f"--corpus={corpus.folder}", f"--output={folder}"]
        command += [f"--set=training.precision={precision}"]
        began, log = time.perf_counter(), []
        with subprocess.Popen(
            command, env=OURS.variables, stderr=subprocess.PIPE, text=True
        ) as process:
            for line in process.stderr:
                log.append((time.perf_counter() - began, line))
                print(line, end="", file=sys.stderr)
        whole = time.perf_counter() - began
        if process.returncode:
            raise RuntimeError("signtext train failed")
        history = read_description(Path(folder)).history
    for scoring in history:
        if scoring.dev_score >= GOAL:
            logged = min(seconds for seconds, line in log if str(scoring) in line)
            return logged, scoring.dev_score, whole
    return math.inf, max(scoring.dev_score for scoring in history), whole
