"""Moves between Arrow and NumPy through their buffers. Arrow's own converters import pandas, which is slow."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.tables import Flags, Ints, Offsets


def to_arrow(numbers: NDArray) -> pa.Array:
    numbers = np.ascontiguousarray(numbers)
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, pa.py_buffer(numbers)])


def to_numpy(array: pa.Array, dtype: type, missing: float = -1) -> NDArray:
    """A writable copy of numbers or booleans, with `missing` for NULL."""
    array = array.cast(pa.from_numpy_dtype(dtype))
    if not len(array):
        return np.empty(0, dtype)
    numbers: NDArray = np.frombuffer(array.buffers()[1], dtype)[array.offset : array.offset + len(array)].copy()
    if array.null_count:
        numbers[to_flags(array.is_null())] = missing
    return numbers


def to_flags(booleans: pa.Array) -> Flags:
    return to_numpy(booleans, np.uint8, missing=0).view(np.bool_)


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = offsets_of(np.array([len(text) for text in encoded], np.int64))
    return pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def text_scalar(text: str) -> pa.Scalar:
    return text_array([text])[0]


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def text_buffers(texts: pa.Array) -> tuple[NDArray[np.uint8], Offsets]:
    """The UTF-8 bytes and each text's start. Always read-only, so that a kernel compiles for one type."""
    _, offsets, data = as_text(texts if len(texts) else text_array([])).buffers()
    starts = np.frombuffer(offsets, np.int64)
    first = texts.offset if len(texts) and pa.types.is_large_string(texts.type) else 0
    buffers = np.frombuffer(data or b"", np.uint8), starts[first : first + len(texts) + 1]
    for buffer in buffers:
        buffer.flags.writeable = False
    return buffers


def join_texts(columns: Sequence[pa.Array], separator: str = " ") -> pa.Array:
    """Each row's values joined, without the missing ones; empty where all are missing."""
    nothing, glue = text_scalar(""), text_scalar(separator)
    padded = [pc.coalesce(pc.binary_join_element_wise(as_text(column), nothing, glue), nothing) for column in columns]
    return pc.utf8_rtrim(pc.binary_join_element_wise(*padded, nothing), separator)


def encode(values: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Number the distinct values in order of appearance: each value's number (-1 for NULL), and the distinct values."""
    encoded = pc.dictionary_encode(values)
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return np.empty(0, np.int32), pa.nulls(0, values.type)
    return to_numpy(pa.concat_arrays([chunk.indices for chunk in chunks]), np.int32), chunks[-1].dictionary


def take(values: pa.Array, positions: NDArray) -> pa.Array:
    """The values at `positions`, with NULL for -1."""
    return pa.concat_arrays([pa.nulls(1, values.type), values]).take(to_arrow(positions + 1))


def renumber(codes: Ints, new_codes: NDArray) -> Ints:
    """Look each code up in `new_codes`; -1 stays -1."""
    return np.append(new_codes, -1).astype(np.int32)[codes]


def offsets_of(counts: NDArray) -> Offsets:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def evenly(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` positions, spread over `range(count)`."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)
