import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from signtext.core.errors import OptionError

AllowOutside = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DIR",
        help="Let the corpus read files in this folder, outside its own. The consent is "
        "remembered. May be repeated.",
    ),
]


@contextmanager
def wrong_usage() -> Iterator[None]:
    """Report an option that the library refuses under its name on the command line."""
    try:
        yield
    except OptionError as error:
        hint = "KIND" if error.option == "kind" else f"--{error.option.replace('_', '-')}"
        raise typer.BadParameter(error.problem, param_hint=hint) from None


def check(
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="A folder from `prepare` or `compose`.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    allow_outside: AllowOutside = None,
) -> None:
    """Print a corpus's statistics and each clip's problems. Exits 1 if a clip is broken."""
    from signtext.corpora.checks.counts import as_table
    from signtext.corpora.checks.survey import survey
    from signtext.corpora.manifest import read_corpus

    read = read_corpus(corpus, allow_outside or ())
    found = survey(read)
    if as_json:
        print(json.dumps(asdict(found), ensure_ascii=False))
    else:
        print(read.info.summary)
        print(as_table(found.statistics), end="\n\n")
        for problem in found.problems:
            print(f"{problem.split} {problem.clip}: {problem.problem}")
        for clip in found.seen_in_training:
            print(f"test {clip}: usable, but its sentence also occurs in train")
        for warning in found.warnings:
            print(f"warning: {warning}")
        print(f"broken clips: {len({(each.split, each.clip) for each in found.problems}):,}")
    if found.problems:
        raise typer.Exit(1)
