"""Networks that read one frame at a time: AlexNet, and those in timm's registry."""

import difflib
from typing import Any

import torch
from torch import Tensor, nn

from signtext.core.errors import SigntextError
from signtext.models.backbones.settings import BackboneSettings
from signtext.models.backbones.trunk import Colours, RectifiedPool, Trunk, fold_norms
from signtext.system.plugins import require


class AlexNet(Trunk):
    width = 4096
    heads = ("classifier.6.",)
    # Its cost is in reading its weights, which a large chunk does less often.
    chunk_pixels = 32 * 227**2

    def __init__(self) -> None:
        super().__init__()
        network = require("torchvision.models", "video").alexnet()
        del network.classifier[6]
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        return self.network(windows.squeeze(2))

    def stages(self) -> list[list[nn.Parameter]]:
        layers = [m for m in self.network.modules() if isinstance(m, nn.Conv2d | nn.Linear)]
        return [list(layer.parameters()) for layer in layers]

    def fetch_imagenet(self) -> dict[str, Tensor]:
        published = require("torchvision.models", "video").AlexNet_Weights.IMAGENET1K_V1
        return published.get_state_dict(check_hash=True, weights_only=True)


class TimmModel(Trunk):
    chunk_pixels = 8 * 224**2

    def __init__(self, settings: BackboneSettings) -> None:
        super().__init__()
        self._settings, self._config = settings, timm_config(settings.name)
        self.colours = Colours(tuple(self._config.mean), tuple(self._config.std))
        heads = self._config.classifier or ()
        self.heads = tuple(f"{head}." for head in ([heads] if isinstance(heads, str) else heads))
        try:
            self.network = self._create(pretrained=False).eval()
            with torch.no_grad():
                [row] = self.network(torch.zeros(1, 3, settings.size, settings.size))
        except (AssertionError, RuntimeError, TypeError, ValueError) as error:
            published = self._config.input_size[-1]
            problem = f"{settings.name} cannot read frames of {settings.size} pixels"
            raise SigntextError(f"{problem}; it was published for {published}") from error
        self.width = len(row)

    def forward(self, windows: Tensor) -> Tensor:
        return self.network(windows.squeeze(2))

    def stages(self) -> list[list[nn.Parameter]]:
        network: Any = self.network
        group = require("timm.models", "video").group_parameters
        return list(group(network, network.group_matcher(coarse=True), return_values=True).values())

    def freeze(self) -> None:
        super().freeze()
        network: Any = self.network
        # Of other families, the order in which their layers run is not known.
        if type(network) is require("timm.models", "video").ResNet:
            fold_norms(network)
            pool: Any = network.maxpool
            plain = (type(network.act1), type(pool)) == (nn.ReLU, nn.MaxPool2d)
            if plain and next(network.parameters()).is_cpu:
                network.maxpool = RectifiedPool(pool.kernel_size, pool.stride, pool.padding)

    def fetch_imagenet(self) -> dict[str, Tensor]:
        if not self._config.has_weights:
            raise SigntextError(f"timm has no weights for {self._settings.name}; name a file")
        return self._create(pretrained=True).state_dict()

    def _create(self, pretrained: bool) -> nn.Module:
        size = self._settings.size if self._config.fixed_input_size else None
        create = require("timm", "video").create_model
        return create(self._settings.name, pretrained, num_classes=0, img_size=size)


def timm_config(name: str) -> Any:
    """How a model was trained, from the registry that timm ships. Nothing is fetched."""
    timm = require("timm", "video")
    tagged = timm.list_models(include_tags=True)
    if name not in tagged and name not in timm.list_models():
        known = [*tagged, *timm.list_models(), "alexnet", "i3d", "i3d-wlasl", "swin"]
        hint = "".join(
            f"; did you mean {near}?" for near in difflib.get_close_matches(name, known, 1)
        )
        raise SigntextError(f"no backbone is called {name!r}{hint}")
    return timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
