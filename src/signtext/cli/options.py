"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.")]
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
