"""The files that a model folder may hold. No other file in it is read, or fetched."""

from pathlib import Path

from signtext.core.errors import InputError
from signtext.engines.engine import GRAPHS, INT8_GRAPHS
from signtext.formats.refusing import MB, check_regular, check_size
from signtext.text.rules import RULES_FILE

DESCRIPTION_FILE = "model.json"
CARD_FILE = "README.md"
WEIGHTS_FILE = "weights.safetensors"
BIGRAMS, BACKBONE = "prior.bigrams", "backbone"
"""In the weights file, beside each stage's tensors under its number."""
WRITING_FILES = (
    SUBWORDS_FILE := "subwords.model",
    PRETRAINED_FILE := "pretrained.json",
    TRUECASING_FILE := "truecasing.json",
    SPELLINGS_FILE := "spellings.json",
    DISPLAY_FILE := "display.json",
    ASSOCIATIONS_FILE := "associations.json",
)
GRAPHS_FOLDER = "graphs"
GRAPH_FILES = tuple(
    f"{GRAPHS_FOLDER}/{stage}.{name}.onnx"
    for stage in range(2)
    for name in (*GRAPHS, *(f"{name}.int8" for name in INT8_GRAPHS))
)
MODEL_FILES = (DESCRIPTION_FILE, CARD_FILE, WEIGHTS_FILE, RULES_FILE, *WRITING_FILES, *GRAPH_FILES)
RUN_MARK = Path("checkpoints", "run.txt")
"""In a folder that `train` has begun."""

_MAX_BYTES = 200 * MB
"""Of each file but the weights. A pretrained tokeniser of 32,000 pieces takes under 3 MB."""


def check_files(folder: Path) -> None:
    """Links are followed, as caches are made of them, but only to files that come to an end."""
    for path in (folder / name for name in MODEL_FILES):
        check_regular(path)
        if not path.exists():
            if path.is_symlink():
                raise InputError(path, "is a link that leads nowhere; copy the model again")
            continue
        size = path.stat().st_size
        # Those in /proc pass for empty files, and some of them never end.
        if not size and path.is_symlink():
            raise InputError(path, "is a link to an empty file; copy the model again")
        if path.name != WEIGHTS_FILE:
            check_size(path, size, _MAX_BYTES)


def unfinished(folder: Path) -> list[Path]:
    """The folder, or those of its seeds, where training has begun and given no model yet."""
    marks = [folder / RUN_MARK, *sorted(folder.glob(f"*/{RUN_MARK.as_posix()}"))]
    begun = [mark.parents[1] for mark in marks if mark.is_file()]
    return [each for each in begun if not (each / DESCRIPTION_FILE).exists()]


def read_card(folder: Path) -> str:
    """Any text passes for a card, so a link is followed only to where the description lies."""
    card = folder / CARD_FILE
    homes = (folder.resolve(), (folder / DESCRIPTION_FILE).resolve().parent)
    if card.resolve().parent not in homes:
        raise InputError(card, "is a link that leads out of the model, so it is not shown")
    return card.read_text("utf-8", errors="replace")
