"""What a checkpoint is known by, so that no other recipe or corpus goes on from it.

A fingerprint must outlive the code that made it. So every name in it is written out here, a value
that is not set is left out, and a setting that a stored one lacks is taken to have had its default.
"""

import hashlib
import json
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from signtext.core.clip import Clip, Layout
from signtext.corpora.dataset import ClipReader
from signtext.formats.hashing import content_hash
from signtext.formats.media import list_files
from signtext.models.encoders import ENCODERS
from signtext.models.network import build_encoder
from signtext.models.settings import NetworkSettings, Sizes
from signtext.training.data import TrainingData
from signtext.training.settings import Recipe

VERSION = 2
_NANOSECONDS_TO_WRITE_A_FRAME = 2 * 10**9


@dataclass(frozen=True, slots=True)
class Fingerprint:
    settings: dict[str, Any]
    """Those that shape the weights, by dotted key."""
    inputs: str
    """A digest of the clips, and of whatever else the network learns from."""
    version: int = VERSION

    def changes(self, recipe: Recipe) -> list[str]:
        """In words, each of these settings that the recipe has otherwise."""
        now = recipe.by_key
        return [
            f"{key} was {old}, now {now[key]}"
            for key, old in self.settings.items()
            if now.get(key, old) != old
        ]

    def covers(self, stored: "Fingerprint") -> bool:
        defaults = Recipe().by_key
        return self.inputs == stored.inputs and all(
            value == stored.settings.get(key, defaults.get(key.removeprefix("cascade.")))
            for key, value in self.settings.items()
        )


def fingerprint_of(
    recipe: Recipe, index: int, data: TrainingData, after: Fingerprint | None = None
) -> Fingerprint:
    """Of the `index`th stage. `after` is of the recogniser whose glosses it learns from."""
    own = data.of_stage(index, recipe.stages[index])
    network, reader = recipe.stages[index].network, own.reader
    writes, within = bool(network.decoder_layers), "cascade." * index
    sections = ["seed", f"{within}network.", f"{within}training."]
    sections += ["subwords."] * writes + ["search."] * bool(after)
    sections += ["backbone.trained_stages"] * bool(own.backbone)
    settings = {
        key: value
        for key, value in recipe.by_key.items()
        if key.startswith(tuple(sections)) and key not in recipe.PATH_KEYS
    }
    reads, writing, pretrained = reader.reads, data.vocabulary.writing, network.pretrained
    is_folder = pretrained and not data.base and Path(pretrained).is_dir()
    cut = data.vocabulary.sizes(None).pretrained if pretrained else None
    inputs = {
        "reads": reads and [reads.kind, float(reads.rate), reads.width],
        "base": data.base_digest,
        "pretrained": content_hash(Path(pretrained)) if is_folder else pretrained,
        "adapted": cut and cut.base and cut.base.digest,
        "encoder": network.encoder in ENCODERS.registered
        and _definition(network, own.vocabulary.sizes(reads)),
        "backbone": own.backbone and own.backbone.digest(),
        "paraphrases": writes and data.paraphrases,
        "spellings": writes and writing and writing.spellings,
        "after": after and after.inputs,
        "clips": clips_digest([*own.clips, *own.dev], reader),
    }
    digest = hashlib.sha256(_canonical({name: part for name, part in inputs.items() if part}))
    return Fingerprint((after.settings if after else {}) | settings, digest.hexdigest())


def mixed_fingerprint(
    recipe: Recipe, index: int, corpora: Sequence[TrainingData], after: Fingerprint | None = None
) -> Fingerprint:
    """Several corpora share one vocabulary, so each stage depends on the clips of every stage."""
    first = fingerprint_of(recipe, index, corpora[0], after)
    if len(corpora) == 1:
        return first
    inputs = [
        {
            "stages": [fingerprint_of(recipe, at, data).inputs for at in range(len(recipe.stages))],
            "language": data.info.written_language,
            "weight": data.weight,
        }
        for data in corpora
    ]
    digest = hashlib.sha256(_canonical([first.inputs, inputs]))
    return Fingerprint(first.settings, digest.hexdigest())


def clips_digest(clips: Sequence[Clip], reader: ClipReader) -> str:
    """Of the annotations, and of the sizes and times of the files, wherever they now lie."""
    digest = hashlib.sha256()
    for clip, stamp in zip(clips, stamps(clips, reader), strict=True):
        parts = {
            "id": clip.id,
            "start": clip.start,
            "end": clip.end,
            "text": clip.text,
            "glosses": clip.glosses,
            "gloss_spans": clip.gloss_spans,
            "crop": clip.crop,
            "fps": clip.fps,
            "layout": clip.layout and _layout(clip.layout),
            "landmark_order": clip.landmark_order,
            "file": stamp,
        }
        digest.update(_canonical({name: part for name, part in parts.items() if part is not None}))
    return digest.hexdigest()


def stamps(clips: Sequence[Clip], reader: ClipReader) -> list[tuple[int, int] | None]:
    """The size and time of each clip's file."""
    if reader.reads is None:
        return [None] * len(clips)
    stamp = cache(_stamp)
    return [stamp(clip.dictionary or reader.source(clip).path) for clip in clips]


def _definition(settings: NetworkSettings, sizes: Sizes) -> list[object]:
    """A registered encoder's layers and methods, which a notebook changes under the same name."""
    encoder = build_encoder(settings, sizes)
    kinds = dict.fromkeys(kind for part in encoder.modules() for kind in type(part).__mro__)
    own = (kind for kind in kinds if kind.__module__.split(".")[0] not in ("torch", "signtext"))
    methods = (each for kind in own for each in vars(kind).values() if hasattr(each, "__code__"))
    shapes = {name: [*tensor.shape] for name, tensor in encoder.state_dict().items()}
    return [shapes, *(_instructions(method.__code__) for method in methods)]


def _instructions(code: object) -> object:
    """Without the file and the line numbers, which change each time that a cell is run."""
    if isinstance(code, CodeType):
        return [code.co_code.hex(), code.co_names, *map(_instructions, code.co_consts)]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)


def _layout(layout: Layout) -> list[object]:
    windows = [layout.fps, layout.window, layout.stride, layout.offset]
    return [*windows, layout.end_rule, layout.seconds, layout.key]


def _canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True).encode()


def _stamp(path: Path) -> tuple[int, int]:
    """A folder's own time misses a frame that was written over later."""
    status = path.stat()
    settled = status.st_mtime_ns + _NANOSECONDS_TO_WRITE_A_FRAME
    frames = filter(Path.exists, list_files(path) if stat.S_ISDIR(status.st_mode) else ())
    times = (frame.stat().st_mtime_ns for frame in frames)
    return status.st_size, max((t for t in times if t > settled), default=status.st_mtime_ns)
