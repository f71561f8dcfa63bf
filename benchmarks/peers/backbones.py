"""Each backbone's rows a second, beside a plain float32 loop over the same network.

Both sides are given the same decoded frames, and untrained weights, which are as fast as any. The
plain loop takes one window or frame at a time, in torch's usual memory layout, with torch's own
layers; its Swin is torchvision's. Each side's best round counts, of which the first warms it up.
"""

import copy
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torchvision.models.video import swin3d_s

from benchmarks.peers.comparing import Row
from signtext.core.clip import Source
from signtext.features.backbones import frames_front_end, frozen
from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import DEFAULT_BACKBONES, BackboneSettings
from signtext.system.devices import gains_from_bfloat16

ROUNDS = 3
WORK = {"cnn": ("ResNet-18 frames", 64), "i3d": ("I3D windows", 4), "swin": ("Swin windows", 2)}


def plain_loop(backbone):
    settings, colours = backbone.settings, backbone.trunk.colours
    network = copy.deepcopy(backbone.trunk)
    if settings.kind == "swin":
        network = swin3d_s().eval()
        network.head = torch.nn.Identity()
        network.load_state_dict(backbone.trunk.network.state_dict(), strict=False)
    for weight in network.parameters():
        weight.data = weight.data.clone(memory_format=torch.contiguous_format)

    @torch.no_grad()
    def run(frames):
        rows = []
        for row in range(settings.rows_of(len(frames))):
            window = torch.from_numpy(frames[row * settings.stride :][: settings.window])
            window = window.flip(-1) if colours.blue_first else window
            scaled = (window / 255 - torch.tensor(colours.mean)) / torch.tensor(colours.deviation)
            rows.append(network(scaled.permute(3, 0, 1, 2)[None].contiguous()))
        return torch.cat(rows).numpy()

    return run


def compared(kind: str, video: Path, other_video: Path) -> Row:
    name, count = WORK[kind]
    backbone = Backbone(BackboneSettings(name=DEFAULT_BACKBONES[kind]))

    def frames_of(path):
        frames = frames_front_end(backbone.settings).read_whole(Source(path), 25).values
        return frames[: backbone.settings.frames_of(count)]

    frames = frames_of(video)
    sides = plain_loop(backbone), frozen(backbone)
    speeds, features = [0.0, 0.0], {}
    for _ in range(ROUNDS):
        for side, run in enumerate(sides):
            began = time.perf_counter()
            features[side] = torch.from_numpy(run(frames))
            speeds[side] = max(speeds[side], len(features[side]) / (time.perf_counter() - began))
    # Not a cosine, which untrained networks bring near 1 for any two videos.
    other = torch.from_numpy(sides[0](frames_of(other_video)))
    error = (features[1] - features[0]).norm() / (other - features[0]).norm()
    short = gains_from_bfloat16(backbone.device)
    return Row(
        f"{name}, {'bfloat16' if short else 'float32'}",
        "a plain float32 loop",
        *speeds,
        "rows/s",
        speeds[1] / speeds[0],
        f"its rows differ by {error:.1%} of what another video's do",
        at_least=3 if short else None,
    )


def backbones(options) -> Iterator[Row]:
    videos = [options.data / f"wlasl/videos/{clip}.mp4" for clip in (69530, 69544)]
    return (compared(kind, *videos) for kind in WORK)
