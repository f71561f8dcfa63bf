"""Keeping a model's own transcripts from becoming its training labels."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.errors import InputError
from signtext.corpora.finding import folder_of
from signtext.runtime.ledger import Ledger

_OURS = "that `signtext translate` wrote"


def without_own_output(source: Path, paths: list[Path], notes: list[str]) -> list[Path]:
    """The files, less those that are still as `translate` wrote them."""
    ledger_of = cache(Ledger)
    kept, untouched, edited, untold = [], [], [], []
    for path in paths:
        name, whole = path.relative_to(folder_of(source)).as_posix(), path.parent.resolve()
        # A batch lists the files of its subfolders too.
        verdicts = set()
        for folder in (whole, *whole.parents):
            with suppress(OSError):
                if (listed := whole.relative_to(folder) / path.name) in ledger_of(folder):
                    verdicts.add(ledger_of(folder).edited(listed))
        if False in verdicts:
            untouched.append(name)
            continue
        kept.append(path)
        if None in verdicts:
            untold.append(name)
        elif verdicts:
            edited.append(name)
    if untouched and not kept:
        problem = f"has only text {_OURS}, such as {untouched[0]}; correct it to use it as labels"
        raise InputError(source, problem)
    notes += counted(f"files left out, {_OURS} and nobody has corrected", untouched)
    notes += counted(f"files {_OURS}, used because they were edited since", edited)
    notes += counted(
        f"WARNING: files {_OURS} ARE USED AS LABELS, and whether anybody corrected them is not "
        "known; move away any that are a model's guesses",
        untold,
    )
    return kept
