"""What the tables of results share: train a row once, score it once, and print Markdown."""

import argparse
import hashlib
import json
import resource
import subprocess
import sys
from pathlib import Path

from signtext.formats.hashing import content_hash
from signtext.system.atomic import write_text
from signtext.training.recipe import load_recipe


def signtext(*arguments):
    command = [sys.executable, "-m", "signtext", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parser_of(description, rows=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("source", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the models; rerun to resume.")
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="ROW",
        choices=rows,
        help=f"Run just these: {', '.join(rows or ['rows'])}.",
    )
    return parser


def within(section, **values):
    return {f"{section}.{key}": value for key, value in values.items()}


def kept(path, key, compute):
    """What was computed before for the same key, so that test is scored once."""
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    if not path.exists() or json.loads(path.read_text()).get("key") != digest:
        write_text(path, json.dumps({"key": digest, "value": compute()}))
    return json.loads(path.read_text())["value"]


def trained(folder, recipe, corpus, settings):
    """Training's processor seconds, on all cores. Of a resumed run, only the last part's."""

    changes = [f"{key}={value}" for key, value in settings.items()]
    chosen = load_recipe(recipe, changes)

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def train():
        began = used()
        signtext(
            "train",
            recipe,
            "--corpus",
            corpus,
            "--output",
            folder,
            *(f"--set={c}" for c in changes),
        )
        return used() - began

    key = (
        chosen.model_dump(exclude_defaults=True),
        chosen.paraphrases and content_hash(chosen.paraphrases),
    )
    return kept(folder.with_name(f"{folder.name}.seconds.json"), key, train)


def scored(folder, corpus, split, *options, name=""):
    """What `evaluate --json` prints."""
    path = folder.with_name(f"{folder.name}.{name or corpus.name}.{split}.json")
    command = ["evaluate", folder, corpus, "--split", split, "--json", *options]
    return kept(path, (content_hash(folder), options), lambda: json.loads(signtext(*command)))


def with_interval(scores, metric):
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.1f} [{low:.1f}, {high:.1f}]"


def print_table(header, rows):
    rule = ["---", *["--:"] * (len(header) - 1)]
    for row in [header, rule, *rows]:
        cells = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |")
    print()
