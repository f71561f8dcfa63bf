"""Where networks run, and in what precision they train."""

import torch

from signtext.core.errors import SigntextError


def choose_device(name: str = "auto") -> torch.device:
    """CUDA or MPS where there is one, unless a device is named."""
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if name == "auto":
        return best
    if name.partition(":")[0] not in ("cpu", best.type):
        raise SigntextError(f"there is no {name!r} device here; use auto or {best.type}")
    return torch.device(name)


def gains_from_bfloat16(device: torch.device) -> bool:
    """Without the instructions for it, bfloat16 is emulated and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (
        torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    )
