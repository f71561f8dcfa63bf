"""A model on disk. Nothing in the folder is code, or names a file or an address to read."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from signtext.core.errors import InputError, SigntextError
from signtext.models.prior import GlossPrior
from signtext.runtime.atomic import write_bytes, write_text
from signtext.text.lexicon import Lexicon, load_rules
from signtext.text.rules import RULES_FILE
from signtext.translation.allowance import Allowance
from signtext.translation.description import (
    Description,
    members_of,
    read_description,
)
from signtext.translation.ensembles import ensemble_of
from signtext.translation.model import Model
from signtext.translation.model_files import (
    CARD_FILE,
    DESCRIPTION_FILE,
    WEIGHTS_FILE,
    WRITING_FILES,
)
from signtext.translation.stage import Stage, build_network
from signtext.translation.vocabulary import Vocabulary
from signtext.translation.writing_files import load_writing, save_writing

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone

_BIGRAMS = "prior.bigrams"
_BACKBONE = "backbone"

Module = TypeVar("Module", bound=nn.Module)


def save_parts(
    folder: Path, stages: Sequence[Stage], backbone: "Backbone | None", rules: Path | None
) -> None:
    """Everything but the description and the card."""
    networks: dict[object, nn.Module] = {index: stage.network for index, stage in enumerate(stages)}
    if backbone:
        networks[_BACKBONE] = backbone
    tensors = {
        f"{part}.{name}": _stored(tensor)
        for part, network in networks.items()
        for name, tensor in network.state_dict().items()
    }
    vocabulary = stages[0].vocabulary
    if vocabulary.prior is not None:
        tensors[_BIGRAMS] = torch.from_numpy(vocabulary.prior.bigrams).contiguous()
    write_bytes(folder / WEIGHTS_FILE, save(tensors))
    if vocabulary.writing is not None:
        save_writing(folder, vocabulary.writing)
    if rules is not None:
        write_bytes(folder / RULES_FILE, rules.read_bytes())


def _stored(tensor: Tensor) -> Tensor:
    """In half precision, unless it is too large for that, as a count or a variance can be."""
    half = tensor.to("cpu", torch.float16, copy=True)
    return (half if half.isfinite().all() else tensor.to("cpu", copy=True)).contiguous()


def save_description(folder: Path, description: Description, card: str) -> None:
    write_text(folder / CARD_FILE, card)
    write_text(folder / DESCRIPTION_FILE, description.model_dump_json(indent=1) + "\n")


def move_model(source: Path, target: Path) -> None:
    """The description goes first and comes last: a folder that has one is whole."""
    for name in (DESCRIPTION_FILE, RULES_FILE, *WRITING_FILES):
        (target / name).unlink(missing_ok=True)
    for file in sorted(source.iterdir(), key=lambda file: file.name == DESCRIPTION_FILE):
        file.replace(target / file.name)


def load_model(folder: Path, device: torch.device, description: Description | None = None) -> Model:
    """A model folder, or a folder of them as their ensemble."""
    if description is None and (members := members_of(folder)) != [folder]:
        return ensemble_of([load_model(member, device) for member in members], folder)
    description = description or read_description(folder)
    glosses = description.glosses
    try:
        tensors = load_file(folder / WEIGHTS_FILE)

        def filled(build: Callable[[], Module], part: object) -> Module:
            with Allowance(folder, tensors):
                network = build()
            network.load_state_dict({key: tensors[f"{part}.{key}"] for key in network.state_dict()})
            return network.to(device).eval()

        writing = load_writing(folder, description) if description.writes else None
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
            network = filled(partial(build_network, stage.network, reads, vocabulary), index)
            stages.append(Stage(network, stage.search, vocabulary))
        backbone = None
        if description.backbone:
            from signtext.models.backbones.backbone import Backbone

            backbone = filled(partial(Backbone, description.backbone), _BACKBONE)
    except SigntextError:
        raise
    except Exception as error:  # Sizes that make no sense fail anywhere in torch and transformers.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(folder, f"is a damaged model ({cause}); copy it again") from error
    return Model(description, tuple(stages), backbone)
