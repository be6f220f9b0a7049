"""Drops, at a fraction of a full comparison's cost, the candidates that look like a sample's clear non-matches."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_count, int64, kernel, prefetch
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.contrast import fit_contrast
from erduck.matching.fast.evidence import Evidence
from erduck.matching.fast.levels import MISSING
from erduck.runtime import in_chunks
from erduck.tables import Flags, Floats, Ints, Pairs

_LEAST_ODDS = -4.0
_NEARBY_FIELDS = 8  # how far away a misplaced value is looked for
_CELLS_PER_CHUNK = 400_000
_EQUAL, _ALIKE, _ELSEWHERE = 1, 6, 12  # rough levels: five grades of rarity, six of likeness, and a misplaced value


def screen(evidence: Evidence, pairs: Pairs, sample: Pairs, doubtful: Flags) -> Flags:
    """Which pairs to keep. `doubtful` says which pairs of the sample turned out to deserve a full comparison."""
    sketches, width = np.zeros(len(evidence.spans), np.int64), len(evidence.fields)

    def sketch(start: int, stop: int) -> None:
        _sketch(evidence.spans[start : stop + 1], evidence.letters, evidence.values[start:stop], sketches[start:stop])

    def glance(x: Ints, y: Ints, contrast: Floats) -> tuple[NDArray[np.uint8], Floats]:
        levels, odds = np.empty((len(x), width), np.uint8), np.zeros(len(x), np.float32)
        _glance(evidence.cells, sketches, x, y, contrast, levels, odds)
        return levels, odds

    def kept(start: int, stop: int) -> Flags:
        return glance(pairs.a[start:stop], pairs.b[start:stop], contrast)[1] > _LEAST_ODDS

    in_chunks(sketch, len(sketches) - 1, 50_000)
    levels, _ = glance(*sample, np.zeros((width, _ELSEWHERE + 1), np.float32))
    contrast = fit_contrast(levels, doubtful.astype(np.float32), passes=10)
    return np.concatenate(in_chunks(kept, len(pairs.a), 1 + _CELLS_PER_CHUNK // width))


@kernel
def _sketch(spans: Ints, letters: NDArray, values: NDArray, sketches: NDArray) -> None:
    """A value's letter pairs as a set of 55 bits, above its rarity in 8. A missing value's sketch is the last, 0."""
    for value in range(len(spans) - 1):
        previous, sketch = 0, 0
        for at in range(spans[value, layout.FIRST_LETTER], spans[value + 1, layout.FIRST_LETTER]):
            sketch |= 1 << ((previous * 40503 + letters[at]) * 0x9E3779B1 >> 8 & 0xFFFF) * 55 // 0x10000
            previous = int64(letters[at])
        sketches[value] = sketch << 8 | int(values[value, layout.SURPRISE] * 4.99)


@kernel
def _glance(cells: Ints, sketches: NDArray, x: Ints, y: Ints, contrast: Floats, levels: NDArray, odds: Floats) -> None:
    width, last = cells.shape[1], len(x) - 1
    for pair in range(len(x)):
        prefetch(cells, x[min(pair + 8, last)] * int64(width))
        prefetch(cells, y[min(pair + 8, last)] * int64(width))
        for field in range(width):
            prefetch(sketches, cells[y[min(pair + 3, last)], field])
            mine, theirs = cells[x[pair], field], cells[y[pair], field]
            if min(mine, theirs) < 0:
                level = MISSING
            elif mine == theirs:
                level = _EQUAL + (sketches[mine] & 255)
            else:
                one, other = sketches[mine] >> 8, sketches[theirs] >> 8
                level = _ALIKE + int(
                    np.float32(11.9) * bit_count(one & other) / (bit_count(one) + bit_count(other) + 1)
                )
                for near in range(
                    max(0, field - _NEARBY_FIELDS), min(width, field + _NEARBY_FIELDS) * (level < _ALIKE + 2)
                ):
                    level = _ELSEWHERE if sketches[cells[y[pair], near]] >> 8 == one else level
            levels[pair, field] = level
            odds[pair] += contrast[field, level]
