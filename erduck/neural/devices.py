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
Module = TypeVar("Module", bound=nn.Module)

_TOO_LITTLE_MEMORY = (
    "The device has too little memory for this model. Choose a smaller model, a lower max_length, or device := 'cpu'."
)

# torch's thread count and random state belong to the process, so jobs take turns.
_turn = threading.RLock()


def choose_device(name: str) -> torch.device:
    is_present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        name = next(device for device, asked in is_present.items() if asked())
    if not is_present[name]():
        raise ErduckError(f"device := {name!r} was asked for, but torch finds no such device. Use device := 'auto'.")
    return torch.device(name)


def moved(model: Module, device: torch.device | str) -> Module:
    try:
        return model.to(device)
    except RuntimeError as error:
        raise (ErduckError(_TOO_LITTLE_MEMORY) if _is_out_of_memory(error) else error) from None


def _is_out_of_memory(error: RuntimeError) -> bool:
    return "out of memory" in str(error)  # MPS has no class of its own for this


def half_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision. A CPU has none, as most are slower at 16 bits than at 32."""
    if device.type == "cpu":
        return None
    native_bfloat = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native_bfloat else torch.float16


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


def require_finite(what: str, *tensors: torch.Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise ErduckError(
            f"{what} is not finite: the model's weights are damaged, or its arithmetic overflowed. Choose another "
            "model, or on a GPU pass device := 'cpu', which computes in 32 bits."
        )


@contextmanager
def using_torch(device: torch.device | None = None, threads: int | None = None) -> Iterator[None]:
    """Run torch from a fixed seed on the job's threads, and leave the user's own seed and threads as they were."""
    while not _turn.acquire(timeout=0.1):
        checkpoint()
    before = torch.get_num_threads()
    # Tokenizers run on every core or on one, and this is their only switch.
    os.environ["TOKENIZERS_PARALLELISM"] = str(current().threads >= (os.cpu_count() or 1)).lower()
    try:
        torch.set_num_threads(threads or current().threads)
        on_cuda = device is not None and device.type == "cuda"  # else CUDA must not be started
        with torch.random.fork_rng(devices=[torch.cuda.current_device()] if on_cuda else [], device_type="cuda"):
            torch.default_generator.manual_seed(0)
            if on_cuda:
                torch.cuda.manual_seed(0)
            elif device is not None and device.type == "mps":
                torch.mps.manual_seed(0)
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
                if not _is_out_of_memory(error):
                    raise
                if self.parts >= len(batch):
                    raise ErduckError(_TOO_LITTLE_MEMORY) from None
            self.parts *= 2
