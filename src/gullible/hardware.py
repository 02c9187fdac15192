"""How the machine is used: the device, the precision, the threads and the memory."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

lazy import torch
lazy from threadpoolctl import threadpool_limits

from gullible.errors import GullibleError

DEVICE_VARIABLE = "GULLIBLE_DEVICE"
_DEVICES = re.compile(r"auto|cpu|mps|cuda(:\d+)?")
_device: ContextVar[str | None] = ContextVar("device", default=None)
_callers_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def device_name() -> str:
    """The device that was asked for, or `auto`. It loads no PyTorch."""
    return _device.get() or os.environ.get(DEVICE_VARIABLE) or "auto"


@contextmanager
def using_device(name: str | None) -> Iterator[None]:
    """Inside the block, networks are built and run on this device. None changes nothing."""
    if name is not None and not _DEVICES.fullmatch(name):
        raise GullibleError(f"--device is cpu, cuda, cuda:N or mps, not {name!r}.")
    token = _device.set(name or _device.get())
    try:
        yield
    finally:
        _device.reset(token)


def device() -> torch.device:
    if (name := device_name()) == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    empty = torch.empty  # if PyTorch is not installed, that is no fault of the device
    try:
        return empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise GullibleError(f"The device {name!r} cannot be used here: {error}") from error


@contextmanager
def without_cudnn() -> Iterator[None]:
    """`cudnn.flags` would also reset the precision settings, and raises if the user has set one."""
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = before


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    token = _callers_threads.set(_callers_threads.get() or before)
    if count != before:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        _callers_threads.reset(token)
        if count != before:
            torch.set_num_threads(before)


@contextmanager
def on_device() -> Iterator[None]:
    """For our own networks: new tensors are made on `device()`, and the processor uses one thread.

    Sums round by how they are split between threads, and training magnifies the difference. These
    networks are too small to gain much from more, and on one a seed means the same on any worker.
    """
    chosen = device()
    with _threads(1), nullcontext() if chosen.type == "cpu" else chosen:
        yield


def on_every_thread() -> AbstractContextManager[None]:
    """For a large model that one of our networks calls."""
    count = _callers_threads.get()
    return _threads(count) if count else nullcontext()


def one_blas_thread() -> AbstractContextManager[object]:
    """For an iterative solver, which would magnify how threads round NumPy's sums."""
    return threadpool_limits(1, "blas")


def _skip_last_sweep() -> None:
    if "triton" not in sys.modules:  # PyTorch's optimisers import it, and it would report leaks
        gc.freeze()


def collect_garbage_rarely() -> None:
    """For a process of our own. Each full sweep walks PyTorch and the corpus, and finds nothing."""
    gc.set_threshold(100_000)
    atexit.register(_skip_last_sweep)


def has_bfloat16() -> bool:
    """Whether the device multiplies 16-bit floats natively, several times faster than 32-bit."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_bfloat16())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's random state as it was."""
    chosen = device()  # no other is touched: even to count GPUs starts CUDA
    gpus = [chosen.index] if chosen.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus), on_device():
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        if chosen.type == "mps":
            torch.mps.manual_seed(seed)
        yield
