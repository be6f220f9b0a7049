"""Keeps the examples on disk, a file per task or kind, and maps them, so that several trainings share their memory.

The files are pickles that only this package writes and reads. They last as long as the code that makes examples.
"""

import mmap
import pickle
from collections.abc import Callable
from pathlib import Path

from training.examples import Example

_ALIGNMENT = 64


def keep(path: Path, make: Callable[[], list[Example]]) -> None:
    if path.exists():
        return
    buffers: list[pickle.PickleBuffer] = []
    objects = pickle.dumps(make(), 5, buffer_callback=buffers.append)
    partial, spans = path.with_suffix(".partial"), []
    with partial.open("wb") as file:
        for buffer in buffers:
            spans.append((file.seek(-file.tell() % _ALIGNMENT, 1), file.write(buffer.raw())))
        end = file.tell()
        pickle.dump((objects, spans), file)
        file.write(end.to_bytes(8, "little"))
    partial.replace(path)


def mapped(path: Path) -> list[Example]:
    with path.open("rb") as file:
        # A private mapping is writable, so the kernels need not be compiled again for read-only arrays.
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    objects, spans = pickle.loads(data[int.from_bytes(data[-8:], "little") : -8])
    return pickle.loads(objects, buffers=[data[start : start + size] for start, size in spans])
