"""MediaPipe's landmarks in Parquet, a row for each point, as Google's ASL Signs has them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from arro3.core import Array, DataType
from arro3.io import read_parquet
from numpy.typing import NDArray

from signtext.core.accounting import counted
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.formats.limits import MB, check_size, opening, parsing
from signtext.formats.poses import skeleton
from signtext.formats.poses.skeleton import Keypoints
from signtext.system.isolation import isolated

_COLUMNS = ("frame", "type", "landmark_index", "x", "y")
_TYPES = {"pose": "pose", "face": "face", "left_hand": "left", "right_hand": "right"}
_MAX_BYTES = 2000 * MB
_MAX_FRAMES = 250_000
_MAX_ROWS = 553 * _MAX_FRAMES
_DAMAGED = "not a Parquet file of landmarks, or one that is cut short"


def open_parquet(path: Path) -> Keypoints:
    with opening(path):
        status = path.stat()
    check_size(path, status.st_size, _MAX_BYTES)
    return _read(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(1)
def _read(path: Path, _stamp: object) -> Keypoints:
    """A table cannot be read in part, and each input is opened several times."""
    with parsing(path, _DAMAGED):
        # The library aborts its process on some damaged files.
        frames, has_body, strangers = isolated(_read_frames, path.absolute())
    first, length = min(frames), max(frames) - min(frames) + 1
    if length > _MAX_FRAMES:
        raise _too_long(path)

    def unscaled(wanted: Sequence[int]) -> Floats:
        points = np.stack([frames.get(first + frame, skeleton.nobody()) for frame in wanted])
        return skeleton.tidied(points)

    size, depth = skeleton.size_and_depth(unscaled(range(0, length, length // 64 + 1)))
    gaps = [str(number) for number in range(first, first + length) if number not in frames]
    return Keypoints(
        length,
        None,
        size,
        lambda wanted: (unscaled(wanted) * np.array([1, 1, depth], np.float32))[:, None],
        has_body,
        [
            *counted("frames with no rows, read as gaps", gaps),
            *counted("types of landmark that are not known, left out", sorted(strangers)),
        ],
    )


def _read_frames(path: Path) -> tuple[dict[int, Floats], bool, set[str]]:
    """Each frame's points by its number, whether a body has rows, and the unknown types."""
    frames: dict[int, Floats] = {}
    strangers: set[str] = set()
    taken: dict[int, NDArray[np.intp]] = {}
    with parsing(path, _DAMAGED):
        for numbers, types, indices, coordinates in _batches(path):
            places = np.full(len(numbers), -1)
            for name in np.unique(types).tolist():
                if part := _TYPES.get(name.strip().lower()):
                    ours, theirs = skeleton.IN_MEDIAPIPE[part]
                    rows, at = np.nonzero((types == name)[:, None] & (indices[:, None] == theirs))
                    places[rows] = ours.start + at
                else:
                    strangers.add(name)
            by_frame = np.argsort(numbers, kind="stable")
            distinct, starts = np.unique(numbers[by_frame], return_index=True)
            for number, rows in zip(distinct.tolist(), np.split(by_frame, starts[1:]), strict=True):
                rows = rows[places[rows] >= 0]
                frames.setdefault(number, skeleton.nobody())[places[rows]] = coordinates[rows]
                taken[number] = np.append(taken.get(number, rows[:0]), places[rows])
                if len(np.unique(taken[number])) < len(taken[number]):
                    problem = f"frame {number} has a point twice; give one person's one clip a file"
                    raise InputError(path, problem)
    if not any(map(len, taken.values())):
        raise InputError(path, f"it has no row whose type is one of {', '.join(_TYPES)}")
    return frames, any(skeleton.SHOULDERS[0] in places for places in taken.values()), strangers


def _batches(path: Path) -> Iterator[tuple[NDArray[Any], NDArray[Any], NDArray[Any], Floats]]:
    """Some rows' frames, types, indices and coordinates."""
    reader, rows = read_parquet(path, batch_size=16_384), 0
    names = {name.strip().lower(): name for name in reader.schema.names}
    if missing := [column for column in _COLUMNS if column not in names]:
        layout = f"a row for each point, with the columns {', '.join(_COLUMNS)} and z"
        raise InputError(path, f"it has no column {missing[0]!r}; landmarks need {layout}")
    for batch in reader:
        if (rows := rows + batch.num_rows) > _MAX_ROWS:
            raise _too_long(path)
        coordinates = np.zeros((batch.num_rows, 3), np.float32)
        for axis, name in enumerate("xyz"):
            if name in names:
                coordinates[:, axis] = _floats(batch[names[name]])
        frames, indices = (
            batch[names[name]].cast(DataType.int64()).to_numpy()
            for name in ("frame", "landmark_index")
        )
        types = np.array(batch[names["type"]].cast(DataType.string()).to_pylist())
        yield frames, types, indices, coordinates


def _floats(column: Array) -> NDArray[Any]:
    """pandas writes NaN as null."""
    column = column.cast(DataType.float32())
    return np.array(column.to_pylist(), np.float32) if column.null_count else column.to_numpy()


def _too_long(path: Path) -> InputError:
    return InputError(path, f"past the limit of {_MAX_FRAMES:,} frames; cut it into parts")
