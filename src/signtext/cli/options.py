"""Options that several commands share, and their checks."""

import os
from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.")]
Fps = Annotated[
    float | None, typer.Option(min=0.1, max=1000, help="Of a .npy, frames or OpenPose JSON: 25.")
]
Model = Annotated[
    str,
    typer.Option(
        metavar="NAME|DIR", help="A built-in model, a model folder, or USER/REPO on Hugging Face."
    ),
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on a Ray cluster: its head's HOST:PORT, or auto."),
]
RayWorkers = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="By default one a core, or one a GPU.")
]
Store = Annotated[
    Path | None, typer.Option(help="Where extracted landmarks are kept: CORPUS/features.")
]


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
