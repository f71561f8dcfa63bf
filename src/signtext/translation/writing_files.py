"""The files of a model folder that turn its tokens into text."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from signtext.runtime.atomic import write_bytes
from signtext.text.display import Display
from signtext.text.package_truecasing import PackageTruecaser
from signtext.text.pretrained_subwords import PretrainedSubwords
from signtext.text.subwords import Subwords
from signtext.text.truecasing import Truecaser
from signtext.translation.description import Description
from signtext.translation.vocabulary import Writing

WRITING_FILES = (
    _SUBWORDS := "subwords.model",
    _PRETRAINED := "pretrained.json",
    _TRUECASING := "truecasing.json",
    _SPELLINGS := "spellings.json",
    _DISPLAY := "display.json",
)


def save_writing(folder: Path, writing: Writing) -> None:
    def save(name: str, value: object) -> None:
        write_bytes(folder / name, TypeAdapter(type(value)).dump_json(value))

    if isinstance(writing.subwords, Subwords):
        write_bytes(folder / _SUBWORDS, writing.subwords.model)
    else:
        save(_PRETRAINED, writing.subwords)
    if isinstance(writing.truecaser, Truecaser):
        save(_TRUECASING, writing.truecaser)
    save(_SPELLINGS, writing.spellings)
    save(_DISPLAY, writing.display)


def load_writing(folder: Path, description: Description) -> Writing:
    def load(name: str, kind: Any) -> Any:
        return TypeAdapter(kind).validate_json((folder / name).read_bytes())

    first_version = description.format_version == 1
    return Writing(
        load(_PRETRAINED, PretrainedSubwords)
        if description.stages[-1].network.pretrained
        else Subwords((folder / _SUBWORDS).read_bytes()),
        load(_TRUECASING, Truecaser) if description.truecaser == "learnt" else PackageTruecaser(),
        {} if first_version else load(_SPELLINGS, dict[str, str]),
        None if first_version else load(_DISPLAY, Display | None),
    )
