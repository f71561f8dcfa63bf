"""Keeping a model's own transcripts from becoming its training labels."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.errors import InputError
from signtext.corpora.finding import folder_of
from signtext.runtime.ledger import Ledger
from signtext.runtime.replacing import Origin, digests_as_written

_OURS = "that `signtext translate` wrote"
_VOUCH = "rename one that was corrected, as to talk.en.srt, to use it"


def without_own_output(source: Path, paths: list[Path], notes: list[str]) -> list[Path]:
    """The files, less those that are still as `translate` wrote them, under whatever name."""
    ledger_of = cache(Ledger)
    # A batch lists the files of its subfolders too.
    places = {path: path.parent.resolve() / path.name for path in paths}
    written: set[str] = set()
    for folder in {folder for place in places.values() for folder in place.parents}:
        with suppress(OSError):
            written |= ledger_of(folder).digests()
    kept, untouched, edited, untold = [], [], [], []
    for path in paths:
        name, place, origins = path.relative_to(folder_of(source)).as_posix(), places[path], set()
        for folder in place.parents:
            with suppress(OSError):
                origins.add(ledger_of(folder).origin(place.relative_to(folder)))
        with suppress(OSError):
            if written and path.is_file() and written & digests_as_written(path):
                origins.add(Origin.OURS)
        if Origin.OURS in origins:
            untouched.append(name)
        elif Origin.UNTOLD in origins:
            untold.append(name)
        else:
            kept.append(path)
            edited += [name] * (Origin.EDITED in origins)
    if paths and not kept:
        advice = "correct it to use it as labels" if untouched else _VOUCH
        problem = f"has only text {_OURS}, such as {(untouched or untold)[0]}; {advice}"
        raise InputError(source, problem)
    notes += counted(f"files left out, {_OURS} and nobody has corrected", untouched)
    notes += counted(f"files {_OURS}, used because they were edited since", edited)
    notes += counted(f"files left out, {_OURS} before it could tell edits ({_VOUCH})", untold)
    return kept
