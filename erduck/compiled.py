"""How erduck compiles its kernels: once per install, and free of the GIL so that threads can share the work."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from erduck.runtime import notify

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Numba caches it in the user's folder if the package's is read-only."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It allocates no array, so it can skip reference counting."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True, **options))


@intrinsic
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


@intrinsic
def bit_length(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = context.cast(builder, arguments[0], number, numba.int64)
        return builder.sub(wide.type(64), builder.ctlz(wide, ir.IntType(1)(0)))

    return numba.int64(number), generate


@intrinsic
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
