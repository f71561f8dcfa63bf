"""What the tables of results share: each row is trained once, and scored once."""

import json
import os
import sys
import time
from pathlib import Path

import psutil

from benchmarks.results import kept
from benchmarks.running import OURS, command
from signtext.bundle.description import RUN_MARK
from signtext.formats.hashing import content_hash
from signtext.system.atomic import write_text
from signtext.training.recipe import load_recipe

_COST_FILE = RUN_MARK.with_name("cost.json")


def with_source_and_work(parser, rows=None):
    parser.add_argument("source", metavar="SOURCE", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the models; rerun to resume.")
    return add_only(parser, rows)


def add_only(parser, rows):
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="ROW",
        choices=rows,
        help=f"Run just these: {', '.join(rows or ['rows'])}.",
    )
    return parser


def add_changes(parser):
    """`--set` gives pairs of a key and a value."""
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=lambda change: tuple(change.split("=", 1)),
        metavar="KEY=VALUE",
        help="Changes the recipe.",
    )
    return parser


def within(section, **values):
    return {f"{section}.{key}": value for key, value in values.items()}


def trained(folder, recipe, corpus, settings):
    """Training's processor seconds, on all cores and over every part of a resumed run."""
    changes = [f"{key}={value}" for key, value in settings.items()]
    chosen = load_recipe(recipe, changes)

    def train():
        words = [sys.executable, "-m", "signtext", "train", recipe, "--corpus", corpus]
        words += ["--output", folder, *(f"--set={change}" for change in changes)]
        before = cost_of(folder)

        def note(seconds, megabytes):
            peak = max(before["megabytes"], megabytes)
            cost = {"seconds": before["seconds"] + seconds, "megabytes": peak}
            if (folder / RUN_MARK).exists():
                write_text(folder / _COST_FILE, json.dumps(cost))

        with psutil.Popen(words, env=OURS.variables, stdout=sys.stderr) as run:
            # The cost is noted along the way, since a kill would leave no chance to do it.
            while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
                note(sum(run.cpu_times()[:4]), run.memory_info().rss / 2**20)
                time.sleep(1)
        _, status, usage = ended
        note(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        if status:
            sys.exit(f"Training {folder} failed.")
        return cost_of(folder)["seconds"]

    key = (
        chosen.model_dump(exclude_defaults=True),
        chosen.paraphrases and content_hash(chosen.paraphrases),
    )
    return kept(folder.with_name(f"{folder.name}.seconds.json"), key, train)


def cost_of(folder):
    """The processor seconds and the peak megabytes of a model's training so far."""
    path = folder / _COST_FILE
    return json.loads(path.read_text()) if path.exists() else {"seconds": 0, "megabytes": 0}


def scored(folder, corpus, split, *options, name=""):
    """What `evaluate --json` prints."""
    path = folder.with_name(f"{folder.name}.{name or corpus.name}.{split}.json")
    words = ["evaluate", folder, corpus, "--split", split, "--json", *options]
    return kept(path, (content_hash(folder), options), lambda: json.loads(command(*words)))


def with_interval(scores, metric):
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.1f} [{low:.1f}, {high:.1f}]"
