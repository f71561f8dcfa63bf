"""What the tables of results share: train a row once, score it once, and print Markdown."""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path


def signtext(*arguments):
    command = [sys.executable, "-m", "signtext", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parser_of(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("source", type=Path)
    parser.add_argument("work", type=Path, help="A folder for the models; rerun to resume.")
    parser.add_argument("--only", nargs="+", metavar="ROW", help="Run just these rows.")
    return parser


def within(section, **values):
    return {f"{section}.{key}": value for key, value in values.items()}


def kept(path, compute):
    if not path.exists():
        partial = path.with_suffix(".part")
        partial.write_text(json.dumps(compute()))
        partial.replace(path)
    return json.loads(path.read_text())


def trained(folder, recipe, corpus, settings, *options):
    """The processor seconds that training took, on all cores together, since it last resumed."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def train():
        began = used()
        changes = [f"--set={key}={value}" for key, value in settings.items()]
        signtext("train", recipe, "--corpus", corpus, "--output", folder, *changes, *options)
        return used() - began

    folder.parent.mkdir(parents=True, exist_ok=True)
    return kept(folder.with_name(f"{folder.name}.seconds.json"), train)


def scored(folder, corpus, split, *options, name=""):
    """What `evaluate --json` prints."""
    path = folder.with_name(f"{folder.name}.{name or corpus.name}.{split}.json")
    command = ["evaluate", folder, corpus, "--split", split, "--json", *options]
    return kept(path, lambda: json.loads(signtext(*command)))


def with_interval(scores, metric):
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.1f} [{low:.1f}, {high:.1f}]"


def print_table(header, rows):
    rule = ["---", *["--:"] * (len(header) - 1)]
    for row in [header, rule, *rows]:
        cells = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |")
    print()
