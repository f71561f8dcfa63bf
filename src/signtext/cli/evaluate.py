import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import signtext
from signtext.cli.options import Device, Store


class Split(StrEnum):
    train = "train"
    dev = "dev"
    test = "test"


def evaluate(
    model: Annotated[str, typer.Argument(help="A built-in model or a model folder.")],
    corpus: Annotated[Path, typer.Argument(help="A folder from prepare or compose.")],
    split: Annotated[Split, typer.Option(help="Keep test for a finished recipe.")] = Split.dev,
    protocol: Annotated[str | None, typer.Option(help="By default, the corpus's own.")] = None,
    resamples: Annotated[
        int, typer.Option(min=0, max=100_000, help="For 95% intervals; 0 gives none.")
    ] = 1000,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    store: Store = None,
    device: Device = "auto",
) -> None:
    """Score a model on a corpus, and again with its inputs swapped between clips."""
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint="--report")

    from signtext.corpora.manifest import read_corpus
    from signtext.evaluation import evaluating
    from signtext.evaluation.report import write_report

    clips = read_corpus(corpus)
    result = evaluating.evaluate(
        signtext.load(model, device).model,
        clips,
        split.value,
        protocol=protocol,
        resamples=resamples,
        store=store,
    )
    title = f"{result.model} on {result.corpus}, {result.split}: {len(result.sentences)} clips"
    if as_json:
        about = {key: getattr(result, key) for key in ("model", "corpus", "split", "notes")}
        scores = {name: scores.as_json() for name, scores in result.scores.items()}
        typer.echo(json.dumps({**about, "scores": scores, "left_out": result.left_out}))
    else:
        rows = [f"{name}\n{scores.as_text()}" for name, scores in result.scores.items()]
        typer.echo("\n\n".join([title, *rows, "\n".join(result.notes)]))
    if report is not None:
        write_report(result, report)
