import json
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from signtext.cli.check import AllowOutside
from signtext.cli.options import Device, Store
from signtext.cli.score import Tokenize
from signtext.core.errors import SigntextError

_WIDEST_BEAM = 100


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
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace a --report file that is not an unedited report."),
    ] = False,
    allow_outside: AllowOutside = None,
) -> None:
    """Score a model on a corpus, and again with its inputs swapped between clips."""
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint="--report")
    if baseline and not resamples:
        raise typer.BadParameter("a test against --baseline needs some", param_hint="--resamples")
    widths = [] if beams is None else _widths(beams)
    for spec in oracle or ():
        if problem := _not_a_rephraser(spec):
            raise typer.BadParameter(problem, param_hint="--oracle")
    references_file = None
    if rephrased_references and (problem := _not_a_rephraser(rephrased_references)):
        references_file = Path(rephrased_references)
        if not references_file.is_file():
            raise typer.BadParameter(
                f"{problem}, or a file that exists", param_hint="--rephrased-references"
            )

    from signtext.corpora.manifest import read_corpus
    from signtext.evaluation import evaluating
    from signtext.evaluation import result as printing
    from signtext.evaluation import result as sentence_files
    from signtext.evaluation.rephrased import KEPT_FOLDER, Paraphrases
    from signtext.evaluation.report.analysis import attention_maps
    from signtext.evaluation.report.page import check_report, write_report
    from signtext.evaluation.systems import System, load_system
    from signtext.evaluation.truecasers import with_truecaser
    from signtext.rephrasing.rephraser import Rephraser

    if report is not None:
        check_report(report, overwrite)
    clips = read_corpus(corpus, allow_outside or ())
    if output:
        sentence_files.refuse_taken(output, split.value)

    def load(name: str) -> System:
        if truecaser is None:
            return load_system(name, device)
        return load_system(name, device, lambda each: with_truecaser(each, truecaser, clips))

    def rephrased_by(spec: str) -> Paraphrases:
        language = clips.info.written_language
        rephraser = Rephraser.named(spec, filtered=filtered, language=language, device=device)
        return Paraphrases.from_rephraser(spec, rephraser, keep_paraphrases or corpus / KEPT_FOLDER)

    references = None
    if references_file:
        references = Paraphrases.from_file(references_file)
    elif rephrased_references:
        references = rephrased_by(rephrased_references)
    oracles = [rephrased_by(spec) for spec in dict.fromkeys(oracle or ())]
    system = load(model)
    result = evaluating.evaluate(
        system,
        clips,
        split.value,
        protocol=protocol,
        tokenize=tokenize,
        resamples=resamples,
        store=store,
        baseline=load(baseline) if baseline else None,
        beams=widths,
        oracles=oracles,
        rephrased_references=references,
    )
    typer.echo(json.dumps(printing.as_json(result)) if as_json else printing.as_text(result))
    if output:
        sentence_files.write_sentences(result, output)
    if report is not None:
        maps = attention_maps(system.model, clips, result, store)
        write_report(printing.for_report(result), report, maps, overwrite)


def _widths(typed: str) -> list[int]:
    widths: set[int] = set()
    for part in re.split(r"[,;\s]+", re.sub(r"\s*(?:-|–|\.\.)\s*", "-", typed).strip(",; ")):
        found = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", part)
        low, high = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= low <= high <= _WIDEST_BEAM:
            raise typer.BadParameter(
                f"give widths from 1 to {_WIDEST_BEAM}, as in 1,2,3,5,10 or 1-10, not {part!r}",
                param_hint="--beams",
            )
        widths.update(range(low, high + 1))
    return sorted(widths)


def _not_a_rephraser(spec: str) -> str | None:
    from signtext.rephrasing.rephraser import split_spec

    try:
        split_spec(spec)
    except SigntextError as error:
        return str(error)
    return None
