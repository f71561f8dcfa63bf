"""Failures that the user can mend. Anything else that is raised is a fault of ours."""

from collections.abc import Collection
from pathlib import Path


class SigntextError(Exception):
    """The base of all errors that a user can mend, such as a bad file or option.

    Its message is one line that gives the cause and what to do about it.
    """


class InputError(SigntextError):
    """A file that cannot be used, named with the line at fault where there is one."""

    def __init__(self, path: Path | str, problem: str, line: int | None = None) -> None:
        super().__init__(path, problem, line)
        self.path, self.problem, self.line = path, problem, line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.problem}"


class MissingExtraError(SigntextError):
    """A feature whose libraries are not in the base install."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f'{feature} needs the "{extra}" extra: in your signtext checkout, '
            f'run pip install ".[{extra}]"'
        )


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def in_brief(error: BaseException) -> str:
    """A library's own words, on one short line."""
    return " ".join(str(error)[:200].split()) or type(error).__name__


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
