"""Options that several commands share, and their checks."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from signtext.core.clip import Crop

CropBox = Annotated[
    str | None,
    typer.Option(
        metavar="LEFT,TOP,WIDTH,HEIGHT", help="Read only this part of the frame, in pixels."
    ),
]
Device = Annotated[str, typer.Option(help="The device to run on: auto, cpu, cuda, cuda:1 or mps.")]
Engine = Annotated[
    str,
    typer.Option(
        help="What runs the model: onnx, onnx-int8 or torch. "
        "auto is onnx on a CPU, and torch on a GPU or for a model without graphs."
    ),
]
Fps = Annotated[
    float | None,
    typer.Option(
        min=0.1,
        max=1000,
        help="The frame rate of landmarks, features or a folder of frames. It overrides a "
        ".pose file's own rate. Where no rate is recorded, 25 is assumed.",
    ),
]
LandmarkOrder = Annotated[
    str | None,
    typer.Option(
        metavar="PARTS",
        help="The order of the parts in a MediaPipe .npy, as in pose,face,left,right. By "
        "default, it is inferred.",
    ),
]
Model = Annotated[
    str,
    typer.Option(
        metavar="NAME|DIR", help="A built-in model, a model folder, or USER/REPO on Hugging Face."
    ),
]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="Run on the Ray cluster whose head node is at HOST:PORT, or give auto to find it.",
    ),
]
RayWorkers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        help="The number of Ray workers. By default, there is one for each core or GPU.",
    ),
]
Store = Annotated[
    Path | None,
    typer.Option(
        help="The folder that caches extracted features. By default, it is CORPUS/features."
    ),
]


def parse_crop(text: str | None) -> Crop | None:
    if text is None:
        return None
    if found := re.fullmatch(r"(\d+)[ ,]+(\d+)[ ,]+([1-9]\d*)[ ,]+([1-9]\d*)", text.strip()):
        left, top, width, height = map(int, found.groups())
        return left, top, width, height
    raise typer.BadParameter(
        "give LEFT,TOP,WIDTH,HEIGHT in pixels, such as 960,360,320,360", param_hint="--crop"
    )


def check_ray(ray: str | None, ray_workers: int | None) -> None:
    if ray_workers and ray is None:
        raise typer.BadParameter("--ray-workers goes with --ray")


def check_spared(inputs: list[Path | None], outputs: list[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    read = {identity(path) for path in inputs if path and os.access(path, os.F_OK)}
    for path in outputs:
        if path.exists() and identity(path) in read:
            raise typer.BadParameter(f"{path} is also an input")
