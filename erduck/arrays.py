"""Moves between Arrow and NumPy through their buffers. Arrow's own converters import pandas, which is slow."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.spilling import spilled
from erduck.tables import Flags, Floats, Ints, Offsets


def to_arrow(values: NDArray, missing: Flags | None = None) -> pa.Array:
    """Wrap numbers or flags, with NULL wherever `missing` is set."""
    data = _bitmap(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if missing is None else _bitmap(~missing)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def to_numpy(values: pa.Array | pa.ChunkedArray, dtype: type | None = None, missing: float = -1) -> NDArray:
    """A writable copy of numbers or flags, with `missing` for NULL."""
    if dtype is None and values.type == pa.bool_():
        return to_numpy(values, np.int8, missing) > 0
    array = contiguous(values if dtype is None else values.cast(pa.from_numpy_dtype(dtype)))
    data = array.buffers()[1] or b""
    numbers = np.frombuffer(data, _dtype_of(array.type), len(array), array.offset * array.type.byte_width).copy()
    if array.null_count:
        numbers[to_flags(array.is_null())] = missing
    return numbers


def to_flags(booleans: pa.Array | pa.ChunkedArray) -> Flags:
    return to_numpy(booleans, np.uint8, missing=0).view(np.bool_)


def contiguous(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return values.chunk(0) if values.num_chunks == 1 else pa.concat_arrays([pa.nulls(0, values.type), *values.chunks])


def text_array(texts: Sequence[str | None]) -> pa.Array:
    """A large_string array."""
    encoded = [(text or "").encode(errors="replace") for text in texts]
    offsets = offsets_of(np.array([len(text) for text in encoded], np.int64))
    validity = _bitmap(np.array([text is not None for text in texts], np.bool_))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def text_scalar(text: str) -> pa.Scalar:
    return text_array([text])[0]


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return contiguous(column.cast(pa.large_string()))


def text_buffers(texts: pa.Array) -> tuple[NDArray[np.uint8], Offsets]:
    """The UTF-8 bytes and each text's start. Always read-only, so that a kernel compiles for one type."""
    texts = as_text(texts if len(texts) else text_array([]))
    _, offsets, data = texts.buffers()
    buffers = np.frombuffer(data or b"", np.uint8), np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    for buffer in buffers:
        buffer.flags.writeable = False
    return buffers


def join_texts(columns: Sequence[pa.Array], separator: str = " ") -> pa.Array:
    """Each row's values joined, without the missing ones; empty where all are missing."""
    nothing, glue = text_scalar(""), text_scalar(separator)
    padded = [pc.coalesce(pc.binary_join_element_wise(as_text(column), nothing, glue), nothing) for column in columns]
    return pc.utf8_rtrim(pc.binary_join_element_wise(*padded, nothing), separator)


def json_objects(table: pa.Table) -> pa.Array:
    """Each row of a table of texts as a JSON object."""
    texts = pa.concat_arrays([text_array([]), *map(as_text, table.columns)])
    if pc.any(pc.match_substring_regex(texts, r'["\\\x00-\x1f]')).as_py():
        for letter in ("\\", '"', *map(chr, range(32))):
            texts = pc.replace_substring(texts, letter, json.dumps(letter)[1:-1])
    quote, nothing = text_scalar('"'), text_scalar("")
    texts = pc.coalesce(pc.binary_join_element_wise(quote, texts, quote, nothing), text_scalar("null"))
    parts = []
    for number, name in enumerate(table.column_names):
        parts += [
            text_scalar(f"{',' if number else '{'}{json.dumps(name)}:"),
            texts.slice(number * len(table), len(table)),
        ]
    return pc.binary_join_element_wise(*parts, text_scalar("}"), nothing)


def encode(values: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Number the distinct values in order of appearance: each value's number (-1 for NULL), and the distinct values."""
    encoded = pc.dictionary_encode(values)
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return np.empty(0, np.int32), pa.nulls(0, values.type)
    codes = contiguous(pa.chunked_array([chunk.indices for chunk in chunks]))
    return to_numpy(codes, np.int32), spilled(chunks[-1].dictionary)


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


def spread(counts: NDArray[np.integer]) -> tuple[Offsets, Offsets]:
    """For counts [2, 1], the owners [0, 0, 1] and the positions [0, 1, 0]."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def evenly(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` positions, spread over `range(count)`."""
    taken = min(count, most)
    return np.arange(taken) * count // max(taken, 1)


def by_weight(weights: NDArray, count: int) -> NDArray[np.intp]:
    """Up to `count` distinct positions, at even steps of the weights' running total."""
    if len(weights) <= count:
        return np.arange(len(weights))
    totals, steps = np.cumsum(weights, dtype=np.float64), np.arange(count)
    drawn = np.searchsorted(totals, (steps + 0.5) / count * totals[-1])
    # A position that is drawn twice gives way to the next one.
    return np.minimum(np.maximum.accumulate(drawn - steps), len(weights) - count) + steps


def affine(matrix: Floats, rows: NDArray) -> NDArray:
    """The biases are the last column. Without BLAS, whose rounding depends on the number of rows and of threads."""
    return np.einsum("ri,oi->ro", rows.astype(np.float32), matrix[:, :-1]) + matrix[:, -1]


def sigmoid(logits: NDArray) -> NDArray:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def logit(probabilities: NDArray) -> NDArray[np.float64]:
    chances = np.clip(probabilities.astype(np.float64), 1e-12, 1 - 1e-12)
    return np.log(chances / (1 - chances))


def _dtype_of(kind: pa.DataType) -> np.dtype:
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    return np.dtype(f"{letter}{kind.byte_width}")


def _bitmap(flags: Flags) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def run_starts(values: NDArray) -> Offsets:
    """Where each run of equal values begins."""
    begins = np.ones(len(values), np.bool_)
    begins[1:] = values[1:] != values[:-1]
    return np.flatnonzero(begins)
