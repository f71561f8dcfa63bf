from pathlib import Path
from typing import Annotated

import typer

from signtext.cli.check import AllowOutside
from signtext.cli.options import Device, Store


def train(
    corpus: Annotated[
        list[Path], typer.Option(help="A folder from prepare or compose. May be repeated.")
    ],
    output: Annotated[Path, typer.Option(help="The model folder to make.")],
    recipe: Annotated[
        str | None, typer.Argument(help="A preset, such as own-data, or a TOML file.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="NAME|DIR",
            help="Fine-tune this model. With a recipe that describes a network, take only its "
            "encoder, which may be of any language.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting of the recipe, as in training.steps=500. May be repeated.",
        ),
    ] = None,
    weights: Annotated[
        list[float] | None,
        typer.Option(
            "--weight",
            help="With several corpora, give this once for each, in their order, to set their "
            "shares of the training sentences.",
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(
            min=1, max=100, help="Train this many models with different seeds, in OUTPUT/seed-N."
        ),
    ] = None,
    calibrate_on: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="CORPUS",
            help="Another corpus whose dev clips also calibrate the model's confidence. May be "
            "repeated.",
        ),
    ] = None,
    store: Store = None,
    device: Device = "auto",
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite",
            help="Train from the start if the folder holds a run with other settings or data.",
        ),
    ] = False,
    allow_outside: AllowOutside = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    if recipe is None and base is None:
        raise typer.BadParameter("name a recipe, such as own-data, or give --from MODEL")

    from signtext.training import trainer

    try:
        trainer.train(
            recipe,
            corpus,
            output,
            settings=settings,
            base=base,
            weights=weights or (),
            seeds=seeds,
            calibrate_on=calibrate_on or (),
            store=store,
            device=device,
            overwrite=overwrite,
            allow_outside=allow_outside or (),
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command goes on from the last checkpoint.", err=True)
        raise
