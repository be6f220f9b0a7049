"""How erduck compiles its kernels: once per install, and free of the GIL so that threads can share the work."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from erduck.runtime import notify

Function = TypeVar("Function", bound=Callable[..., Any])

# In a kernel these give plain numbers of a chosen width.
int64, uint64 = cast(Callable[[Any], int], np.int64), cast(Callable[[Any], int], np.uint64)
float64 = cast(Callable[[Any], float], np.float64)
_njit: Any = numba.njit  # its stubs lack the options that save compile time
_instruction = cast(Callable[[Callable[..., Any]], Callable[..., int]], intrinsic)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Numba caches it in the user's folder if the package's is read-only."""
    compiled = _njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


class _KernelCache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first loads its whole compiler, which takes a third of a small job's time."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """A kernel holds its neighbours' subroutines and constants, and Numba watches only the kernel's own file."""
        return super()._index_key(signature, codegen), _last_change(Path(self._py_func.__code__.co_filename).parent)


@functools.cache
def _last_change(folder: Path) -> float:
    return max(path.stat().st_mtime for path in folder.glob("*.py"))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It allocates no array, so it can skip reference counting."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, _njit(function, error_model="numpy", forceinline=True, **options))


@_instruction
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Ask the processor for an array's item ahead of its use. Any position is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], position, numba.intp)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        builder.call(function, [address, word(0), word(3), word(1)])

    return numba.void(array, position), generate


@_instruction
def bit_length(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = context.cast(builder, arguments[0], number, numba.int64)
        return builder.sub(wide.type(64), builder.ctlz(wide, ir.IntType(1)(0)))

    return numba.int64(number), generate


@_instruction
def bit_count(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(context.cast(builder, arguments[0], number, numba.int64))

    return numba.int64(number), generate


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
