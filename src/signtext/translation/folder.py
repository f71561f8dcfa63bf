"""A model on disk. Nothing in the folder is code, and nothing outside it is read."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from signtext.core.errors import InputError
from signtext.models.prior import GlossPrior
from signtext.runtime.atomic import write_bytes, write_text
from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.rules import RULES_FILE
from signtext.text.subwords import Subwords
from signtext.text.truecasing import Truecaser
from signtext.translation.description import (
    CARD_FILE,
    DESCRIPTION_FILE,
    Description,
    read_description,
)
from signtext.translation.model import Model
from signtext.translation.stage import Stage, build_network
from signtext.translation.vocabulary import Vocabulary, Writing

_WEIGHTS_FILE = "weights.safetensors"
_SUBWORDS_FILE = "subwords.model"
_TRUECASING_FILE = "truecasing.json"
_BIGRAMS = "prior.bigrams"


def save_parts(folder: Path, stages: Sequence[Stage], rules: Path | None) -> None:
    """Everything but the description and the card."""
    tensors = {
        f"{index}.{name}": tensor.to("cpu", torch.float16).contiguous()
        for index, stage in enumerate(stages)
        for name, tensor in stage.network.state_dict().items()
    }
    vocabulary = stages[0].vocabulary
    if vocabulary.prior is not None:
        tensors[_BIGRAMS] = torch.from_numpy(vocabulary.prior.bigrams).contiguous()
    write_bytes(folder / _WEIGHTS_FILE, save(tensors))
    if vocabulary.writing is not None:
        write_bytes(folder / _SUBWORDS_FILE, vocabulary.writing.subwords.model)
        write_text(folder / _TRUECASING_FILE, json.dumps(asdict(vocabulary.writing.truecaser)))
    if rules is not None:
        write_bytes(folder / RULES_FILE, rules.read_bytes())


def save_description(folder: Path, description: Description, card: str) -> None:
    write_text(folder / CARD_FILE, card)
    write_text(folder / DESCRIPTION_FILE, description.model_dump_json(indent=1) + "\n")


def move_model(source: Path, target: Path) -> None:
    """The description goes first and comes last: a folder that has one is whole."""
    for name in (DESCRIPTION_FILE, RULES_FILE, _SUBWORDS_FILE, _TRUECASING_FILE):
        (target / name).unlink(missing_ok=True)
    for file in sorted(source.iterdir(), key=lambda file: file.name == DESCRIPTION_FILE):
        file.replace(target / file.name)


def load_model(folder: Path, device: torch.device, description: Description | None = None) -> Model:
    description = description or read_description(folder)
    glosses = description.glosses
    try:
        tensors = load_file(folder / _WEIGHTS_FILE)
        writing = None
        if description.writes:
            writing = Writing(
                Subwords((folder / _SUBWORDS_FILE).read_bytes()),
                TypeAdapter(Truecaser).validate_json((folder / _TRUECASING_FILE).read_bytes()),
            )
        rules = folder / RULES_FILE
        vocabulary = Vocabulary(
            glosses,
            GlossPrior(tensors[_BIGRAMS].numpy(), len(glosses)) if _BIGRAMS in tensors else None,
            writing,
            Lexicon(glosses, load_rules(rules)) if rules.exists() else None,
            description.twins,
        )
        stages = []
        for index, stage in enumerate(description.stages):
            reads = None if index else description.front_end
            network = build_network(stage.network, reads, vocabulary)
            network.load_state_dict(
                {key: tensors[f"{index}.{key}"] for key in network.state_dict()}
            )
            stages.append(Stage(network.to(device).eval(), stage.search, vocabulary))
    except (SafetensorError, OSError, KeyError, RuntimeError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(folder, f"is a damaged model ({cause}); copy it again") from error
    return Model(description, tuple(stages))
