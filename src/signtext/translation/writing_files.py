"""The files of a model folder that turn its tokens into text."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from signtext.runtime.atomic import write_bytes
from signtext.text.associations import Associations
from signtext.text.display import Display
from signtext.text.package_truecasing import PackageTruecaser
from signtext.text.pretrained_subwords import PretrainedSubwords
from signtext.text.subwords import Subwords
from signtext.text.truecasing import Truecaser
from signtext.translation.description import Description
from signtext.translation.model_files import (
    ASSOCIATIONS_FILE,
    DISPLAY_FILE,
    PRETRAINED_FILE,
    SPELLINGS_FILE,
    SUBWORDS_FILE,
    TRUECASING_FILE,
)
from signtext.translation.vocabulary import Writing


def save_writing(folder: Path, writing: Writing) -> None:
    def save(name: str, value: object) -> None:
        write_bytes(folder / name, TypeAdapter(type(value)).dump_json(value))

    if isinstance(writing.subwords, Subwords):
        write_bytes(folder / SUBWORDS_FILE, writing.subwords.model)
    else:
        save(PRETRAINED_FILE, writing.subwords)
    if isinstance(writing.truecaser, Truecaser):
        save(TRUECASING_FILE, writing.truecaser)
    save(SPELLINGS_FILE, writing.spellings)
    save(DISPLAY_FILE, writing.display)
    save(ASSOCIATIONS_FILE, writing.associations)


def load_writing(folder: Path, description: Description) -> Writing:
    def load(name: str, kind: Any) -> Any:
        return TypeAdapter(kind).validate_json((folder / name).read_bytes())

    first_version = description.format_version == 1
    return Writing(
        load(PRETRAINED_FILE, PretrainedSubwords)
        if description.stages[-1].network.pretrained
        else Subwords((folder / SUBWORDS_FILE).read_bytes()),
        load(TRUECASING_FILE, Truecaser)
        if description.truecaser == "learnt"
        else PackageTruecaser(),
        {} if first_version else load(SPELLINGS_FILE, dict[str, str]),
        None if first_version else load(DISPLAY_FILE, Display | None),
        description.written_language,
        None if description.format_version < 3 else load(ASSOCIATIONS_FILE, Associations | None),
    )
