"""Running torch within a job's limits: device, precision, threads, memory and cancellation."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from erduck.errors import ErduckError
from erduck.runtime import checkpoint, current

Result = TypeVar("Result")

# torch's thread count and random state belong to the process, so jobs take turns.
_turn = threading.RLock()


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, found in present.items() if found)
    if not present[name]:
        raise ErduckError(f"device := {name!r} was asked for, but torch finds no such device. Use device := 'auto'.")
    return torch.device(name)


def half_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision. A CPU has none, as most are slower at 16 bits than at 32."""
    if device.type == "cpu":
        return None
    native_bfloat = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native_bfloat else torch.float16


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


@contextmanager
def using_torch(threads: int | None = None) -> Iterator[None]:
    """Run torch from a fixed seed on the job's threads, and leave the user's own seed and threads as they were."""
    while not _turn.acquire(timeout=0.1):
        checkpoint()
    before = torch.get_num_threads()
    # Tokenizers run on every core or on one, and this is their only switch.
    os.environ["TOKENIZERS_PARALLELISM"] = str(current().threads >= (os.cpu_count() or 1)).lower()
    try:
        torch.set_num_threads(threads or current().threads)
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            torch.manual_seed(0)
            yield
    finally:
        torch.set_num_threads(before)
        _turn.release()


def make_cancellable(model: nn.Module) -> None:
    """Look for cancellation between layers, forwards and backwards, since one batch can take many seconds."""
    for layer in model.modules():
        if isinstance(layer, nn.LayerNorm):
            layer.register_forward_pre_hook(lambda *_: checkpoint())
            if layer.weight is not None and layer.weight.requires_grad:
                layer.weight.register_hook(lambda _: checkpoint())


class Splitter:
    """Runs a batch in parts, and in smaller parts for good once the device has run out of memory."""

    def __init__(self) -> None:
        self.parts = 1

    def run(self, work: Callable[[list[np.ndarray]], Result], batch: np.ndarray) -> Result:
        while True:
            try:
                return work(np.array_split(batch, min(self.parts, len(batch))))
            except RuntimeError as error:
                if "out of memory" not in str(error):  # MPS has no class of its own for this
                    raise
                if self.parts >= len(batch):
                    raise ErduckError(
                        "The device has too little memory for this model. "
                        "Choose a smaller model, a lower max_length, or device := 'cpu'."
                    ) from None
            self.parts *= 2
