"""The manual's pages, their blocks of code, and the commands in those."""

import re
import shlex
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    printed: str | None
    """A plain block straight after another shows what that one prints."""

    @property
    def lines(self):
        joined = re.sub(r"\\\n|(?<=\|)\n", " ", self.code)
        return joined.splitlines() if self.language == "sh" else []

    @property
    def commands(self):
        return [command for line in self.lines for command in _commands(line)]


@dataclass(frozen=True)
class Command:
    before: list[str]
    """What stands ahead of `signtext`: a launcher, variables, or the start of a pipe."""
    arguments: list[str]

    def __str__(self):
        return " ".join([*self.before, "signtext", *self.arguments])


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page):
    return [Block(*found.groups()) for found in FENCE.finditer(text_of(page))]


def commands(page):
    return [command for block in blocks(page) for command in block.commands]


def _commands(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for _, group in groupby(lexer, lambda word: word in ("&&", "&", ";")):
        words = list(group)
        for at, word in enumerate(words[:-1]):
            if word.split("/")[-1] == "signtext":
                yield Command(words[:at], words[at + 1 :])
                break
