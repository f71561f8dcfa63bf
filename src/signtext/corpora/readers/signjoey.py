"""signjoey's pickles, and the keypoint pickles of TwoStream and MSKA."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signtext.core.accounting import counted
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import split_in_name, split_named
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.readers import phoenix14t
from signtext.corpora.reading import (
    ARRAYS_FOLDER,
    Entry,
    Options,
    Reader,
    Reading,
    gloss_sequence,
    sentence_text,
)
from signtext.formats.arrays import landmark_layout
from signtext.formats.pickles import PickledArray, is_pickle, read_pickle
from signtext.formats.refusing import MAX_NUMBER

_Record = dict[str, Any]
_PHOENIX_NAME = re.compile(r"\d\d[A-Z][a-z]+_\d{4}_[A-Z][a-z]+day_(heute|tagesschau)-\d+")


def read(source: Path, output: Path, options: Options) -> Reading:
    records: dict[str, _Record] = {}
    for path in _pickles(source, options):
        for name, record in _records(path, options):
            known = records.setdefault(name, {})
            for key, value in record.items():
                if (
                    key != "split"
                    and key in known
                    and not np.array_equal(known[key], value, equal_nan=not isinstance(value, str))
                ):
                    raise InputError(
                        path,
                        f"gives {name!r} a second, different {key}; prepare one corpus at a time",
                    )
                known.setdefault(key, value)
    annotated = {
        name: record for name, record in records.items() if record.keys() & {"text", "gloss"}
    }
    if not annotated:
        raise InputError(
            source,
            "has no text or glosses; give the annotation pickles, and keypoints with --keypoints",
        )
    phoenix = all(_PHOENIX_NAME.fullmatch(name.rpartition("/")[2]) for name in annotated)
    reading = Reading(phoenix14t.INFO if phoenix else CorpusInfo(source.resolve().name))
    reading.notes += counted(
        "arrays left out, having no annotation", [name for name in records if name not in annotated]
    )
    file_names: Counter[str] = Counter()

    def stored(record: _Record, key: str, clip_id: str) -> Path | None:
        if key not in record:
            return None
        # The name comes from the pickle, so it must not choose the folder.
        stem = re.sub(r"[^\w-]", "_", clip_id, flags=re.ASCII)[:150]
        file_names[stem.lower()] += 1
        copy = f".{file_names[stem.lower()]}" if file_names[stem.lower()] > 1 else ""
        path = output / ARRAYS_FOLDER / key / f"{stem}{copy}.npy"
        reading.arrays[path] = record[key]
        return path

    for name, record in annotated.items():
        if "split" not in record:
            raise InputError(
                source, f"neither its name nor {name!r} says which split it is; give --split"
            )
        prefix, _, rest = name.partition("/")
        clip_id = rest if rest and split_named(prefix) else name
        clip = Clip(
            id=clip_id,
            media=stored(record, "keypoints", clip_id),
            features=stored(record, "features", clip_id),
            text=(phoenix14t.scored_text if phoenix else sentence_text)(record.get("text", "")),
            glosses=gloss_sequence(record.get("gloss", "")),
            signer=record.get("signer"),
            fps=options.fps or (phoenix14t.FPS if phoenix else None),
        )
        reading.entries.append(Entry(clip, record["split"]))
    return reading


def _pickles(source: Path, options: Options) -> list[Path]:
    paths = [source]
    if source.is_dir():
        paths = [
            path
            for path in sorted(source.iterdir())
            if path.is_file()
            and (split_in_name(path) or "keypoint" in path.name.casefold())
            and is_pickle(path)
        ]
        if not paths:
            raise InputError(source, "holds no pickle with train, dev or test in its name")
    if options.keypoints and not any(map(options.keypoints.samefile, paths)):
        paths.append(options.keypoints)
    return paths


def _records(path: Path, options: Options) -> Iterator[tuple[str, _Record]]:
    """signjoey stores a list of entries; TwoStream and MSKA store them by name."""
    content = read_pickle(path)
    if isinstance(content, list):
        content = dict(enumerate(content))
    if not isinstance(content, dict) or not all(
        isinstance(entry, dict) for entry in content.values()
    ):
        raise InputError(path, "is a pickle, but not of clips with a name, text, gloss and so on")
    file_split = split_in_name(path)
    for number, (key, entry) in enumerate(content.items()):
        name = entry.get("name", key)
        if not isinstance(name, str) or not name:
            raise InputError(path, f"entry {number} has no name")
        record: _Record = {
            field: str(value)
            for field in ("text", "gloss", "signer")
            if (isinstance(value := entry.get(field), str) and value)
            or (isinstance(value, int) and abs(value) <= MAX_NUMBER)
        }
        if split := options.split or file_split or split_named(name.partition("/")[0]):
            record["split"] = split
        if (features := _array(path, name, entry.get("sign"))) is not None:
            record["features"] = features
        if (
            points := _array(path, name, entry.get("keypoints", entry.get("keypoint")))
        ) is not None:
            if landmark_layout(points.shape) != "wholebody":
                raise InputError(
                    path, f"{name!r} has keypoints of shape {points.shape}, not frames x 133 x 3"
                )
            record["keypoints"] = points
        yield name, record


def _array(path: Path, name: str, value: object) -> NDArray[Any] | None:
    if value is None or (isinstance(value, str) and not value):
        return None
    if not isinstance(value, PickledArray) or not isinstance(value.values, np.ndarray):
        raise InputError(path, f"{name!r} has a {type(value).__name__} where an array belongs")
    return value.values if value.values.size else None


READER = Reader(read, ("keypoints", "fps"), official_splits=True)
