"""Printing results as Markdown tables, and keeping those that took long to compute."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from signtext.system.atomic import write_text


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it comes."""
    _print_row(header)
    _print_row(["---", *["--:"] * (len(header) - 1)])
    for row in rows:
        _print_row(row)
    print()


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / max(1, len(flags)):.1%} ({sum(flags)} of {len(flags)})"


def kept(path: Path, key: object, compute: Callable[[], Any]) -> Any:
    """What was computed before for the same key, or else what `compute` gives now."""
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    if not path.exists() or json.loads(path.read_text()).get("key") != digest:
        write_text(path, json.dumps({"key": digest, "value": compute()}))
    return json.loads(path.read_text())["value"]


def _print_row(row: Sequence[object]) -> None:
    cells = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row]
    print(f"| {' | '.join(cells)} |", flush=True)
