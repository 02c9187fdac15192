"""Where tensors live, and in what precision."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from gullible.errors import GullibleError

if TYPE_CHECKING:
    import torch

DEVICE_VARIABLE = "GULLIBLE_DEVICE"


def device() -> torch.device:
    import torch

    name = os.environ.get(DEVICE_VARIABLE, "auto")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GullibleError(f"The device {name!r} cannot be used here: {error}") from error


def on_device() -> Any:
    """A context in which new tensors are made on `device()`."""
    chosen = device()
    return nullcontext() if chosen.type == "cpu" else chosen


def has_bfloat16() -> bool:
    """Whether the device multiplies 16-bit floats natively, several times faster than 32-bit."""
    import torch

    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision() -> torch.autocast:
    import torch

    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's random state as it was."""
    import torch

    with torch.random.fork_rng(devices=range(torch.cuda.device_count())), on_device():
        torch.manual_seed(seed)
        yield
