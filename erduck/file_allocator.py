"""A NumPy memory handler (NEP 49) that maps temporary files.

NumPy may free an array while an exception is pending or Python is shutting down, so the handler is compiled and calls
only the C library.
"""

import ctypes
import errno
import functools
import mmap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from erduck.compiled import instruction

_WORD = ctypes.c_int64
_HEADER = 64  # bytes before each block: its size, and where it lies
_ON_HEAP, _IN_MEMORY, _IN_FILE = range(3)
_ALLOWANCE, _LARGE, _MOST, _TAKEN, _TEMPLATE, _FAULT = range(6)  # the handler's own words, which start with its Limits
_READ_WRITE, _ANONYMOUS = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
_SET_HANDLER = 304  # PyDataMem_SetHandler's place in NumPy's C API

_making = threading.Lock()  # two jobs would each make a handler, and the cache would free one that is in use


class Limits(NamedTuple):
    allowance: int  # bytes of large arrays that stay in memory
    large: int  # bytes
    most: int  # bytes in files
    taken: int  # the address of a lasting word that counts the bytes in files


def _c_function(name: str, arguments: int, returns: Any = _WORD) -> Any:
    return ctypes.CFUNCTYPE(returns, *[_WORD] * arguments)((name, ctypes.CDLL(None)))


_malloc, _free, _strdup = (_c_function(name, 1) for name in ("malloc", "free", "strdup"))
_mkstemp, _unlink, _close = (_c_function(name, 1, ctypes.c_int) for name in ("mkstemp", "unlink", "close"))
_memcpy, _memset, _madvise = (_c_function(name, 3) for name in ("memcpy", "memset", "madvise"))
_errno_location = _c_function("__errno_location", 0, ctypes.POINTER(ctypes.c_int))
_mmap, _munmap, _reserve = (
    _c_function("mmap", 6),
    _c_function("munmap", 2),
    _c_function("posix_fallocate", 3, ctypes.c_int),
)


@instruction
def _words(typing: Any, address: Any) -> Any:
    pointer = numba.types.CPointer(numba.int64)
    return pointer(address), lambda context, builder, _, given: builder.inttoptr(
        given[0], context.get_value_type(pointer)
    )


@numba.njit
def _mapped_file(handler: int, size: int) -> int:
    """Its blocks are reserved first, so that a full disk is a MemoryError and not a crash."""
    own, start = _words(handler), -1
    taken = _words(own[_TAKEN])
    if taken[0] + size > own[_MOST]:
        own[_FAULT] = errno.E2BIG
        return start
    name = _strdup(own[_TEMPLATE])
    file = _mkstemp(name)
    if file < 0:
        own[_FAULT] = _errno_location()[0]
    else:
        _unlink(name)
        fault = _reserve(file, 0, size)
        if fault:
            own[_FAULT] = fault
        else:
            start = _mmap(0, size, _READ_WRITE, mmap.MAP_SHARED, file, 0)
            taken[0] += size * (start > 0)
        _close(file)
    _free(name)
    return start


@numba.njit
def _allocate(handler: int, size: int) -> int:
    own, whole = _words(handler), size + _HEADER
    if size < own[_LARGE]:
        place, start = _ON_HEAP, _malloc(whole)
    elif size <= own[_ALLOWANCE]:
        place, start = _IN_MEMORY, _mmap(0, whole, _READ_WRITE, _ANONYMOUS, -1, 0)
        own[_ALLOWANCE] -= size
        _madvise(start, whole, mmap.MADV_HUGEPAGE)
    else:
        place, start = _IN_FILE, _mapped_file(handler, whole)
    if start <= 0:
        return 0
    _words(start)[0], _words(start)[1] = size, place
    return start + _HEADER


@numba.njit
def _allocate_zeros(handler: int, count: int, item_size: int) -> int:
    block = _allocate(handler, count * item_size)
    if block and _words(block - _HEADER)[1] == _ON_HEAP:
        _memset(block, 0, count * item_size)
    return block


@numba.njit
def _release(handler: int, block: int, _: int) -> int:
    if block:
        size, place = _words(block - _HEADER)[0], _words(block - _HEADER)[1]
        _words(handler)[_ALLOWANCE] += size * (place == _IN_MEMORY)
        _words(_words(handler)[_TAKEN])[0] -= (size + _HEADER) * (place == _IN_FILE)
        return _free(block - _HEADER) if place == _ON_HEAP else _munmap(block - _HEADER, size + _HEADER)
    return 0


@numba.njit
def _resize(handler: int, block: int, size: int) -> int:
    moved = _allocate(handler, size)
    if block and moved:
        _memcpy(moved, block, min(size, _words(block - _HEADER)[0]))
        _release(handler, block, 0)
    return moved


class _Handler(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 127), ("version", ctypes.c_uint8), ("allocator", _WORD * 5))


@functools.cache
def _functions() -> list[Any]:
    """As malloc, calloc, realloc and free."""
    arities: dict[Any, int] = {_allocate: 2, _allocate_zeros: 3, _resize: 3, _release: 3}
    return [numba.cfunc(numba.int64(*[numba.int64] * count))(function.py_func) for function, count in arities.items()]


@functools.cache  # arrays may outlive their job, so a handler is never freed
def _handler(folder: Path, limits: Limits) -> tuple[Any, ...]:
    template = ctypes.create_string_buffer(bytes(folder / "erduck-XXXXXX"))
    own = (_WORD * 6)(*limits, ctypes.addressof(template), 0)
    handler = _Handler(b"erduck", 1, (_WORD * 5)(ctypes.addressof(own), *(f.address for f in _functions())))
    new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, _WORD, ctypes.c_char_p, _WORD)(
        ("PyCapsule_New", ctypes.pythonapi)
    )
    return new_capsule(ctypes.addressof(handler), name := b"mem_handler", 0), own, name, handler, template


@contextmanager
def allocating_from_files(folder: Path, limits: Limits) -> Iterator[Callable[[], int]]:
    """For this thread and those that copy its context. Gives a way to ask for the errno behind a MemoryError."""
    pointer_of = ctypes.PYFUNCTYPE(ctypes.POINTER(_WORD), ctypes.py_object, _WORD)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    api = pointer_of(np._core.multiarray._ARRAY_API, 0)  # type: ignore[attr-defined]
    set_handler = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(api[_SET_HANDLER])
    with _making:
        capsule, own, *_ = _handler(folder, limits)
    own[_FAULT] = 0
    before = set_handler(capsule)
    try:
        yield lambda: own[_FAULT]
    finally:
        set_handler(before)
