"""Features in an LMDB, as BOBSL's are: raw float16 under <video>/<row from 1, 7 digits>.np."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signtext.core.errors import InputError
from signtext.formats.refusing import check_regular
from signtext.runtime.extras import require

DATA_FILE = "data.mdb"
_ROW_NAME = re.compile(rb"(\d{7})\.np")
# A process may not have a database open twice, and one that stays open cannot cross a fork.
_ONE_AT_A_TIME = threading.Lock()


class LmdbRows:
    """One video's rows x width. Only the rows that are asked for are read."""

    def __init__(self, path: Path, video: str) -> None:
        self._path, self._video = path, video
        with _transaction(path) as transaction:
            last = _last_row(transaction, video)
        if last is None:
            raise InputError(path, f"holds no rows under {video}/")
        count, value = last
        if len(value) % 2 or value.startswith(np.lib.format.MAGIC_PREFIX):
            raise InputError(path, f"the values under {video}/ are not raw float16; use .tobytes()")
        self.shape = (count, len(value) // 2)

    def __getitem__(self, rows: slice | list[int]) -> NDArray[Any]:
        wanted = range(self.shape[0])[rows] if isinstance(rows, slice) else rows
        keys = [f"{self._video}/{row + 1:07d}.np" for row in wanted]
        with _transaction(self._path) as transaction:
            values = [transaction.get(key.encode(), b"") for key in keys]
        for key, value in zip(keys, values, strict=True):
            if len(value) != 2 * self.shape[1]:
                fault = (
                    f"is not {self.shape[1]} wide, as the last one is" if value else "is missing"
                )
                raise InputError(self._path, f"the row {key} {fault}; write the database again")
        return np.frombuffer(b"".join(values), "<f2").reshape(len(keys), self.shape[1])


def data_file(path: Path) -> Path | None:
    """The file that holds the rows, if `path` is an LMDB's folder or that file."""
    if path.is_dir():
        return path / DATA_FILE if (path / DATA_FILE).is_file() else None
    return path if path.suffix.lower() in (".mdb", ".lmdb") else None


def stored_videos(path: Path, videos: Iterable[str]) -> set[str]:
    """Those of `videos` that have rows."""
    with _transaction(path) as transaction:
        return {video for video in videos if _last_row(transaction, video)}


def _last_row(transaction: Any, video: str) -> tuple[int, bytes] | None:
    prefix, cursor = f"{video}/".encode(), transaction.cursor()
    # A colon sorts just after the digits.
    found = cursor.prev() if cursor.set_range(prefix + b":") else cursor.last()
    if not found or not cursor.key().startswith(prefix):
        return None
    name = _ROW_NAME.fullmatch(cursor.key(), len(prefix))
    return name and (int(name[1]), cursor.value())


@contextmanager
def _transaction(path: Path) -> Iterator[Any]:
    lmdb = require("lmdb", "lmdb")
    check_regular(path)
    try:
        # Without a lock file, nothing is written beside the user's database.
        with (
            _ONE_AT_A_TIME,
            lmdb.open(str(path), subdir=False, readonly=True, lock=False, readahead=False) as store,
        ):
            # Touching a page past the file's end would kill the process.
            if path.stat().st_size < (store.info()["last_pgno"] + 1) * store.stat()["psize"]:
                raise InputError(path, "is cut short; copy or download it again")
            with store.begin() as transaction:
                yield transaction
    except lmdb.Error as error:
        cause = str(error).removeprefix(f"{path}: ")
        raise InputError(path, f"cannot be read as an LMDB ({cause})") from None
