"""How erduck compiles its kernels: once per install, and free of the GIL so that threads can share the work."""

import functools
import pickle
from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from erduck import kernel_cache
from erduck.runtime import notify

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: dict[Callable[..., Any], Any] = {}
LANES = 32  # pairs that a network takes side by side

# In a kernel these give plain numbers of a chosen width.
int64, uint64 = cast(Callable[[Any], int], np.int64), cast(Callable[[Any], int], np.uint64)
float32, float64 = cast(Callable[[Any], float], np.float32), cast(Callable[[Any], float], np.float64)
_njit: Any = numba.njit  # its stubs lack the options that save compile time
instruction = cast(Callable[[Callable[..., Any]], Callable[..., Any]], intrinsic)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or take it from the cache."""

    def declared(cached: bool) -> Any:
        with kernel_cache.caching(function.__module__) as can_cache:
            return _njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, cache=cached and can_cache)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return KERNELS[function](*arguments)
        except (EOFError, OSError, pickle.UnpicklingError):  # a cache file that was cut short, or a full disk
            kernel_cache.discard(function.__module__, function.__name__)
            KERNELS[function] = declared(cached=False)
            return KERNELS[function](*arguments)

    KERNELS[function] = declared(cached=True)
    return cast(Function, call)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It allocates no array, so it can skip reference counting."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, _njit(function, error_model="numpy", forceinline=True, **options))


def positions(names: Iterable[str]) -> Any:
    """Each name's position as an attribute, which a kernel reads as a constant."""
    names = list(names)
    return cast(Any, namedtuple)("Positions", names)(*range(len(names)))


@subroutine
def mix(first: int, second: int) -> int:
    """A 64-bit hash of two integers."""
    mixed = np.uint64(first) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(second) * np.uint64(0xC2B2AE3D27D4EB4F)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93)
    return int64(mixed ^ mixed >> np.uint64(32))


@instruction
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


@instruction
def multiply_four_rows(typing: Any, matrix: Any, first_row: Any, inputs: Any, outputs: Any, floors: Any) -> Any:
    """Four rows of `matrix @ inputs`, with the matrix's last column as biases. Inputs and outputs have LANES columns.

    `floors` has each row's least output. Numba's own loops store every partial sum. These stay in vector registers,
    which is several times as fast.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weights, source, target = (
            context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 2, 3)
        )
        # The sums of all the lanes fit in the registers only with AVX-512.
        size = LANES if "+avx512f" in context.codegen().magic_tuple()[2] else LANES // 2
        vector, number = ir.VectorType(ir.FloatType(), size), ir.IntType(64)
        kind = ir.FunctionType(vector, [vector] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{size}f32")
        width = builder.extract_value(weights.shape, 1)
        rows = [builder.add(context.cast(builder, arguments[1], first_row, numba.int64), number(at)) for at in range(4)]

        def in_each_lane(one: Any) -> Any:
            lanes = builder.insert_element(vector(None), one, ir.IntType(32)(0))
            return builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), size)(None))

        def weight(row: Any, column: Any) -> Any:
            return in_each_lane(builder.load(builder.gep(weights.data, [builder.add(builder.mul(row, width), column)])))

        def lanes_of(array: Any, row: Any, first: int) -> Any:
            place = builder.add(builder.mul(row, number(LANES)), number(first))
            return builder.bitcast(builder.gep(array.data, [place]), vector.as_pointer())

        columns = builder.sub(width, number(1))
        for first in range(0, LANES, size):
            sums = [cgutils.alloca_once_value(builder, weight(row, columns)) for row in rows]
            with cgutils.for_range(builder, columns) as loop:
                values = builder.load(lanes_of(source, loop.index, first), align=4)
                for row, total in zip(rows, sums, strict=True):
                    added = builder.call(multiply_add, [weight(row, loop.index), values, builder.load(total)])
                    builder.store(added, total)
            for at, row in enumerate(rows):
                total, floor = builder.load(sums[at]), in_each_lane(builder.extract_value(arguments[4], at))
                kept = builder.select(builder.fcmp_ordered(">", floor, total), floor, total)
                builder.store(kept, lanes_of(target, row, first), align=4)

    return numba.void(matrix, first_row, inputs, outputs, floors), generate


@instruction
def bit_length(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = context.cast(builder, arguments[0], number, numba.int64)
        return builder.sub(wide.type(64), builder.ctlz(wide, ir.IntType(1)(0)))

    return numba.int64(number), generate


@instruction
def bit_count(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(context.cast(builder, arguments[0], number, numba.int64))

    return numba.int64(number), generate


@functools.cache
def _announce() -> None:
    if kernel_cache.is_first_compilation():
        notify("compiling for this machine, for about half a minute; this happens once per install")


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("erduck."):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
