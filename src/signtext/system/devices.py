"""Where networks run and in what precision, and torch's random state and threads."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from signtext.core.errors import SigntextError
from signtext.system.threads import usable_cores


def choose_device(name: str = "auto") -> torch.device:
    """CUDA or MPS where there is one, unless a device is named."""
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if name == "auto":
        return best
    found = re.fullmatch(rf"cpu(?::\d)?|{best.type}(?::(0|[1-9]\d*))?", name)
    if not found or (found[1] and int(found[1]) >= torch.accelerator.device_count()):
        raise SigntextError(f"there is no {name!r} device here; use auto or {best.type}")
    return torch.device(name)


def gains_from_bfloat16(device: torch.device) -> bool:
    """Without the instructions for it, bfloat16 is emulated and slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # A torch too old to tell keeps to float32.
    has: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_tile"))


def seed_torch(seed: int, device: torch.device) -> None:
    """As `torch.manual_seed`, which would seed every other accelerator too."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)


def keeping_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Afterwards the caller draws the numbers that it would have drawn without the block."""
    return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)


@contextmanager
def spare_threads(cores: int) -> Iterator[None]:
    """Leave cores to other processes: torch's threads spin while they wait for a busy one."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, min(before, usable_cores() - cores)))
    try:
        yield
    finally:
        torch.set_num_threads(before)
