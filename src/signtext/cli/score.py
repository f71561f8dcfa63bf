import json
import logging
import os
from pathlib import Path
from typing import Annotated, Literal

import typer

log = logging.getLogger(__name__)

Tokenize = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="What BLEU and ROUGE-L count: 13a, zh, char, intl, none, ja-mecab or ko-mecab.  "
        "[default: zh for Chinese, char for other scripts without spaces, or else the protocol's]",
    ),
]


def score(
    hypotheses: Annotated[Path, typer.Argument(metavar="HYP", help="One sentence a line.")],
    references: Annotated[Path, typer.Argument(metavar="REF", help="In the same order.")],
    protocol: Annotated[
        str, typer.Option(metavar="NAME", help="sacrebleu, camgoz2018, signjoey or tarres2023.")
    ] = "sacrebleu",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    glosses: Annotated[
        bool, typer.Option("--glosses", help="The lines are glosses: give their WER.")
    ] = False,
    only: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Just these text metrics, as in bleu4,chrf.")
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Lowercase both sides.")] = False,
    tokenize: Tokenize = None,
    final_period: Annotated[
        Literal["keep", "add", "remove"],
        typer.Option(help='Add or remove the " ." that ends PHOENIX lines, on both sides.'),
    ] = "keep",
    resamples: Annotated[
        int, typer.Option(min=0, max=100_000, help="Bootstrap samples; 0 gives no intervals.")
    ] = 1000,
    baseline: Annotated[
        Path | None, typer.Option(help="Another system's lines: test the difference from it.")
    ] = None,
    bertscore: Annotated[
        bool, typer.Option("--bertscore", help='Add BERTScore (the "bertscore" extra).')
    ] = False,
    bertscore_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR", help="Its encoder.  [default: bert-base-multilingual-cased]"
        ),
    ] = None,
    bertscore_layer: Annotated[
        int | None, typer.Option(help="Its layer.  [default: the authors' choice, or the last]")
    ] = None,
) -> None:
    """Score a system's sentences or glosses against references, as a paper did."""
    bertscore = bertscore or bertscore_model is not None or bertscore_layer is not None
    if not bertscore:
        # Read when numpy loads. For sums this small its threads only spin, and cost a quarter.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from signtext.formats.lines import read_lines, read_paired_lines
    from signtext.metrics.caveats import case_caveat, dropped_caveat, period_caveat, unclear_caveat
    from signtext.metrics.measurement import Measurement
    from signtext.metrics.protocols import PROTOCOLS
    from signtext.metrics.scoring import measure_glosses, measure_text
    from signtext.metrics.tokenizers import TOKENIZERS

    protocol = protocol.lower()
    if protocol not in PROTOCOLS:
        raise typer.BadParameter(f"choose from {', '.join(PROTOCOLS)}", param_hint="--protocol")
    names, known = (only or "").lower().replace(",", " ").split(), PROTOCOLS[protocol].metrics
    if not set(names) <= set(known):
        raise typer.BadParameter(f"{protocol} has {', '.join(known)}", param_hint="--only")
    if tokenize and tokenize.lower() not in TOKENIZERS:
        raise typer.BadParameter(f"choose from {', '.join(TOKENIZERS)}", param_hint="--tokenize")
    if glosses and (bertscore or only or tokenize or final_period != "keep"):
        raise typer.BadParameter(
            "--bertscore, --only, --tokenize and --final-period are for text, not --glosses"
        )
    if baseline and not resamples:
        raise typer.BadParameter("a test against --baseline needs some", param_hint="--resamples")

    wanted = read_lines(references)
    guessed = read_paired_lines(hypotheses, wanted, references)
    other = read_paired_lines(baseline, wanted, references) if baseline else None
    scorer = None
    if bertscore:
        from signtext.metrics.bertscore import BertScorer

        scorer = BertScorer(bertscore_model, bertscore_layer)

    def measure(lines: list[str], path: Path | None) -> Measurement:
        if not lowercase and (caveat := case_caveat(lines, wanted)):
            log.warning("note on %s: %s; --lowercase ignores case", path, caveat)
        if caveat := unclear_caveat(lines):
            log.warning("note on %s: %s; score what `translate --raw` gives", path, caveat)
        if glosses:
            found, true = ([line.split() for line in side] for side in (lines, wanted))
            return measure_glosses(found, true, protocol, lowercase=lowercase)
        if final_period == "keep" and (caveat := period_caveat(lines, wanted, protocol)):
            log.warning("note: %s; --final-period add appends it", caveat)
        if caveat := dropped_caveat(lines, wanted, protocol):
            log.warning("note on %s: %s", path, caveat)
        return measure_text(
            lines,
            wanted,
            protocol,
            only=names,
            lowercase=lowercase,
            tokenize=tokenize,
            final_period=final_period,
            bertscore=scorer,
        )

    system = measure(guessed, hypotheses)
    result = (
        system.compare(measure(other, baseline), resamples) if other else system.scores(resamples)
    )
    print(json.dumps(result.as_json()) if as_json else result.as_text())
