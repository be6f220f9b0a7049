"""Keeps a job within DuckDB's memory_limit, by holding its large arrays in mapped files under temp_directory.

The files have no names, so the system frees them when the job drops its arrays or the process is killed.
"""

import mmap
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from erduck.errors import ErduckError
from erduck.runtime import Memory, current

_GROWTH = 12  # a job's arrays, in times the text of its tables
_ARRAYS_SHARE = 0.3  # of the limit; the rest is for DuckDB, and for the columns that Arrow is working on
_LARGE = 1 << 20  # bytes


@contextmanager
def spilling(input_bytes: int) -> Iterator[None]:
    """NumPy's arrays go to files meanwhile, once they have taken their share of the limit."""
    run = current()
    if run.memory is None or _GROWTH * input_bytes < run.memory.limit / 2 or sys.platform != "linux":
        yield
        return
    from erduck.file_allocator import allocating_from_files

    run.is_spilling = True
    with allocating_from_files(_folder(run.memory), int(_ARRAYS_SHARE * run.memory.limit), _LARGE):
        yield


def spilled(array: pa.Array) -> pa.Array:
    """The same array in NumPy's memory, since Arrow's own cannot be mapped. For those that a job keeps."""
    if array.nbytes < _LARGE or not current().is_spilling:
        return array
    buffers = [buffer and pa.py_buffer(np.frombuffer(buffer, np.uint8).copy()) for buffer in array.buffers()]
    return pa.Array.from_buffers(array.type, len(array), buffers, array.null_count, array.offset)


class GrowingBytes:
    """In memory up to a `share` of the limit, and beyond it in a file."""

    def __init__(self, share: float) -> None:
        self._memory, self._share, self._held = current().memory, share, bytearray()
        self._file: IO[bytes] | None = None
        self.size = 0

    def extend(self, data: bytes | memoryview) -> None:
        self.size -= len(self._held)
        self._held += data
        self.size += len(self._held)
        if self._memory and len(self._held) > self._share * self._memory.limit:
            self._flush(self._memory)

    def finish(self) -> bytearray | mmap.mmap:
        if self._file is None or self._memory is None:
            return self._held
        self._flush(self._memory)
        with self._file:
            return mmap.mmap(self._file.fileno(), 0)

    def _flush(self, memory: Memory) -> None:
        with _reporting_disk_faults(memory):
            self._file = self._file or tempfile.TemporaryFile(dir=_folder(memory))  # noqa: SIM115
            self._file.write(self._held)
            self._file.flush()
        self._held.clear()


def _folder(memory: Memory) -> Path:
    with _reporting_disk_faults(memory):
        (folder := Path(memory.folder).resolve()).mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _reporting_disk_faults(memory: Memory) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ErduckError(
            f"The job does not fit in memory_limit, and cannot spill to temp_directory '{memory.folder}': "
            f"{error.strerror}. Set one of them anew."
        ) from error
