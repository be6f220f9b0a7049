"""The messages between the extension and the worker. Everything is in 64-bit words of the machine's byte order.

    request  word count | database | external access | type to return | rows | columns | the columns
    reply    word count | ANSWER or NOT_YET | one column
             word count | FAULT | a message
    column   DuckDB's type number | a validity bit per row | a number per row
             DuckDB's type number | a validity bit per row | rows + 1 offsets | UTF-8 text

A column has Arrow's layout, so the worker reads it in place.
"""

import struct
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from erduck.arrays import text_buffers, to_flags
from erduck.errors import ErduckError

ANSWER, FAULT, NOT_YET = range(3)
TYPES = {5: pa.int64(), 11: pa.float64(), 17: pa.large_string()}
WORD = struct.Struct("=Q")


class Request(NamedTuple):
    database: int
    external_access: bool
    returns: int
    columns: list[pa.Array]


def read_request(body: bytes) -> Request:
    """Read what follows the word count."""
    words = _Words(body)
    try:
        database, external_access, returns, rows, count = (words.number() for _ in range(5))
        request = Request(database, external_access == 1, returns, [_read_column(words, rows) for _ in range(count)])
        if words.position != len(body) or returns not in TYPES:
            raise ValueError("it does not end after its last column")
    except (ValueError, KeyError, OverflowError, pa.ArrowException) as error:
        raise ErduckError(f"erduck's worker got a request that it cannot read ({error!r}).") from error
    return request


def answer(column: pa.Array, returns: int, status: int = ANSWER) -> bytes:
    column = column.cast(TYPES[returns])
    parts = [
        WORD.pack(status),
        WORD.pack(returns),
        np.packbits(to_flags(column.is_valid()), bitorder="little").tobytes(),
    ]
    if pa.types.is_large_string(column.type):
        text, offsets = text_buffers(column)
        return _framed([*parts, (offsets - offsets[0]).tobytes(), text[offsets[0] : offsets[-1]].tobytes()])
    return _framed([*parts, column.buffers()[1].slice(8 * column.offset, 8 * len(column)).to_pybytes()])


def fault(message: str) -> bytes:
    return _framed([WORD.pack(FAULT), message.encode(errors="replace")])


def _framed(parts: list[bytes]) -> bytes:
    body = b"".join(part + bytes(-len(part) % 8) for part in parts)
    return WORD.pack(len(body) // 8) + body


class _Words:
    def __init__(self, body: bytes) -> None:
        self._body, self.position = pa.py_buffer(body), 0

    def take(self, size: int) -> pa.Buffer:
        start, self.position = self.position, self.position + size + -size % 8
        if self.position > len(self._body):
            raise ValueError("it ends too early")
        return self._body.slice(start, size)

    def number(self) -> int:
        return WORD.unpack(self.take(8))[0]


def _read_column(words: _Words, rows: int) -> pa.Array:
    kind = TYPES[words.number()]
    buffers = [words.take((rows + 7) // 8)]
    if pa.types.is_large_string(kind):
        offsets = words.take(8 * (rows + 1))
        buffers += [offsets, words.take(WORD.unpack_from(offsets, 8 * rows)[0])]
    else:
        buffers.append(words.take(8 * rows))
    column = pa.Array.from_buffers(kind, rows, buffers)
    column.validate(full=True)
    return column
