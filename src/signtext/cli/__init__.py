"""The `signtext` command. Each command imports its work when it runs, so that help is quick."""

import logging
import sys

import typer

from signtext.core.errors import SigntextError

app = typer.Typer(
    help="Translate sign language video into written language.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _commands() -> None:
    pass


def main() -> None:
    log = logging.getLogger("signtext")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="signtext")
    except (SigntextError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(1)
