"""Video Swin-S (Liu et al. 2022): torchvision's network, loading the authors' own layout too."""

import re

from torch import Tensor, nn

from signtext.models.backbones.swin_attention import BoxAttention
from signtext.models.backbones.trunk import Trunk
from signtext.runtime.extras import require


class Swin(Trunk):
    width = 768
    heads = ("head.", "cls_head.")

    def __init__(self) -> None:
        super().__init__()
        network = require("torchvision.models.video", "video").swin3d_s()
        network.head = nn.Identity()
        for blocks in network.features[::2]:
            for block in blocks:
                block.attn = BoxAttention(block.attn)
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        return self.network(windows)

    def stages(self) -> list[list[nn.Parameter]]:
        return self._starting_with(
            "patch_embed.",
            "features.0.",
            ("features.1.", "features.2."),
            ("features.3.", "features.4."),
            ("features.5.", "features.6.", "norm."),
        )

    def own_key(self, published: str) -> str:
        key = published.removeprefix("backbone.")
        if layer := re.fullmatch(r"layers\.(\d)\.(blocks|downsample)\.(.+)", key):
            key = f"features.{2 * int(layer[1]) + (layer[2] == 'downsample')}.{layer[3]}"
        return key.replace(".mlp.fc1.", ".mlp.0.").replace(".mlp.fc2.", ".mlp.3.")
