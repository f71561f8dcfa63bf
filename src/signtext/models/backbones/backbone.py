"""A clip's frames -> rows, by any backbone, frozen or learning; and loading published weights."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from signtext.core.errors import InputError, SigntextError
from signtext.models.backbones.cnn import AlexNet, TimmModel
from signtext.models.backbones.i3d import I3D
from signtext.models.backbones.settings import IMAGENET, UNTRAINED, BackboneSettings
from signtext.models.backbones.swin import Swin
from signtext.models.backbones.trunk import Trunk

log = logging.getLogger(__name__)

_TRUNKS: dict[str, Callable[[BackboneSettings], Trunk]] = {
    "alexnet": lambda _: AlexNet(),
    "i3d": I3D,
    "i3d-wlasl": I3D,
    "swin": lambda _: Swin(),
}
"""Any other name is looked up in timm's registry."""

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


_ACCELERATOR_CHUNKS = 16
"""How many times a processor's chunk a GPU is given."""
_MOST_ROWS_A_CHUNK = 64


class Backbone(nn.Module):
    """It is built with no file or download; `load_published` or a model folder gives its weights.

    It always runs as in evaluation, with fixed batch statistics and no dropout, so that a row
    depends on its own window alone.
    """

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__()
        self.settings = settings
        self.trunk = _seeded_trunk(settings)
        self.width = self.trunk.width
        colours = self.trunk.colours
        self._mean: Tensor
        self._scale: Tensor
        self.register_buffer("_mean", 255 * torch.tensor(colours.mean), persistent=False)
        self.register_buffer("_scale", 1 / 255 / torch.tensor(colours.deviation), persistent=False)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self._mean.device

    @property
    def chunk_rows(self) -> int:
        """A power of two: the most rows that are computed at once."""
        pixels = self.trunk.chunk_pixels * (1 if self.device.type == "cpu" else _ACCELERATOR_CHUNKS)
        fitting = pixels // (self.settings.window * self.settings.size**2)
        return _power_of_two(min(max(fitting, 1), _MOST_ROWS_A_CHUNK))

    def load_published(self, weights: str | None = None) -> None:
        """A checkpoint file, "imagenet" (the default of a frame CNN) or "untrained"."""
        name = self.settings.name
        if weights is None and self.settings.kind != "cnn":
            raise SigntextError(
                f"{name} has no default weights; name a checkpoint file, or untrained"
            )
        if weights == UNTRAINED:
            tensors = _seeded_trunk(self.settings).network.state_dict()
        elif weights is None or weights == IMAGENET:
            tensors = fetch_imagenet(self.trunk, name)
        else:
            tensors = read_checkpoint(Path(weights).expanduser(), self.settings)
        load_matching(self.trunk, tensors, weights or IMAGENET, name)

    @property
    def learns(self) -> bool:
        """Whether any stage is left to learn."""
        return any(each.requires_grad for stage in self.trunk.stages() for each in stage)

    def train_last(self, stages: int | Literal["all"]) -> None:
        """Let only the last stages learn; with 0, none."""
        every = self.trunk.stages()
        count = len(every) if stages == "all" else stages
        if not 0 <= count <= len(every):
            problem = f"{self.settings.name} has {len(every)} stages"
            raise SigntextError(f"{problem}; train 0 to {len(every)} of them, or all")
        for index, stage in enumerate(every):
            for parameter in stage:
                parameter.requires_grad_(index >= len(every) - count)

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        self.trunk.eval()
        return self

    def digest(self) -> str:
        """Of the settings and the weights. It survives a model folder's half precision."""
        digest = hashlib.sha256(self.settings.model_dump_json().encode())
        for _, tensor in sorted(self.state_dict().items()):
            digest.update(tensor.to("cpu", torch.float16).contiguous().numpy().tobytes())
        return digest.hexdigest()[:16]

    def forward(self, frames: Tensor) -> Tensor:
        """uint8 (frames, size, size, RGB), on any device -> float32 (rows, width)."""
        settings = self.settings
        if frames.dtype != torch.uint8 or frames.shape[1:] != (settings.size, settings.size, 3):
            wanted = f"uint8 (frames, {settings.size}, {settings.size}, 3)"
            raise ValueError(f"frames are {wanted}, not {frames.dtype} {tuple(frames.shape)}")
        if not len(frames):
            return torch.empty(0, self.width, device=self.device)
        if (lacking := settings.window - len(frames)) > 0:
            frames = torch.cat([frames, frames[-1:].expand(lacking, -1, -1, -1)])
        windows = frames.unfold(0, settings.window, settings.stride).movedim(-1, 1)
        chunks = windows.split(_chunk_sizes(len(windows), self.chunk_rows))
        if torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters()):
            # Only the uint8 frames are kept; each chunk is run again when its gradient is due.
            return torch.cat([checkpoint(self._rows, c, use_reentrant=False) for c in chunks])
        return torch.cat([self._rows(chunk) for chunk in chunks])

    def _rows(self, windows: Tensor) -> Tensor:
        """(rows, window, size, size, 3). The channels stay last in memory, which is quickest."""
        pixels = windows.to(self.device).contiguous()
        if self.trunk.colours.blue_first:
            pixels = pixels.flip(-1)
        scaled = (pixels - self._mean).mul_(self._scale)
        return self.trunk(scaled.movedim(-1, 1)).float()


def _seeded_trunk(settings: BackboneSettings) -> Trunk:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        trunk = _trunk(settings)
    for module in trunk.modules():
        if isinstance(module, nn.Conv2d | nn.Conv3d):
            flat = isinstance(module, nn.Conv2d)
            layout = torch.channels_last if flat else torch.channels_last_3d
            module.weight.data = module.weight.data.contiguous(memory_format=layout)
        # Half precision would round the indices in a table of positions, so those are not saved.
        for name, buffer in list(module.named_buffers(recurse=False)):
            if not buffer.is_floating_point() and name != "num_batches_tracked":
                module.register_buffer(name, buffer, persistent=False)
    return trunk


def _trunk(settings: BackboneSettings) -> Trunk:
    return _TRUNKS.get(settings.name, TimmModel)(settings)


def _chunk_sizes(rows: int, most: int) -> list[int]:
    """Whole chunks and then halves, quarters and so on: few shapes, and no padding to compute."""
    sizes = []
    while rows:
        sizes.append(_power_of_two(min(rows, most)))
        rows -= sizes[-1]
    return sizes


def _power_of_two(at_most: int) -> int:
    return 1 << (at_most.bit_length() - 1)
