import gc
import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from signtext.cli.check import AllowOutside, wrong_usage
from signtext.cli.options import CropBox, LandmarkOrder, parse_crop
from signtext.corpora.readers import KINDS, LAYOUTS

log = logging.getLogger(__name__)


def prepare(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="KIND", help=f"One of {', '.join(KINDS.own)}.")],
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A file, or a folder to search.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The corpus folder to write.")],
    media: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the videos or features are, if not with SOURCE."),
    ] = None,
    split: Annotated[
        Literal["train", "dev", "test"] | None,
        typer.Option(help="Read SOURCE as this one split, and keep the corpus's other splits."),
    ] = None,
    seed: Annotated[
        int,
        typer.Option(
            help="The seed that divides clips into train, dev and test, if the source does not."
        ),
    ] = 0,
    fps: Annotated[
        float | None,
        typer.Option(
            help="The rate of frames, landmarks or feature rows, and of a table's frame numbers. "
            "With --features, it is the rate of the frames that they were made from, by "
            "default each video's own."
        ),
    ] = None,
    features: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="Precomputed features of whole videos or of sentences: a folder of .npy files, "
            "or an LMDB.",
        ),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000,
            help="The number of frames that each row of features was made from. By default, 16.",
        ),
    ] = None,
    stride: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000,
            help="The number of frames from one row of features to the next. By default, 1.",
        ),
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"Cut features as a published loader does: {', '.join(LAYOUTS)}."
        ),
    ] = None,
    crop: CropBox = None,
    landmark_order: LandmarkOrder = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=HEADING[:UNIT]",
            help="table: read a column as file, text, glosses, start, end, duration and so on; "
            "a time's unit is seconds, ms, minutes or frames. May be repeated.",
        ),
    ] = None,
    ignore_column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING", help="table: a column not to read; may be repeated."),
    ] = None,
    sheet: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="table: a workbook's sheet to read; may be repeated."),
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="table, signjoey: which of a folder's sets to read, such as mini_cleaned for "
            "mini_cleaned.train, .dev and .test. isharah: SI or US. wlasl: 100, 300, 1000 or 2000.",
        ),
    ] = None,
    shift: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="subtitles: how far the signing lags behind them."),
    ] = 0.0,
    keep_cues: Annotated[
        bool,
        typer.Option(
            "--keep-cues", help="subtitles: make a clip of each cue, without joining any."
        ),
    ] = False,
    text_tier: Annotated[
        str | None, typer.Option(metavar="NAME", help="elan: the tier of sentences.")
    ] = None,
    gloss_tier: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="elan: a tier of glosses; repeat it for each hand."),
    ] = None,
    complex_glosses: Annotated[
        bool, typer.Option("--complex-glosses", help="phoenix14t: train on the complex annotation.")
    ] = False,
    recognised_glosses: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="phoenix14t: tables of name and gloss, or their folder, "
            "in place of the true glosses; may be repeated.",
        ),
    ] = None,
    original_timing: Annotated[
        bool,
        typer.Option(
            "--original-timing", help="how2sign: prefer the original CSVs to the realigned."
        ),
    ] = False,
    keypoints: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="signjoey, isharah, csl-daily and others: one pickle of all the clips' keypoints.",
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The corpus's name.")] = None,
    sign_language: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The sign language's ISO 639-3 code, such as ase."),
    ] = None,
    written_language: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The written language's ISO 639 code, such as en."),
    ] = None,
    terms: Annotated[
        str | None,
        typer.Option(
            help="The corpus's licence and credit, which every model that is trained on it carries."
        ),
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite",
            help="Where lines of an older corpus differ from the new ones, move them to "
            "set-aside.jsonl and go on.",
        ),
    ] = False,
    allow_outside: AllowOutside = None,
) -> None:
    """Turn a published corpus, or your own recordings, into a corpus folder."""
    from signtext.corpora import preparing
    from signtext.corpora.checks.counts import as_table, clip_counts

    # A corpus is many small objects without cycles, which the collector would walk over and over.
    gc.set_threshold(100_000)
    options = context.params.copy()
    options.update(crop=parse_crop(crop), allow_outside=allow_outside or ())
    failures = []
    try:
        with wrong_usage():
            corpus = preparing.prepare(**options)
    except preparing.UnreadFilesError as error:
        corpus, failures = error.corpus, error.failures
    print(as_table(clip_counts(corpus.splits)))
    for failure in failures:
        log.error("error: %s", failure)
    if failures:
        raise typer.Exit(1)
