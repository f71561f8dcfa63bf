from typing import Annotated

import typer


def models(
    name: Annotated[
        str | None,
        typer.Argument(help="A model whose card to print: a built-in name, a folder or USER/REPO."),
    ] = None,
    signs: Annotated[
        bool,
        typer.Option("--signs", help="Print the signs that the model knows, in place of its card."),
    ] = False,
) -> None:
    """List the built-in models, with what each can and cannot do."""
    from signtext.bundle.description import members_of, read_card, read_description
    from signtext.bundle.finding import builtin_models, find_model
    from signtext.formats.transcripts import printable

    if name is not None:
        folder = members_of(find_model(name))[0]
        known = read_description(folder).glosses
        lines = known if signs else read_card(folder).rstrip().splitlines()
        typer.echo("\n".join(map(printable, lines)))
        return
    if signs:
        raise typer.BadParameter("name a model", param_hint="--signs")
    for model in map(read_description, builtin_models().values()):
        typer.echo(f"{model.name}: {model.direction}. {model.summary}")
        typer.echo(f"  Limits: {model.limits}.\n  Terms: {model.terms}")
