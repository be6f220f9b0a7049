"""Named tuples of arrays as one raw file, which is read in place: a JSON description, then the arrays' bytes."""

import json
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ALIGNMENT = 64


class Packer:
    """Only the given named tuples and record types can be read back, so a file can name no code."""

    def __init__(self, tuples: Iterable[Any], records: Iterable[np.dtype]) -> None:
        self._tuples = {kind.__name__: kind for kind in tuples}
        self._records = {str(dtype): dtype for dtype in records}

    def layout(self) -> list[Any]:
        """It changes with any field of any tuple or record."""
        return [[(name, kind._fields) for name, kind in self._tuples.items()], [*self._records]]

    def packed(self, value: Any) -> Iterator[bytes | memoryview]:
        arrays: list[NDArray] = []
        header = json.dumps(self._described(value, arrays)).encode()
        yield len(header).to_bytes(8, "little") + header + bytes(-(8 + len(header)) % _ALIGNMENT)
        for array in arrays:
            yield array.reshape(-1).view(np.uint8).data
            yield bytes(-array.nbytes % _ALIGNMENT)

    def read(self, path: Path) -> Any:
        with path.open("rb") as file:
            # A private mapping is writable, so the kernels need not be compiled again for read-only arrays.
            return self.unpacked(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))

    def unpacked(self, data: mmap.mmap | bytearray) -> Any:
        end = 8 + int.from_bytes(data[:8], "little")
        return self._restored(json.loads(data[8:end]), memoryview(data)[end + -end % _ALIGNMENT :])

    def to_json(self, value: Any) -> Any:
        """Of a value that holds no array."""
        return self._described(value, [])

    def from_json(self, value: Any) -> Any:
        return self._restored(value, memoryview(b""))

    def _described(self, value: Any, arrays: list[NDArray]) -> Any:
        if isinstance(value, np.ndarray):
            offset = sum(array.nbytes + -array.nbytes % _ALIGNMENT for array in arrays)
            arrays.append(np.ascontiguousarray(value))
            return {"offset": offset, "dtype": str(value.dtype), "shape": value.shape}
        if isinstance(value, list | tuple):
            items = [self._described(item, arrays) for item in value]
            return {"tuple": type(value).__name__, "items": items} if hasattr(value, "_fields") else items
        return value.item() if isinstance(value, np.generic) else value

    def _restored(self, value: Any, data: memoryview) -> Any:
        if isinstance(value, list):
            return tuple(self._restored(item, data) for item in value)
        if not isinstance(value, dict):
            return value
        if "tuple" in value:
            return self._tuples[value["tuple"]](*self._restored(value["items"], data))
        dtype = self._records.get(value["dtype"]) or np.dtype(value["dtype"])
        return np.frombuffer(data, dtype, int(np.prod(value["shape"])), value["offset"]).reshape(value["shape"])
