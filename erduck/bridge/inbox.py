"""Collecting a table's rows, which DuckDB's threads deliver as chunks of text columns in any order."""

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Inbox:
    def __init__(self, width: int) -> None:
        self.count = 0
        self._columns: list[_GrowingColumn] = [_GrowingColumn() for _ in range(width)]
        self._lock = threading.Lock()

    def receive(self, chunk: Sequence[pa.Array]) -> NDArray[np.int64]:
        """Returns the rows' slots: their numbers in order of arrival."""
        with self._lock:
            for column, values in zip(self._columns, chunk, strict=True):
                column.extend(values)
            self.count += len(chunk[0])
            return np.arange(self.count - len(chunk[0]), self.count)

    def pop(self, number: int) -> pa.Array:
        """Hand a column over, so that its memory is freed with the array."""
        column, self._columns[number] = self._columns[number], _GrowingColumn()
        return column.finish()

    def discard(self) -> None:
        self._columns.clear()


class _GrowingColumn:
    """Keeping the chunks and joining them at the end would take over three times the memory."""

    def __init__(self) -> None:
        self._text, self._lengths, self._is_valid = bytearray(), bytearray(4), bytearray()

    def extend(self, values: pa.Array) -> None:
        is_small = values.type == pa.string()
        values = values if is_small else values.cast(pa.large_string())
        validity, offsets, text = values.buffers()
        first, count = values.offset, len(values)
        starts = np.frombuffer(offsets, "i4" if is_small else "i8", first + count + 1)[first:]
        self._text += memoryview(text)[starts[0] : starts[-1]]
        self._lengths += (starts[1:] - starts[:-1]).astype(np.int32, copy=False).data
        if values.null_count:
            self._is_valid += np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[first:][:count].data
        else:
            self._is_valid += b"\1" * count

    def finish(self) -> pa.Array:
        lengths = np.frombuffer(self._lengths, np.int32)
        fits = len(self._text) < 2**31
        offsets = np.cumsum(lengths, out=lengths) if fits else np.cumsum(lengths, dtype=np.int64)
        validity = np.packbits(np.frombuffer(self._is_valid, np.uint8), bitorder="little")
        buffers = [pa.py_buffer(part) for part in (validity, offsets, self._text)]
        return pa.Array.from_buffers(pa.string() if fits else pa.large_string(), len(self._is_valid), buffers)
