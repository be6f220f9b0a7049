"""Collecting a table's rows, which DuckDB's threads deliver as chunks of text columns in any order."""

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.spilling import GrowingBytes

_HELD_SHARE = 0.05  # of memory_limit, for one table's text


class Inbox:
    def __init__(self, width: int) -> None:
        self.count = self.received_bytes = 0
        self._columns: list[_GrowingColumn] = [_GrowingColumn(_HELD_SHARE / width) for _ in range(width)]
        self._lock = threading.Lock()

    def receive(self, chunk: Sequence[pa.Array]) -> NDArray[np.int64]:
        """Returns the rows' slots: their numbers in order of arrival."""
        with self._lock:
            for column, values in zip(self._columns, chunk, strict=True):
                column.extend(values)
                self.received_bytes += values.nbytes
            self.count += len(chunk[0])
            return np.arange(self.count - len(chunk[0]), self.count)

    def pop(self, number: int) -> pa.Array:
        """Hand a column over, so that its memory is freed with the array."""
        column, self._columns[number] = self._columns[number], _GrowingColumn(1)
        return column.finish()

    def discard(self) -> None:
        self._columns.clear()


class _GrowingColumn:
    """Keeping the chunks and joining them at the end would take over three times the memory."""

    def __init__(self, share: float) -> None:
        self._text, self._lengths, self._is_valid = (GrowingBytes(share * part) for part in (1, 0.4, 0.1))
        self._lengths.extend(bytes(4))

    def extend(self, values: pa.Array) -> None:
        is_small = values.type == pa.string()
        values = values if is_small else values.cast(pa.large_string())
        validity, offsets, text = values.buffers()
        first, count = values.offset, len(values)
        starts = np.frombuffer(offsets, "i4" if is_small else "i8", first + count + 1)[first:]
        self._text.extend(memoryview(text)[starts[0] : starts[-1]])
        self._lengths.extend((starts[1:] - starts[:-1]).astype(np.int32, copy=False).data)
        if values.null_count:
            self._is_valid.extend(
                np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[first:][:count].data
            )
        else:
            self._is_valid.extend(b"\1" * count)

    def finish(self) -> pa.Array:
        lengths, fits = np.frombuffer(self._lengths.finish(), np.int32), self._text.size < 2**31
        offsets = np.cumsum(lengths, out=lengths) if fits else np.cumsum(lengths, dtype=np.int64)
        validity = np.packbits(np.frombuffer(self._is_valid.finish(), np.uint8), bitorder="little")
        buffers = [pa.py_buffer(part) for part in (validity, offsets, self._text.finish())]
        return pa.Array.from_buffers(pa.string() if fits else pa.large_string(), self._is_valid.size, buffers)
