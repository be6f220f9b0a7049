"""How erduck compiles its kernels: once per install, and free of the GIL so that threads can share the work."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from erduck.runtime import notify

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Numba caches it in the user's folder if the package's is read-only."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It allocates no array, so it can skip reference counting."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True, **options))


@functools.cache
def _announce() -> None:
    notify("compiling for this machine; this happens once per install")


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("erduck."):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
