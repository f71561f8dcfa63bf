"""What a checkpoint is known by, so that no other recipe or corpus goes on from it.

Stored checkpoints hold these digests. So whatever came after the first release counts only where it
is set, and nothing here may change for a run that could be begun before.
"""

import hashlib
import re
import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.torch import save

from signtext.core.clip import Clip
from signtext.evaluation.inputs import ClipReader
from signtext.formats.media import list_files
from signtext.models.settings import Settings
from signtext.training.data import TrainingData
from signtext.training.settings import Recipe
from signtext.translation.batch import fingerprint

_NANOSECONDS_TO_WRITE_A_FRAME = 2 * 10**9


def settings_of(
    recipe: Recipe, index: int, data: TrainingData, reader: ClipReader, after: str
) -> list[object]:
    """All but the clips that shapes the weights of a recipe's `index`th stage."""
    stage = recipe.stages[index]
    writes = bool(stage.network.decoder_layers)
    sections: list[Settings] = [stage.network, stage.training, *[recipe.subwords] * writes]
    changed = [section.model_dump(exclude_defaults=True) for section in sections]
    settings = [changed, recipe.seed, reader.reads]
    if data.base:
        weights = data.base.stages[index].network.state_dict()
        copies = {name: tensor.clone() for name, tensor in weights.items()}
        settings.append(hashlib.sha256(save(copies)).hexdigest())
    elif (name := stage.network.pretrained) and Path(name).is_dir():
        settings.append(fingerprint(Path(name)))
    if backbone := reader.backbone:
        settings += [backbone.digest(), recipe.backbone.trained_stages]
    if writes and data.paraphrases:
        settings.append(data.paraphrases)
    if writes and data.vocabulary.writing and data.vocabulary.writing.spellings:
        settings.append(data.vocabulary.writing.spellings)
    if after:
        settings.append(after)
    return settings


def fingerprint_of(settings: object, clips: Sequence[Clip], reader: ClipReader) -> str:
    """Of the annotations, and of the sizes and times of the files, wherever they now lie."""
    stamps: dict[Path, tuple[int, int]] = {}
    digest = hashlib.sha256(repr(settings).encode())
    for clip in clips:
        path = reader.reads and (clip.dictionary or reader.source(clip).path)
        if path and path not in stamps:
            stamps[path] = _stamp(path)
        placeless = repr(replace(clip, media=None, features=None, dictionary=None))
        placeless = re.sub(r", layout=None\)$", ")", placeless)
        digest.update(f"({placeless}, {path and stamps[path]})".encode())
    return digest.hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    """A folder's own time misses a frame that was written over later."""
    status = path.stat()
    settled = status.st_mtime_ns + _NANOSECONDS_TO_WRITE_A_FRAME
    frames = filter(Path.exists, list_files(path) if stat.S_ISDIR(status.st_mode) else ())
    times = (frame.stat().st_mtime_ns for frame in frames)
    return status.st_size, max((t for t in times if t > settled), default=status.st_mtime_ns)
