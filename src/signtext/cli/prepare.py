import logging
import math
import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from signtext.cli.options import CropBox, LandmarkOrder, parse_crop
from signtext.corpora.readers import KINDS, LAYOUTS
from signtext.text.languages import signed_code, written_code

log = logging.getLogger(__name__)


def _language(name: str, code: str, examples: str) -> str:
    if not re.fullmatch("[a-z]{2,3}", code):
        raise typer.BadParameter(f"give an ISO 639 code, such as {examples}")
    if code != name.lower():
        log.info("note: %s is kept as its ISO 639 code, %s", name, code)
    return code


def _sign_language(name: str | None) -> str | None:
    return name and _language(name, signed_code(name), "ase (ASL), gsg (DGS) or bfi (BSL)")


def _written_language(name: str | None) -> str | None:
    return name and _language(name, written_code(name), "en (English) or de (German)")


def prepare(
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
        typer.Option(help="SOURCE is this one split; the folder's other splits stay."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the split, where none is given.")] = 0,
    fps: Annotated[
        float | None,
        typer.Option(
            help="Rate of frames, landmarks or feature rows, and of a table's frame numbers. "
            "With --features: of the frames that "
            "they were made from, by default each video's own."
        ),
    ] = None,
    features: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Features of videos or of sentences: a folder of .npy, or an LMDB."
        ),
    ] = None,
    window: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Frames in a row of features: 16.")
    ] = None,
    stride: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Frames from one row to the next: 1.")
    ] = None,
    layout: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"Cut features as a release did: {', '.join(LAYOUTS)}."),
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
            "mini_cleaned.train, .dev and .test.",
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
        Path | None, typer.Option(metavar="FILE", help="signjoey: TwoStream's pickle of keypoints.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The corpus's name.")] = None,
    sign_language: Annotated[
        str | None,
        typer.Option(metavar="CODE", callback=_sign_language, help="ISO 639-3, such as ase."),
    ] = None,
    written_language: Annotated[
        str | None,
        typer.Option(metavar="CODE", callback=_written_language, help="ISO 639, such as en."),
    ] = None,
    terms: Annotated[
        str | None, typer.Option(help="Its licence and credit, which models trained on it carry.")
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Set aside an older corpus's lines that differ from the new ones."
        ),
    ] = False,
) -> None:
    """Turn a published corpus, or your own recordings, into a corpus folder."""
    from signtext.corpora.checks.counts import as_table, clip_counts
    from signtext.corpora.checks.extents import stride_warnings
    from signtext.corpora.preparing import prepare_corpus, unheeded_options
    from signtext.corpora.reading import Options

    kind = KINDS.meant(kind)
    if kind not in KINDS:
        raise typer.BadParameter(KINDS.unknown(kind), param_hint="KIND")
    if fps is not None and not 0 < fps < math.inf:
        raise typer.BadParameter("give a rate such as 25", param_hint="--fps")
    if layout is not None and (layout := layout.lower()) not in LAYOUTS:
        raise typer.BadParameter(f"choose from {', '.join(LAYOUTS)}", param_hint="--layout")
    if not math.isfinite(shift):
        raise typer.BadParameter("give seconds, such as 2.5", param_hint="--shift")
    options = Options(
        name=name,
        sign_language=sign_language,
        written_language=written_language,
        terms=terms,
        split=split,
        seed=seed,
        media=media,
        fps=fps,
        complex_glosses=complex_glosses,
        recognised_glosses=tuple(recognised_glosses or ()),
        original_timing=original_timing,
        keypoints=keypoints,
        shift=shift,
        keep_cues=keep_cues,
        crop=parse_crop(crop),
        landmark_order=landmark_order,
        column=tuple(column or ()),
        ignore_column=tuple(ignore_column or ()),
        sheet=tuple(sheet or ()),
        variant=variant,
        text_tier=text_tier,
        gloss_tier=tuple(gloss_tier or ()),
        features=features,
        layout=layout,
        window=window,
        stride=stride,
    )
    for option in unheeded_options(kind, options):
        raise typer.BadParameter(
            f"it does not apply to {kind}", param_hint=f"--{option.replace('_', '-')}"
        )

    prepared = prepare_corpus(kind, source, output, options, overwrite=overwrite)
    for note in prepared.corpus.info.notes:
        log.warning("note: %s", note)
    for warning in stride_warnings(chain(*prepared.corpus.splits.values())):
        log.warning("warning: %s", warning)
    print(as_table(clip_counts(prepared.corpus)))
    if prepared.preview:
        log.info("Open %s to see whether signing and sentences line up.", prepared.preview)
    for failure in prepared.failures:
        log.error("error: %s", failure)
    if prepared.failures:
        raise typer.Exit(1)
