from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from signtext.cli.options import (
    CropBox,
    Device,
    Engine,
    Fps,
    LandmarkOrder,
    check_spared,
    parse_crop,
)


class Format(StrEnum):
    json = "json"
    eaf = "eaf"


def align(
    model: Annotated[
        str, typer.Argument(help="A built-in model, a model folder, or USER/REPO on Hugging Face.")
    ],
    input: Annotated[
        Path, typer.Argument(help="A video, frames, landmarks or features.", readable=False)
    ],
    glosses: Annotated[
        str, typer.Option(metavar='"A B C"', help="The glosses, in the order they are signed.")
    ],
    format: Annotated[
        Format | None,
        typer.Option(
            case_sensitive=False,
            help="The output format. By default, it follows the suffix of --output, or is json.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write to this file in place of stdout.")
    ] = None,
    fps: Fps = None,
    crop: CropBox = None,
    landmark_order: LandmarkOrder = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an output that exists.")
    ] = False,
    device: Device = "auto",
    engine: Engine = "auto",
) -> None:
    """Find when each of the given glosses is signed in an input (forced alignment)."""
    if not glosses.split():
        raise typer.BadParameter("give at least one gloss", param_hint="--glosses")
    target = None if str(output) == "-" else output
    if target:
        format = format or Format.__members__.get(target.suffix[1:].lower())
        if target.suffix and not format:
            raise typer.BadParameter(f"{target.suffix} is neither json nor eaf; give --format")
        check_spared([input], [target])

    from signtext.cli.batches.jobs import Jobs
    from signtext.cli.batches.transcribing import Options
    from signtext.formats.lines import clean_text

    options = Options(
        (format or Format.json).value,
        guess=True,
        fps=fps,
        overwrite=overwrite,
        crop=parse_crop(crop),
        landmark_order=landmark_order,
        engine=engine,
    )
    jobs = Jobs(model, device, options)
    jobs.align(input, clean_text(glosses), target)
    raise typer.Exit(int(jobs.outputs.failed))
