"""The one rule for whether a file may be replaced.

A file goes only if it is still as we wrote it, or if the user typed its very name and gave
`--overwrite`. A name that we chose, as in a batch, never costs the user a file of their own.
"""

import codecs
import hashlib
import os
import re
from enum import Enum
from pathlib import Path

from signtext.core.errors import InputError
from signtext.runtime.atomic import write_text

_SEAL = re.compile(rb"<!-- signtext sha256:([0-9a-f]{64}) -->")
_BINARY = (".npy", ".pose", ".png")
_LARGEST_TEXT_BYTES = 64 << 20
_PAGE_HEAD_BYTES = 2048


class Origin(Enum):
    """Whose a file's content is, in the words that a refusal uses."""

    OURS = "exists"
    EDITED = "was edited or replaced since signtext wrote it"
    UNTOLD = "may have been edited since signtext wrote it"
    FOREIGN = "exists, and signtext has no record of making it"


def check_output(
    path: Path,
    *,
    named: bool,
    overwrite: bool | None = None,
    origin: Origin = Origin.FOREIGN,
    because: str = "",
) -> None:
    """Refuses a path that cannot be written, or whose file must stay. Ask before the work.

    `named` says that the user typed this file's name. `overwrite` is None for a command without
    that option, which renews its own files unasked. `because` says why one of ours is out of date.
    """
    folder = next(filter(os.path.lexists, path.absolute().parents), path)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(path, f"cannot be written: {folder} is not a folder that you may write in")
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise InputError(path, "is not a regular file; choose another output")
    if origin is Origin.OURS:
        if overwrite is False:
            raise InputError(path, f"exists{because}; it was kept, and --overwrite replaces it")
    elif not (named and overwrite):
        advice = "move it away, or choose another output"
        if named and overwrite is False:
            advice = "choose another name, or discard what it holds with --overwrite"
        kept = "it is kept even with --overwrite" if overwrite else "it was kept"
        raise InputError(path, f"{origin.value}, so {kept}; {advice}")


def check_page(path: Path, mark: str, *, named: bool, overwrite: bool | None = None) -> None:
    """As `check_output`, for HTML. A page that is still as we wrote it is renewed unasked.

    `mark` is text from the head of every such page, which tells one from before pages had seals.
    """
    origin = _page_origin(path, mark) if path.is_file() else Origin.FOREIGN
    asked = None if origin is Origin.OURS else overwrite
    check_output(path, named=named, overwrite=asked, origin=origin)


def write_page(
    path: Path, page: str, mark: str, *, named: bool, overwrite: bool | None = None
) -> None:
    """The page ends in its own digest, so it needs no ledger beside it."""
    check_page(path, mark, named=named, overwrite=overwrite)
    digest = digest_of(_plain(page.encode()))
    write_text(path, f"{page.rstrip(chr(10))}\n<!-- signtext sha256:{digest} -->\n")


def digest_of(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_as_written(path: Path) -> set[str]:
    """Of a file, and of what it was if an editor or Git only saved it in their own way."""
    digests = {digest_of(path)}
    if path.suffix not in _BINARY and path.stat().st_size <= _LARGEST_TEXT_BYTES:
        text = _plain(path.read_bytes())
        digests |= {digest_of(text + end) for end in (b"", b"\n", b"\n\n")}
    return digests


def _plain(content: bytes) -> bytes:
    """Without what nobody sees: a byte order mark, the kind of line end, and trailing blanks."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    lines = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\r\n", b"\n").splitlines()
    return b"\n".join(line.rstrip() for line in lines).rstrip()


def _page_origin(path: Path, mark: str) -> Origin:
    with path.open("rb") as file:
        if mark.encode() not in (head := file.read(_PAGE_HEAD_BYTES)):
            return Origin.FOREIGN
        content = head + file.read()
    if seal := _SEAL.search(content):
        digest = digest_of(_plain(content.replace(seal[0], b"")))
        return Origin.OURS if digest == seal[1].decode() else Origin.EDITED
    return Origin.OURS
