"""Everything that a stage needs to go on exactly, in one safetensors file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from signtext.bundle.description import DevScoring
from signtext.core.errors import InputError
from signtext.system.atomic import write_bytes
from signtext.training.checkpoints.fingerprints import Fingerprint
from signtext.training.settings import Origin

_FORMAT_VERSION = "2"

Tensors = dict[str, dict[str, Tensor]]
"""Named groups of named tensors."""


@dataclass(slots=True)
class Progress:
    fingerprint: Fingerprint
    """Of the settings and the data, so that no other run goes on from here."""
    step: int = 0
    position: tuple[int, int] = (0, 0)
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)
    """Since the last dev scoring."""
    history: list[DevScoring] = field(default_factory=list)
    finished: bool = False
    origin: Origin | None = None
    """None in format version 1."""


_PROGRESS = TypeAdapter(Progress)


def save_checkpoint(path: Path, progress: Progress, groups: Tensors) -> None:
    # Copies, since safetensors refuses tied weights.
    flat = {
        f"{group}/{name}": tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    stored = {"format_version": _FORMAT_VERSION, "progress": _PROGRESS.dump_json(progress).decode()}
    write_bytes(path, save(flat, stored))


def read_progress(path: Path) -> Progress:
    with _opened(path) as stored:
        metadata = stored.metadata() or {}
    if (version := metadata.get("format_version")) not in ("1", _FORMAT_VERSION):
        raise InputError(path, "is not a checkpoint that this release reads; upgrade")
    progress = json.loads(metadata["progress"])
    if version == "1":
        progress["fingerprint"] = Fingerprint(
            progress.pop("recipe", {}), progress["fingerprint"], 1
        )
    return _PROGRESS.validate_python(progress)


def read_tensors(path: Path) -> Tensors:
    """Copies, because Windows cannot replace a file while any part of it is mapped."""
    groups: Tensors = defaultdict(dict)
    with _opened(path) as stored:
        for key in stored.keys():  # noqa: SIM118
            group, name = key.split("/", 1)
            groups[group][name] = stored.get_tensor(key).clone()
    return groups


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as stored:
            yield stored
    except SafetensorError as error:
        raise InputError(path, f"is damaged ({error}); delete it to train afresh") from None
