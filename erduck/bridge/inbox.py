"""Collecting a table's rows, which DuckDB's threads deliver as chunks of text columns in any order."""

import threading
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.bridge.faults import describe
from erduck.errors import ErduckError
from erduck.runtime import current
from erduck.spilling import Spool

_HELD_SHARE = 0.05  # of memory_limit, for one table's text


class Inbox:
    def __init__(self, width: int) -> None:
        self.count = self.received_bytes = self._spooled_bytes = 0
        self._memory = current().memory
        spool = self._memory and Spool(self._memory)  # the columns share it, and it goes with the last of them
        self._columns = [_GrowingColumn(spool) for _ in range(width)]
        self._fault: str | None = None
        self._lock = threading.Lock()

    def receive(self, chunk: Sequence[pa.Array]) -> NDArray[np.int64]:
        """Returns the rows' slots: their numbers in order of arrival."""
        with self._lock:
            if self._fault is None:
                self._keep(chunk)
            self.count += len(chunk[0])
            return np.arange(self.count - len(chunk[0]), self.count)

    def pop(self, number: int) -> pa.Array:
        """Hand a column over, so that its memory is freed with the array."""
        if self._fault is not None:
            raise ErduckError(self._fault)
        column, self._columns[number] = self._columns[number], _GrowingColumn(None)
        return column.finish()

    def discard(self) -> None:
        self._columns.clear()

    def _keep(self, chunk: Sequence[pa.Array]) -> None:
        for column, values in zip(self._columns, chunk, strict=True):
            column.extend(values)
            self.received_bytes += values.nbytes
        if self._memory and self.received_bytes - self._spooled_bytes > _HELD_SHARE * self._memory.limit:
            self._spooled_bytes = self.received_bytes
            try:
                for column in self._columns:
                    column.flush()
            except ErduckError as error:  # the job reports it, because DuckDB would append a traceback
                self._fault = describe(error)
                self.discard()


class _GrowingColumn:
    """Keeping the chunks and joining them at the end would take over three times the memory."""

    def __init__(self, spool: Spool | None) -> None:
        self._text, self._lengths, self._is_valid = (_GrowingBytes(spool) for _ in range(3))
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

    def flush(self) -> None:
        for part in (self._text, self._lengths, self._is_valid):
            part.flush()

    def finish(self) -> pa.Array:
        lengths, fits = np.frombuffer(self._lengths.finish(), np.int32), self._text.size < 2**31
        offsets = np.cumsum(lengths, out=lengths) if fits else np.cumsum(lengths, dtype=np.int64)
        validity = np.packbits(np.frombuffer(self._is_valid.finish(), np.uint8), bitorder="little")
        buffers = [pa.py_buffer(part) for part in (validity, offsets, self._text.finish())]
        return pa.Array.from_buffers(pa.string() if fits else pa.large_string(), self._is_valid.size, buffers)


class _GrowingBytes:
    def __init__(self, spool: Spool | None) -> None:
        self._spool, self._held, self.size = spool, bytearray(), 0
        self._places: list[range] = []

    def extend(self, data: bytes | memoryview) -> None:
        self.size -= len(self._held)
        self._held += data
        self.size += len(self._held)

    def flush(self) -> None:
        if self._spool and self._held:
            self._places.append(self._spool.append(self._held))
            self._held.clear()

    def finish(self) -> bytearray | memoryview:
        """Spooled bytes go to a NumPy array, which can spill with no file left open."""
        if not (self._spool and self._places):
            return self._held
        whole, start = np.empty(self.size, np.uint8).data, 0
        for place in self._places:
            whole[start : start + len(place)] = self._spool.read(place)
            start += len(place)
        whole[start:] = self._held
        return whole
