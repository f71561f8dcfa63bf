"""Many inputs at once: finding them, naming their outputs and telling when one has changed."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from signtext.corpora.finding import MEDIA_SUFFIXES
from signtext.formats.media import IMAGE_SUFFIXES, OPENPOSE_NAME, list_files
from signtext.formats.refusing import opening

_MOST_THUMBNAILS = 4
"""For each video. A folder with more pictures than that is a folder of frames."""


def find_inputs(paths: Iterable[Path]) -> list[Path]:
    """Each input once. A folder stands for those under it, unless it is frames or OpenPose JSON."""
    found: dict[str, Path] = {}
    for path in paths:
        # Whatever is wrong with a path is reported when it is read.
        for each in list(_inside(path)) or [path]:
            found.setdefault(os.path.realpath(each), each)
    return list(found.values())


def _inside(folder: Path) -> Iterator[Path]:
    if not os.access(folder, os.R_OK) or not folder.is_dir():
        return
    entries = list_files(folder)
    media = {path for path in entries if path.suffix and path.suffix.lower() in MEDIA_SUFFIXES}
    pictures = sum(path.suffix.lower() in IMAGE_SUFFIXES for path in entries)
    folders = {path for path in entries if path.is_dir() and not path.is_symlink()}
    openpose = any(OPENPOSE_NAME.fullmatch(path.name) for path in entries)
    if openpose or pictures > _MOST_THUMBNAILS * len(media | folders):
        yield folder
        return
    for path in entries:
        if path in folders:
            yield from _inside(path)
        elif path in media:
            yield path


def output_names(inputs: Sequence[Path], format: str) -> list[Path]:
    """`talk.srt` for `talk.mp4`. Namesakes keep their suffix, and their folders if they differ."""
    whole = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100
    stems = [path.name if path.is_dir() else path.stem for path in whole]
    uses = Counter(stem.casefold() for stem in stems)
    alike = {path for path, stem in zip(whole, stems, strict=True) if uses[stem.casefold()] > 1}
    shared = os.path.commonpath([path.parent for path in alike]) if alike else ""
    names, taken = [], set()
    for path, stem in zip(whole, stems, strict=True):
        base = name = str(path.relative_to(shared)) if path in alike else stem
        copies = 1
        while name.casefold() in taken:
            copies += 1
            name = f"{base}-{copies}"
        taken.add(name.casefold())
        names.append(Path(f"{name}.{format}"))
    return names


def fingerprint(path: Path, *settings: object) -> str:
    """Of the content of a file, or of a folder's files, and of whatever else shapes a result."""
    digest = hashlib.sha256(json.dumps(settings).encode())
    for file in filter(Path.is_file, list_files(path) if path.is_dir() else [path]):
        with opening(file), file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:32]
