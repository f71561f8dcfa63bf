import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from signtext.cli.check import AllowOutside, wrong_usage
from signtext.cli.options import Device, Engine, Store
from signtext.cli.score import Tokenize


class Split(StrEnum):
    train = "train"
    dev = "dev"
    test = "test"


def evaluate(
    model: Annotated[
        str, typer.Argument(help="A built-in model, a model folder, one of seeds, or USER/REPO.")
    ],
    corpus: Annotated[Path, typer.Argument(help="A folder from prepare or compose.")],
    split: Annotated[Split, typer.Option(help="Keep test for a finished recipe.")] = Split.dev,
    protocol: Annotated[str | None, typer.Option(help="By default, the corpus's own.")] = None,
    tokenize: Tokenize = None,
    resamples: Annotated[
        int, typer.Option(min=0, max=100_000, help="For 95% intervals; 0 gives none.")
    ] = 1000,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page here.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the outputs, references and ids, a line a clip."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR", help="Test the difference from this model or these seeds."
        ),
    ] = None,
    beams: Annotated[
        str | None, typer.Option(metavar="WIDTHS", help="A row for each, as in 1,2,3,5,10 or 1-10.")
    ] = None,
    truecaser: Annotated[
        Literal["learnt", "truecase"] | None,
        typer.Option(help="What restores capitals. Without it: the model's own."),
    ] = None,
    oracle: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REPHRASER",
            help="Add the best of each output and 3 paraphrases, chosen by its reference: "
            "synonyms, model, model:NAME_OR_DIR or api:MODEL. May be repeated.",
        ),
    ] = None,
    rephrased_references: Annotated[
        str | None,
        typer.Option(
            metavar="REPHRASER|FILE", help="Add scores that accept these paraphrases too."
        ),
    ] = None,
    filtered: Annotated[
        bool,
        typer.Option("--filter/--no-filter", help="Drop paraphrases that copy or change the text."),
    ] = True,
    keep_paraphrases: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where they are kept for later runs: CORPUS/rephrased."),
    ] = None,
    store: Store = None,
    device: Device = "auto",
    engine: Engine = "auto",
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace a --report file that is not an unedited report."),
    ] = False,
    allow_outside: AllowOutside = None,
) -> None:
    """Score a model on a corpus, and again with its inputs swapped between clips."""
    from signtext.evaluation import evaluating
    from signtext.evaluation.result import Evaluation

    def show(result: Evaluation) -> None:
        typer.echo(json.dumps(result.as_json()) if as_json else result.as_text())

    with wrong_usage():
        evaluating.evaluate(
            model,
            corpus,
            split.value,
            protocol=protocol,
            tokenize=tokenize,
            resamples=resamples,
            baseline=baseline or None,
            beams=() if beams is None else _widths(beams, evaluating.WIDEST_BEAM),
            truecaser=truecaser,
            oracles=oracle or (),
            rephrased_references=rephrased_references,
            filtered=filtered,
            keep_paraphrases=keep_paraphrases,
            report=report,
            output=output,
            overwrite=overwrite,
            store=store,
            device=device,
            engine=engine,
            allow_outside=allow_outside or (),
            on_result=show,
        )


def _widths(typed: str, widest: int) -> list[int]:
    widths: set[int] = set()
    for part in re.split(r"[,;\s]+", re.sub(r"\s*(?:-|–|\.\.)\s*", "-", typed).strip(",; ")):
        found = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", part)
        low, high = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= low <= high <= widest:
            raise typer.BadParameter(
                f"give widths from 1 to {widest}, as in 1,2,3,5,10 or 1-10, not {part!r}",
                param_hint="--beams",
            )
        widths.update(range(low, high + 1))
    return sorted(widths)
