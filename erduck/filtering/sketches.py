"""A record's trigrams as a few bits. They show how alike two records are in the tokens that a search did not read."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_count, float32, subroutine

SKETCH_BITS = 256
Sketches = NDArray[np.int64]  # by record; of no width where the tokens alone decide


def no_sketches(records: int) -> Sketches:
    return np.empty((records, 0), np.int64)


@subroutine
def likeness(sketches: Sketches, one: int, others: Sketches, other: int) -> float:
    """From 0 to 1, with 1/2 for unrelated records however many bits they have: the correlation of their bits."""
    own = theirs = shared = 0
    for word in range(SKETCH_BITS // 64):
        x, y = sketches[np.uint64(one), np.uint64(word)], others[np.uint64(other), np.uint64(word)]
        own, theirs, shared = own + bit_count(x), theirs + bit_count(y), shared + bit_count(x & y)
    spread = np.sqrt(float32(own * (SKETCH_BITS - own) * theirs * (SKETCH_BITS - theirs) + 1))
    return float32(0.5) + float32(0.5) * float32(SKETCH_BITS * shared - own * theirs) / spread
