import json
import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from signtext.cli.check import wrong_usage

Tokenize = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The tokeniser for BLEU and ROUGE-L: 13a, space, whitespace, zh, char, intl, none, "
        "ja-mecab or ko-mecab. By default, it is zh for Chinese, char for other scripts without "
        "spaces, and otherwise the protocol's.",
    ),
]


def score(
    context: typer.Context,
    hypotheses: Annotated[
        Path,
        typer.Argument(metavar="HYP", help="The system's outputs, with one sentence on each line."),
    ],
    references: Annotated[
        Path, typer.Argument(metavar="REF", help="The references, in the same order.")
    ],
    protocol: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The scoring protocol: sacrebleu, camgoz2018, signjoey, tarres2023 or csl-daily.",
        ),
    ] = "sacrebleu",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    glosses: Annotated[
        bool,
        typer.Option(
            "--glosses", help="Read the lines as glosses, and give their word error rate (WER)."
        ),
    ] = False,
    only: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Compute only these text metrics, as in bleu4,chrf."),
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Lowercase both sides.")] = False,
    tokenize: Tokenize = None,
    final_period: Annotated[
        Literal["keep", "add", "remove"],
        typer.Option(help='Add or remove the " ." that ends PHOENIX lines, on both sides.'),
    ] = "keep",
    resamples: Annotated[
        int,
        typer.Option(
            min=0,
            max=100_000,
            help="The number of bootstrap resamples for 95% intervals; 0 gives no intervals.",
        ),
    ] = 1000,
    baseline: Annotated[
        Path | None,
        typer.Option(
            help="Test whether the scores differ significantly from those of another system's "
            "outputs."
        ),
    ] = None,
    bertscore: Annotated[
        bool, typer.Option("--bertscore", help='Add BERTScore (the "bertscore" extra).')
    ] = False,
    bertscore_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="BERTScore's encoder. By default, it is bert-base-multilingual-cased.",
        ),
    ] = None,
    bertscore_layer: Annotated[
        int | None,
        typer.Option(
            help="The encoder layer that BERTScore uses. By default, it is the one that its "
            "authors chose, or else the last."
        ),
    ] = None,
) -> None:
    """Score a system's sentences or glosses against references, as a paper did."""
    if not (bertscore or bertscore_model or bertscore_layer is not None):
        # OpenBLAS reads this when numpy loads. On sums this small, more threads only cost time.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from signtext.metrics import scoring

    options = {name: value for name, value in context.params.items() if name != "as_json"}
    with wrong_usage():
        result = scoring.score(**options)
    print(json.dumps(result.as_json()) if as_json else result)
