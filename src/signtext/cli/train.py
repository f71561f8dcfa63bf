from pathlib import Path
from typing import Annotated

import typer

from signtext.cli.options import Device, Store


def train(
    recipe: Annotated[str, typer.Argument(help="A preset, such as own-data, or a TOML file.")],
    corpus: Annotated[Path, typer.Option(help="A folder from prepare or compose.")],
    output: Annotated[Path, typer.Option(help="The model folder to make.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the recipe."),
    ] = None,
    calibrate_on: Annotated[
        list[Path] | None,
        typer.Option(help="Another corpus whose dev clips also help to set when it is sure."),
    ] = None,
    store: Store = None,
    device: Device = "auto",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what another run left in the folder.")
    ] = False,
) -> None:
    """Train a model. Run the same command again to resume."""
    from signtext.corpora.manifest import read_corpus
    from signtext.training.recipe import load_recipe

    chosen = load_recipe(recipe, settings or ())
    main, *others = map(read_corpus, [corpus, *(calibrate_on or ())])

    from signtext.training import trainer

    trainer.train(
        chosen, main, output, store=store, device=device, overwrite=overwrite, calibrate_on=others
    )
