from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from signtext import DEFAULT_MODEL
from signtext.cli.options import Device, Model
from signtext.core.errors import MissingExtraError
from signtext.server.limits import Limits

_LIMITS = Limits()


def serve(
    model: Model = DEFAULT_MODEL,
    host: Annotated[
        str, typer.Option(help="Beyond loopback, a token is needed: SIGNTEXT_TOKEN or a new one.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    corrections: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The corpus of saved corrections: in your data folder."),
    ] = None,
    max_megabytes: Annotated[
        float, typer.Option(min=0.01, help="The largest upload.")
    ] = _LIMITS.megabytes,
    max_minutes: Annotated[
        float, typer.Option(min=0.01, help="The longest recording.")
    ] = _LIMITS.minutes,
    max_jobs: Annotated[
        int, typer.Option(min=1, help="Uploads in hand at once; more are told to retry.")
    ] = _LIMITS.jobs,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site whose pages may call the API. Repeatable."),
    ] = None,
    device: Device = "auto",
) -> None:
    """Serve a page to translate, correct and subtitle videos, and its HTTP API."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MissingExtraError("signtext serve", "serve")

    from signtext.server import running

    limits = Limits(max_megabytes, max_minutes, max_jobs)
    running.serve(model, device, host, port, limits, corrections, allow_origin or ())
