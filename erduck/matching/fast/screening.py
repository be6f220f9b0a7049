"""Drops, at a fraction of a full comparison's cost, the candidates that have too little in common to match."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_count, kernel, prefetch
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.evidence import Evidence
from erduck.runtime import in_chunks
from erduck.tables import Flags, Ints, Pairs

_NEARBY_FIELDS = 8  # how far away a misplaced value is looked for
_LEAST_AGREEMENT = 1.25  # 1 is the surprise of a value that only one record has


def screen(evidence: Evidence, pairs: Pairs) -> Pairs:
    kept, sketches = np.empty(len(pairs.a), np.bool_), np.zeros(len(evidence.spans), np.int64)
    _sketch(evidence.spans, evidence.letters, evidence.values, sketches)

    def part(start: int, stop: int) -> None:
        _screen(evidence.cells, sketches, pairs.a[start:stop], pairs.b[start:stop], kept[start:stop])

    in_chunks(part, len(kept), 100_000)
    return Pairs(pairs.a[kept], pairs.b[kept])


@kernel
def _sketch(spans: Ints, letters: NDArray, values: NDArray, sketches: NDArray) -> None:
    """A value's letter pairs as a set of 55 bits, above its surprise in 8. A missing value's sketch is the last, 0."""
    for value in range(len(spans) - 1):
        previous, sketch = 0, 0
        for at in range(spans[value, layout.FIRST_LETTER], spans[value + 1, layout.FIRST_LETTER]):
            sketch |= 1 << ((previous * 40503 + letters[at]) * 0x9E3779B1 >> 8 & 0xFFFF) * 55 // 0x10000
            previous = np.int64(letters[at])
        sketches[value] = sketch << 8 | int(values[value, layout.SURPRISE] * 255)


@kernel
def _screen(cells: Ints, sketches: NDArray, x: Ints, y: Ints, kept: Flags) -> None:
    """Keep a pair if what may agree in it is too rare for chance, or is most of what can be compared."""
    width, last = cells.shape[1], len(x) - 1
    for pair in range(len(x)):
        prefetch(cells, x[min(pair + 8, last)] * np.int64(width))
        prefetch(cells, y[min(pair + 8, last)] * np.int64(width))
        agreement = compared = 0.0
        for field in range(width):
            prefetch(sketches, cells[y[min(pair + 3, last)], field])
            mine, theirs = cells[x[pair], field], cells[y[pair], field]
            if min(mine, theirs) < 0:
                continue
            sketch, alike = sketches[mine] >> 8, mine == theirs
            for other in range(0 if alike else max(0, field - _NEARBY_FIELDS), 0 if alike else min(width, field + _NEARBY_FIELDS)):
                their_sketch = sketches[cells[y[pair], other]] >> 8
                shared, sizes = bit_count(sketch & their_sketch), bit_count(sketch) + bit_count(their_sketch)
                alike |= 20 * shared > (5 if other == field else 7) * sizes
            surprise = (sketches[mine] & 255) / 255
            agreement += surprise * alike
            compared += surprise
        kept[pair] = agreement >= min(_LEAST_AGREEMENT, 0.5 * compared)
