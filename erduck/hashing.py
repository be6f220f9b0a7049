"""A hash of each text that is the same in every process."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import as_text, text_buffers
from erduck.compiled import kernel, mix
from erduck.store import digest
from erduck.tables import Offsets


def hash_texts(texts: pa.Array) -> NDArray[np.int64]:
    hashes = np.ones(len(texts), np.int64)
    _hash(*text_buffers(texts), hashes)
    return hashes


def digest_of_rows(rows: pa.Table) -> list[str]:
    return [*rows.column_names, *(digest(hash_texts(as_text(column)).tobytes()) for column in rows.columns)]


@kernel
def _hash(data: NDArray, starts: Offsets, hashes: NDArray) -> None:
    for text in range(len(hashes)):
        for at in range(starts[text], starts[text + 1]):
            hashes[text] = mix(hashes[text], data[at])
