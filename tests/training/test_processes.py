"""Training under a launcher, with two processes that talk over loopback alone."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch
from safetensors.torch import load_file

from signtext.training.checkpoints.files import read_progress
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="loopback is named as on Linux"),
]

# With no dropout, only the order of sums differs. The last batch of a pool has a single sentence.
SETTINGS = ["training.steps=60", "training.dev_every=20", "training.sentences=7"]
EXACT = [*SETTINGS, "network.dropout=0", "training.learning_rate=2e-3"]

WATCHED = """
import os, sys, time
from pathlib import Path
from signtext.cli import main
from signtext.training import learner, stage_run

rank, read, step = os.environ["RANK"], stage_run.read_clips, learner.Learner.step

def noting(run, clips, reader):
    with open(f"dev-{rank}.txt", "a") as noted:
        noted.writelines(clip.id + "\\n" for clip in clips)
    return read(run, clips, reader)

def stalling(self, batch, number):
    if (rank, number) == ("1", 30) and Path("stall").exists():
        Path("stall").write_text(str(os.getpid()))
        time.sleep(120)
    return step(self, batch, number)

stage_run.read_clips, learner.Learner.step = noting, stalling
main()
"""


@pytest.fixture(scope="module")
def uneven(make_corpus, tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("uneven"), sizes=(50, 21, 0))


@pytest.fixture
def launch(recipe_file, uneven, tmp_path):
    (tmp_path / "watched.py").write_text(WATCHED)
    started = []

    def start(launcher, settings, output="model", *more):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        command = {
            "torchrun": "torch.distributed.run --nproc-per-node 2 "
            f"--master-addr 127.0.0.1 --master-port {port}",
            "accelerate": "accelerate.commands.launch --multi_gpu --num_processes 2 "
            f"--main_process_ip 127.0.0.1 --main_process_port {port}",
        }[launcher].split()
        command += ["watched.py", "train", recipe_file, "--corpus", uneven.folder]
        command += ["--output", output, *more, *(f"--set={each}" for each in settings)]
        started.append(
            psutil.Popen(
                [sys.executable, "-m", *command],
                cwd=tmp_path,
                env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            process.terminate()


def ended(process):
    stderr = process.communicate(timeout=180)[1]
    assert process.returncode == 0, stderr
    return stderr


def history(folder):
    return json.loads((folder / "model.json").read_text())["history"]


def test_two_processes_learn_as_one_and_score_each_dev_clip_once(
    launch, recipe_file, uneven, tmp_path
):
    running = launch("accelerate", EXACT)
    train(load_recipe(recipe_file, EXACT), uneven, tmp_path / "alone")
    assert ended(running).count("step 40,") == 1

    alone, shared = history(tmp_path / "alone"), history(tmp_path / "model")
    assert alone[-1]["train_loss"] < 0.7 * alone[0]["train_loss"]
    for key in ("step", "train_loss", "dev_loss", "dev_score"):
        assert [s[key] for s in shared] == pytest.approx([s[key] for s in alone], abs=2e-3)
    read = [(tmp_path / f"dev-{rank}.txt").read_text().split() for rank in "01"]
    assert all(read)
    assert sorted(read[0] + read[1]) == sorted([clip.id for clip in uneven.splits["dev"]] * 3)


def test_a_run_resumes_after_one_process_is_killed(launch, tmp_path):
    ended(launch("torchrun", SETTINGS, "whole"))
    (stall := tmp_path / "stall").touch()
    running = launch("torchrun", SETTINGS)
    while not stall.read_text():
        assert running.poll() is None, running.stderr.read()
        time.sleep(0.05)
    os.kill(int(stall.read_text()), signal.SIGKILL)
    stall.unlink()
    running.communicate(timeout=120)
    assert running.returncode != 0
    assert read_progress(tmp_path / "model/checkpoints/translator.safetensors").step == 20

    assert "resuming at step 20" in ended(launch("torchrun", SETTINGS))
    weights = (load_file(tmp_path / name / "weights.safetensors") for name in ("model", "whole"))
    # A GPU's CTC gradient is summed in no fixed order.
    slack = 0.02 * torch.cuda.is_available()
    torch.testing.assert_close(*weights, rtol=0, atol=slack)


def test_each_seed_of_a_cascade_learns_as_in_one_process(launch, recipe_file, uneven, tmp_path):
    second = [
        "network.width=16",
        "network.feed_forward=16",
        "network.dropout=0",
        "training.steps=4",
    ]
    settings = [*EXACT, "training.steps=4", "network.decoder_layers=0", "network.gloss_head=spans"]
    settings += [f"cascade.{each}" for each in (*second, "training.precision=float32")]
    running = launch("torchrun", settings, "model", "--seeds=2")
    train(load_recipe(recipe_file, [*settings, "seed=2"]), uneven, tmp_path / "alone")
    ended(running)
    shared, alone = (
        [scoring["train_loss"] for scoring in history(tmp_path / name)]
        for name in ("model/seed-2", "alone")
    )
    assert len(alone) == 2 and shared == pytest.approx(alone, abs=2e-3)
