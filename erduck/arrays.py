"""Arrow to NumPy and back through buffers. pyarrow's own ways import pandas, which takes longer than a small job."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_arrow(values: NDArray, missing: NDArray[np.bool_] | None = None) -> pa.Array:
    """Wrap numbers or flags, with NULL wherever `missing` is set."""
    data = _bitmap(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if missing is None else _bitmap(~missing)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def text_array(texts: Sequence[str | None]) -> pa.Array:
    encoded = [(text or "").encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    validity = _bitmap(np.array([text is not None for text in texts], np.bool_))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def scalar(value: str | float) -> pa.Scalar:
    """A constant for a compute function, which would call `pa.scalar` on a plain one."""
    return (text_array([value]) if isinstance(value, str) else to_arrow(np.array([value])))[0]


def to_numpy(values: pa.Array | pa.ChunkedArray, missing: float = -1) -> NDArray:
    """A read-only view of numbers, or a copy of flags, with `missing` in place of NULL."""
    if values.type == pa.bool_():
        return to_numpy(values.cast(pa.int8()), missing) > 0
    if values.null_count:
        values = values.fill_null(scalar(missing).cast(values.type))
    return np.from_dlpack(contiguous(values))


def contiguous(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return values.chunk(0) if values.num_chunks == 1 else pa.concat_arrays([pa.nulls(0, values.type), *values.chunks])


def _bitmap(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
