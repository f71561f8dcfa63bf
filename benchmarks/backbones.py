"""Each backbone's rows a second, beside a plain float32 loop over the same network.

python benchmarks/backbones.py VIDEO [--backbone NAME]... [--rows N] [--device cpu]

Both sides are given the same decoded frames, and untrained weights, which are as fast as any.
The plain loop takes one window at a time in torch's usual memory layout; its Swin is torchvision's.
"""

import argparse
import copy
import time
from pathlib import Path

import torch
from torchvision.models.video import swin3d_s

from signtext.core.clip import Source
from signtext.features.pictures import frames_front_end, frozen
from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import DEFAULT_BACKBONES, BackboneSettings
from signtext.runtime.devices import choose_device, gains_from_bfloat16


def plain_loop(backbone):
    settings, colours = backbone.settings, backbone.trunk.colours
    network = copy.deepcopy(backbone.trunk)
    if settings.kind == "swin":
        network = swin3d_s().eval().to(backbone.device)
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
            rows.append(network(scaled.permute(3, 0, 1, 2)[None].contiguous().to(backbone.device)))
        return torch.cat(rows).cpu().numpy()

    return run


def timed(run, frames):
    run(frames)
    began = time.perf_counter()
    rows = run(frames)
    return torch.from_numpy(rows), len(rows) / (time.perf_counter() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--backbone", action="append")
    parser.add_argument("--rows", type=int, help="4 windows, or 64 frames")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    device = choose_device(options.device)
    print(f"{device}, {torch.get_num_threads()} threads, bfloat16: {gains_from_bfloat16(device)}")
    for name in options.backbone or DEFAULT_BACKBONES.values():
        settings = BackboneSettings(name=name)
        backbone = Backbone(settings).to(device)
        frames = frames_front_end(settings).read_whole(Source(options.video), 25).values
        frames = frames[: settings.frames_of(options.rows or max(64 // settings.window, 1))]
        plain, slow = timed(plain_loop(backbone), frames)
        ours, fast = timed(frozen(backbone), frames)
        apart = ((ours - plain).norm(dim=1) / plain.norm(dim=1)).max()
        print(
            f"{name}: {fast:.2f} rows a second against {slow:.2f}, {fast / slow:.1f}x; "
            f"rows differ by at most {apart:.1%}"
        )
