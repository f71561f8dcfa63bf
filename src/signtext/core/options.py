"""Options that a caller got wrong, worded alike for the command line and for Python."""

from collections.abc import Collection

from signtext.core.errors import SigntextError


class OptionError(SigntextError):
    """The command line reports it as wrong usage, with exit status 2."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option, self.problem = option, problem

    def __str__(self) -> str:
        return f"{self.option}: {self.problem}"


def one_of(option: str, value: object, choices: Collection[str]) -> str:
    """The choice that was meant, in whatever letter case it was typed."""
    if (choice := str(value).lower()) not in choices:
        raise OptionError(option, f"{value!r} is not known; choose from {', '.join(choices)}")
    return choice
