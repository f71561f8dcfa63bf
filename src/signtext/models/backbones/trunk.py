"""What a published network, less its classifier, must tell a `Backbone`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

from signtext.core.errors import SigntextError


@dataclass(frozen=True, slots=True)
class Colours:
    """How a network was shown its pixels: (value / 255 - mean) / deviation, for each channel."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    blue_first: bool = False


IMAGENET_COLOURS = Colours((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Trunk(nn.Module, ABC):
    """(rows, 3, window, size, size) -> (rows, width)."""

    network: nn.Module
    """Holds every weight, under the key that `own_key` gives."""
    width: int
    colours: Colours = IMAGENET_COLOURS
    heads: tuple[str, ...]
    """How the keys of its published classifiers begin, after `own_key`."""
    chunk_pixels = 4 * 224**2
    """How many to run at once on a processor: more would no longer fit in its cache."""

    @abstractmethod
    def stages(self) -> list[list[nn.Parameter]]:
        """Every parameter, from the pixels up."""

    def freeze(self) -> None:
        """Put quicker layers in place. Afterwards it can neither learn, nor be saved or loaded."""
        self.requires_grad_(False)

    def own_key(self, published: str) -> str:
        return published

    def fetch_imagenet(self) -> dict[str, Tensor]:
        raise SigntextError("i3d and swin have no ImageNet weights; name a checkpoint file")

    def _starting_with(self, *stages: str | tuple[str, ...]) -> list[list[nn.Parameter]]:
        named = list(self.network.named_parameters())
        return [[weight for key, weight in named if key.startswith(stage)] for stage in stages]
