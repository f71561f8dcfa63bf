"""An evaluation's outputs and references, a line a clip, for `score` or another scorer."""

from collections.abc import Sequence
from pathlib import Path

from signtext.core.errors import InputError
from signtext.evaluation.result import Evaluation
from signtext.runtime.atomic import write_text
from signtext.runtime.replacing import check_output

_SUFFIXES = ("ids.txt", "hyp.txt", "ref.txt", "hyp.gloss", "ref.gloss")


def refuse_taken(folder: Path, split: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "is not a folder; choose another")
    for suffix in _SUFFIXES:
        check_output(folder / f"{split}.{suffix}", named=False)


def write_sentences(result: Evaluation, folder: Path) -> None:
    """Of the sides that were scored."""
    refuse_taken(folder, result.split)

    def write(suffix: str, lines: Sequence[str]) -> None:
        text = "".join(" ".join(line.splitlines()) + "\n" for line in lines)
        write_text(folder / f"{result.split}.{suffix}", text)

    clips = result.sentences
    write("ids.txt", [clip.id for clip in clips])
    if "text" in result.scores:
        write("hyp.txt", [clip.hypothesis or "" for clip in clips])
        write("ref.txt", [clip.reference or "" for clip in clips])
    if "glosses" in result.scores:
        write("hyp.gloss", [" ".join(clip.glosses or ()) for clip in clips])
        write("ref.gloss", [" ".join(clip.reference_glosses or ()) for clip in clips])
