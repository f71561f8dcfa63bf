"""Real target tokens a second, with the same network, subwords, batch and optimiser on each side.

The first third of a side's steps is not timed. Every side's dev loss, a token and without
smoothing, is taken after the same number of steps. Sides that batch by length then go on, since a
few such batches are no fair sample. Neither peer has mixed precision on a CPU.

So early a loss depends on the initial weights, so we begin from Xavier's, as the peers do. That is
not our default: from torch's own initial weights, our loss is higher at this point.
"""

from statistics import fmean

import torch

from benchmarks.peers.comparing import Row, peer_result
from benchmarks.peers.our_training import changed, timed_training, with_batches_of
from benchmarks.peers.tasks import ROW_WIDTH, feature_task, gloss_task
from benchmarks.running import in_new_process
from signtext.models.settings import NetworkSettings
from signtext.system.devices import gains_from_bfloat16
from signtext.training.recipe import load_recipe
from signtext.training.settings import StageRecipe, TrainingSettings

# The sizes and the batch of signjoey's configs/sign.yaml, which is for PHOENIX.
SENTENCES = 32
TRANSFORMER = NetworkSettings(
    width=512,
    heads=8,
    feed_forward=2048,
    encoder_layers=3,
    decoder_layers=3,
    dropout=0.1,
    inner_dropout=0.1,
)
RECURRENT = NetworkSettings(
    width=512, encoder="gru", decoder="gru", direction="both", attention="luong", dropout=0.2
)
# Without decay, AdamW is the Adam that Sockeye has.
TRAINING = TrainingSettings(
    learning_rate=3e-4,
    warmup=0,
    schedule="constant",
    weight_decay=0,
    averaging=0,
    xavier=True,
    steps=10**9,
    dev_every=10**9,
)
_GLOSS_STEPS = 18, 45
_SOCKEYE_BUCKET = 4
_MOST_DIFFERENCE_IN_WEIGHTS = 0.04


def precisions(device="cpu"):
    """Without the instructions for it, bfloat16 is emulated, and nobody would train in it."""
    return ["float32", *["bfloat16"] * gains_from_bfloat16(torch.device(device))]


def glosses(options):
    task = gloss_task(options)
    stage, _ = _gloss_stage(task, TRANSFORMER)
    short, long = _schedules(options, *_GLOSS_STEPS)
    theirs = _joeynmt(options, "glosses", task, stage, short)
    for precision in precisions():
        ours = _ours(task, stage, long, precision)
        yield _row(f"Training on glosses, {precision}", "JoeyNMT, float32", theirs, ours, 5)


def sockeye(options):
    task = gloss_task(options)
    stage, tokens = _gloss_stage(task, TRANSFORMER)
    _, long = _schedules(options, *_GLOSS_STEPS)
    job = _job(task, stage, long) | {"tokens_in_batch": tokens, "bucket_width": _SOCKEYE_BUCKET}
    theirs = peer_result(options, "sockeye_training", job, "glosses")
    for precision in precisions():
        ours = _ours(task, stage, long, precision)
        yield _row(f"Training on glosses, {precision}", "Sockeye, float32", theirs, ours, 2)


def recurrent(options):
    task = gloss_task(options)
    stage, _ = _gloss_stage(task, RECURRENT)
    short, long = _schedules(options, 24, 60)
    joeynmt = _joeynmt(options, "recurrent", task, stage, short)
    for precision in precisions():
        ours = _ours(task, stage, long, precision)
        yield _row(f"Training a GRU, {precision}", "JoeyNMT, float32", joeynmt, ours, 2)


def features(options):
    task, device = feature_task(options), options.device
    stage = StageRecipe(network=load_recipe("tarres2023").network, training=TRAINING)
    stage = changed(stage, sentences=SENTENCES)
    # We sort 12 batches at a time, so 12 of warm-up leave whole pools to be timed.
    short, long = _schedules(options, 12, 36)
    work = f"Training on synthetic features, {device}"
    if options.epoch_of:
        steps = -(-options.epoch_of // SENTENCES)
        short = long = {"steps": steps, "warm_up": 0, "scored_at": steps}
        work = f"An epoch of {options.epoch_of:,} clips of synthetic features, {device}"
    reading = {"features": {"folder": task.folder, "width": ROW_WIDTH}, "device": device}
    reading["workers"] = options.joeynmt_workers * (device == "cuda")
    theirs = {}
    for precision in precisions(device):
        its = "float16" if device == "cuda" and precision != "float32" else "float32"
        if its not in theirs:
            theirs[its] = _joeynmt(options, device, task, stage, short, precision=its, **reading)
        ours = _ours(task, stage, long, precision, device)
        names = f"{work}, {precision}", f"JoeyNMT, {its}"
        yield _row(*names, theirs[its], ours, 5, in_seconds=bool(options.epoch_of))


def _gloss_stage(task, network):
    tokens = round(SENTENCES * fmean(len(task.target(clip)) for clip in task.train))
    return with_batches_of(tokens, task, StageRecipe(network=network, training=TRAINING)), tokens


def _schedules(options, *usual):
    """For JoeyNMT, whose batches are random, and for the sides that sort theirs."""
    counts = [options.steps or steps for steps in usual]
    return [{"steps": steps, "warm_up": steps // 3, "scored_at": counts[0]} for steps in counts]


def _job(task, stage, schedule):
    return {
        "text": task.folder,
        "network": stage.network.model_dump(),
        "training": TRAINING.model_dump(),
        "clock": schedule,
        "device": "cpu",
        "precision": "float32",
    }


def _joeynmt(options, name, task, stage, schedule, **more):
    """It has no bucketing, so its batches of tokens would hold no less padding than these."""
    training = {
        "batch_size": SENTENCES,
        "normalization": "tokens",
        "optimizer": "adamw",
        "adam_betas": [0.9, TRAINING.beta2],
        "learning_rate": TRAINING.learning_rate,
        "scheduling": "exponential",
        "decrease_factor": 1.0,
        "clip_grad_norm": TRAINING.clip_norm,
        "label_smoothing": TRAINING.label_smoothing,
        "validation_freq": TRAINING.dev_every,
    }
    job = _job(task, stage, schedule) | {"training": training, **more}
    return peer_result(options, "joeynmt_training", job, name)


def _ours(task, stage, schedule, precision, device="cpu"):
    return in_new_process(
        timed_training, task, changed(stage, precision=precision), schedule, device
    )


def _row(work, peer, theirs, ours, target, in_seconds=False):
    if abs(theirs["weights"] / ours["weights"] - 1) > _MOST_DIFFERENCE_IN_WEIGHTS:
        raise RuntimeError(f"{peer} has {theirs['weights']:,} weights, and we {ours['weights']:,}")
    rates = [side["tokens"] / side["seconds"] for side in (theirs, ours)]
    figures = (theirs["seconds"], ours["seconds"], "s") if in_seconds else (*rates, "tokens/s")
    losses = [f"{side['dev_loss']:.2f} after {side['scored_after']:,}" for side in (theirs, ours)]
    accuracy = f"dev loss {losses[0]} tokens; ours {losses[1]}"
    return Row(work, peer, *figures, rates[1] / rates[0], accuracy, at_least=target)
