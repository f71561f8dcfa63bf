"""What the tables of results share: each row is trained once, and scored once."""

import json
import resource
from pathlib import Path

from benchmarks.results import kept
from benchmarks.running import command
from signtext.formats.hashing import content_hash
from signtext.training.recipe import load_recipe


def with_source_and_work(parser, rows=None):
    parser.add_argument("source", metavar="SOURCE", type=Path)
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


def trained(folder, recipe, corpus, settings):
    """Training's processor seconds, on all cores. Of a resumed run, only the last part's."""

    changes = [f"{key}={value}" for key, value in settings.items()]
    chosen = load_recipe(recipe, changes)

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def train():
        began = used()
        command(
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
    words = ["evaluate", folder, corpus, "--split", split, "--json", *options]
    return kept(path, (content_hash(folder), options), lambda: json.loads(command(*words)))


def with_interval(scores, metric):
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.1f} [{low:.1f}, {high:.1f}]"
