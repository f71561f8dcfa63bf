"""Knowing an input by its content. Ledgers, feature stores and checkpoints keep these digests."""

import hashlib
import json
from pathlib import Path

from signtext.formats.limits import opening
from signtext.formats.media import list_files


def files_of(path: Path) -> list[Path]:
    """A file itself, or a folder's files in their natural order."""
    return [file for file in list_files(path) if file.is_file()] if path.is_dir() else [path]


def file_hashes(path: Path) -> list[bytes]:
    """The SHA-256 of each of `files_of`."""
    hashes = []
    for file in files_of(path):
        with opening(file), file.open("rb") as content:
            hashes.append(hashlib.file_digest(content, "sha256").digest())
    return hashes


def digest(description: object, *hashes: bytes) -> str:
    """Of anything that JSON can hold, and of these hashes."""
    return hashlib.sha256(b"".join([json.dumps(description).encode(), *hashes])).hexdigest()[:32]


def content_hash(path: Path, *settings: object) -> str:
    """Of the content of a file or folder, and of whatever else shapes a result."""
    return digest(settings, *file_hashes(path))
