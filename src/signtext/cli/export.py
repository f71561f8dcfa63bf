import logging
from pathlib import Path
from typing import Annotated

import typer

log = logging.getLogger(__name__)


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model folder, or USER/REPO on Hugging Face.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="The new folder to write.")],
) -> None:
    """Copy an older model and add ONNX graphs, so that it runs without torch."""
    from signtext.bundle.finding import find_model
    from signtext.system.plugins import require

    folder = find_model(model)
    require("torch", "train")
    from signtext.bundle.saving import export_model

    export_model(folder, output)
    log.info("The model is in %s", output)
