"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.")]
Model = Annotated[str, typer.Option(metavar="NAME|DIR", help="A built-in model or a model folder.")]
Store = Annotated[
    Path | None, typer.Option(help="Where extracted landmarks are kept: CORPUS/features.")
]
