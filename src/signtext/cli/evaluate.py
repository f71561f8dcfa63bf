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
        str,
        typer.Argument(
            help="A built-in model, a model folder, a folder from train --seeds, or USER/REPO."
        ),
    ],
    corpus: Annotated[Path, typer.Argument(help="A folder from prepare or compose.")],
    split: Annotated[
        Split, typer.Option(help="The split to score. Keep test for a finished recipe.")
    ] = Split.dev,
    protocol: Annotated[
        str | None,
        typer.Option(
            help="The scoring protocol, as for `score`. By default, it is the corpus's own."
        ),
    ] = None,
    tokenize: Tokenize = None,
    written_language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE|auto",
            help="The language to write, for a model that has several. By default, it is the "
            "corpus's; with auto, the model infers it from each clip.",
        ),
    ] = None,
    resamples: Annotated[
        int,
        typer.Option(
            min=0,
            max=100_000,
            help="The number of bootstrap resamples for 95% intervals; 0 gives no intervals.",
        ),
    ] = 1000,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page here.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write the outputs, references and ids to this folder, one line for each clip.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="Test whether the scores differ significantly from those of this model or folder "
            "of seeds.",
        ),
    ] = None,
    beams: Annotated[
        str | None,
        typer.Option(
            metavar="WIDTHS",
            help="Add a row of scores for each of these beam widths, as in 1,2,3,5,10 or 1-10.",
        ),
    ] = None,
    truecaser: Annotated[
        Literal["learnt", "truecase"] | None,
        typer.Option(
            help="The truecaser that restores capitals. By default, it is the model's own."
        ),
    ] = None,
    oracle: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REPHRASER",
            help="Add oracle scores, for which the reference picks the best of each output and 3 "
            "paraphrases of it. The rephraser is synonyms, model, model:NAME_OR_DIR or "
            "api:MODEL. May be repeated.",
        ),
    ] = None,
    rephrased_references: Annotated[
        str | None,
        typer.Option(
            metavar="REPHRASER|FILE",
            help="Add scores that also accept paraphrases of the references, from this rephraser "
            "or file.",
        ),
    ] = None,
    filtered: Annotated[
        bool,
        typer.Option(
            "--filter/--no-filter",
            help="Drop paraphrases that copy the text or change its meaning.",
        ),
    ] = True,
    keep_paraphrases: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder that keeps paraphrases for later runs. By default, it is "
            "CORPUS/rephrased.",
        ),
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
            written_language=written_language,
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
