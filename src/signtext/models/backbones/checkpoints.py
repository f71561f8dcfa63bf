"""Other people's weights: read without running anything, and matched key by key."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from signtext.core.errors import InputError, SigntextError
from signtext.models.backbones.settings import BackboneSettings
from signtext.models.backbones.trunk import Trunk

log = logging.getLogger(__name__)

_KEYS_SHOWN = 3


def read_checkpoint(path: Path, settings: BackboneSettings) -> dict[str, Tensor]:
    """The tensors of a safetensors or torch file, which may hold them under "state_dict"."""
    if not path.is_file():
        raise InputError(path, "no such file; weights are a checkpoint, imagenet or untrained")
    plain = path.suffix.lower() == ".safetensors"
    try:
        with warnings.catch_warnings(action="ignore"):
            content = load_file(path) if plain else torch.load(path, "cpu", weights_only=True)
    except PermissionError:
        raise InputError(path, "no permission to read it") from None
    # Bytes that are no checkpoint can fail in the unpickler in almost any way.
    except Exception as error:
        problem = "is not a whole .safetensors or torch file that holds only weights"
        raise InputError(path, f"{problem}; copy it again, or save its state_dict alone") from error
    wrapped = isinstance(content, dict) and "state_dict" in content
    tensors = content["state_dict"] if wrapped else content
    if not isinstance(tensors, dict) or not all(isinstance(t, Tensor) for t in tensors.values()):
        raise InputError(path, 'holds no tensors by name, either alone or under "state_dict"')
    if settings.kind == "i3d" and not plain:
        maker, name = ("BSL-1K", "i3d") if wrapped else ("WLASL", "i3d-wlasl")
        if name != settings.name:
            advice = f"if it is one, choose the backbone {name}, which scales pixels as they do"
            log.warning("warning: %s is saved like %s's checkpoints; %s", path, maker, advice)
    return {str(key): tensor for key, tensor in tensors.items()}


def fetch_imagenet(trunk: Trunk, name: str) -> dict[str, Tensor]:
    try:
        return trunk.fetch_imagenet()
    except SigntextError:
        raise
    # The hub's client lets its HTTP library's errors through, and they share no base.
    except Exception as error:
        problem = f"the ImageNet weights of {name} could not be downloaded ({type(error).__name__})"
        raise SigntextError(
            f"{problem}; check the connection, or name a copy of their file"
        ) from error


def load_matching(trunk: Trunk, published: Mapping[str, Tensor], origin: str, name: str) -> None:
    """Load all of the weights or none. They are rounded as a model folder would round them."""
    own = trunk.network.state_dict()
    # Counters and tables of positions are not learnt, and files may or may not hold them.
    unlearnt = {key for key, b in trunk.network.named_buffers() if not b.is_floating_point()}
    found, extra = {}, []
    for written, tensor in published.items():
        key = trunk.own_key(written.removeprefix("module."))
        if key in unlearnt or (key not in own and key.startswith(trunk.heads)):
            continue
        if key not in own or key in found:
            extra.append(written)
        elif tensor.shape != own[key].shape:
            shapes = f"{tuple(tensor.shape)}, and {name} needs {tuple(own[key].shape)}"
            raise InputError(origin, f"{written} has the shape {shapes}")
        else:
            found[key] = tensor.half()
            if not found[key].isfinite().all():
                raise InputError(origin, f"{written} is not finite in half precision")
    missing = [key for key in own if key not in found and key not in unlearnt]
    if missing or extra:
        lists = {"it lacks": missing, "there is no place for": extra}
        faults = [f"{fault} {_some(keys)}" for fault, keys in lists.items() if keys]
        raise InputError(origin, f"is not a checkpoint of {name}: {'; '.join(faults)}")
    trunk.network.load_state_dict(own | found)


def _some(keys: list[str]) -> str:
    rest = len(keys) - _KEYS_SHOWN
    return ", ".join(keys[:_KEYS_SHOWN]) + f" and {rest} more" * (rest > 0)
