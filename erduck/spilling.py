"""Keeps a job within DuckDB's memory_limit, by holding its large arrays in mapped files under temp_directory.

The files have no names, so the system frees them when the job drops its arrays or the process is killed.
"""

import ctypes
import errno
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from erduck.errors import ErduckError
from erduck.runtime import Memory, current

_GROWTH = 12  # a job's arrays, in times the text of its tables
_ARRAYS_SHARE = 0.3  # of the limit; the rest is for DuckDB, and for the columns that Arrow is working on
_LARGE = 1 << 20  # bytes

_taken: dict[Path, ctypes.c_int64] = {}


def memory_of(limit: str, folder: str, home: str, most: str, must_encrypt: bool) -> Memory | None:
    """From memory_limit, temp_directory, home_directory, max_temp_directory_size and temp_file_encryption."""
    if not folder:
        return None
    if folder.startswith("~"):  # to DuckDB, ~name is no user's home
        folder = (home or os.path.expanduser("~")) + folder[1:]
    folder = re.sub(r"^file:(//(localhost)?)?(/(?=[A-Za-z]:)|(?=/))", "", folder)
    return Memory(_bytes(limit), folder, 0 if must_encrypt else _bytes(most), must_encrypt)


def _bytes(setting: str) -> int:
    """Such as '3.7 GiB' or '0 bytes'. With '90% of available disk space', only the disk sets a limit."""
    size = re.fullmatch(r"([\d.]+) ([bKMGTP])\w+", setting)
    return min(int(float(size[1]) * 1024 ** "bKMGTP".index(size[2])), sys.maxsize) if size else sys.maxsize


@contextmanager
def spilling(input_bytes: int) -> Iterator[None]:
    """NumPy's arrays go to files meanwhile, once they have taken their share of the limit."""
    run = current()
    if run.memory is None or _GROWTH * input_bytes < run.memory.limit / 2 or sys.platform != "linux":
        yield
        return
    from erduck.file_allocator import Limits, allocating_from_files

    run.is_spilling = True
    folder, allowance = _folder(run.memory), int(_ARRAYS_SHARE * run.memory.limit)
    limits = Limits(allowance, _LARGE, run.memory.most_spilled, ctypes.addressof(_taken_in(folder)))
    with allocating_from_files(folder, limits) as last_fault:
        try:
            yield
        except MemoryError:
            with _reporting_disk_faults(run.memory):
                if number := last_fault():
                    raise OSError(number, os.strerror(number)) from None
            raise


def spilled(array: pa.Array) -> pa.Array:
    """The same array in NumPy's memory, since Arrow's own cannot be mapped. For those that a job keeps."""
    if array.nbytes < _LARGE or not current().is_spilling:
        return array
    buffers = [buffer and pa.py_buffer(np.frombuffer(buffer, np.uint8).copy()) for buffer in array.buffers()]
    return pa.Array.from_buffers(array.type, len(array), buffers, array.null_count, array.offset)


class Spool:
    """One file for any number of growing buffers. It vanishes with the last reference to the spool."""

    def __init__(self, memory: Memory) -> None:
        self._file: IO[bytes] | None = None
        self._memory, self._size, self._taken = memory, 0, ctypes.c_int64()

    def append(self, data: bytearray) -> range:
        """Returns where in the file the bytes lie."""
        with _reporting_disk_faults(self._memory):
            if self._file is None:
                self._taken = _taken_in(folder := _folder(self._memory))
                self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            if self._taken.value + (size := len(data)) > self._memory.most_spilled:
                raise OSError(errno.E2BIG, "over the limit")
            self._taken.value += size
            self._size += size
            self._file.write(data)
            self._file.flush()
        return range(self._size - size, self._size)

    def read(self, place: range) -> bytes:
        """Nothing can be appended after this."""
        assert self._file is not None
        with _reporting_disk_faults(self._memory):
            self._file.seek(place.start)
            return self._file.read(len(place))

    def __del__(self) -> None:
        self._taken.value -= self._size
        if self._file is not None:
            with suppress(OSError):  # on a full disk, closing tries the failed write again
                self._file.close()


def _taken_in(folder: Path) -> ctypes.c_int64:
    """The bytes that all jobs hold in the folder. The compiled allocator counts in the same word."""
    return _taken.setdefault(folder, ctypes.c_int64())


def _folder(memory: Memory) -> Path:
    with _reporting_disk_faults(memory):
        (folder := Path(memory.folder).resolve()).mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _reporting_disk_faults(memory: Memory) -> Iterator[None]:
    """E2BIG, which no file operation gives, stands for more than `most_spilled`."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.E2BIG:
            cause = f"cannot spill to temp_directory '{memory.folder}': {error.strerror}. Set one of them anew."
        elif memory.must_encrypt:
            cause = (
                "temp_file_encryption is set, but erduck cannot encrypt what it spills. Raise memory_limit, or set "
                "temp_directory = '' to run in memory."
            )
        else:
            cause = "would spill more than max_temp_directory_size. Raise one of them."
        raise ErduckError(f"The job does not fit in memory_limit, and {cause}") from error
