"""Asks what a column's values look like."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import evenly, to_arrow

_SIZE = 300
_MOST_VOTES = 10  # of one value, so that neither a large table's many typing errors nor one frequent note decides


class Sample:
    """Values from all over a column. Python's `re` keeps its compiled patterns, where Arrow compiles at each call."""

    def __init__(self, texts: pa.Array, counts: NDArray | None = None) -> None:
        if counts is None:
            chosen = evenly(len(texts), _SIZE)
        else:
            votes = np.cumsum(np.clip(counts, 1, _MOST_VOTES))
            chosen = np.searchsorted(votes, evenly(int(votes.max(initial=0)), _SIZE), "right")
        spread = texts.take(to_arrow(chosen))
        self.texts: list[str] = pc.utf8_slice_codeunits(spread, 0, 100).to_pylist()

    def matching(self, pattern: str) -> list[str]:
        return [*filter(re.compile(pattern).search, self.texts)]

    def share(self, pattern: str) -> float:
        return len(self.matching(pattern)) / max(len(self.texts), 1)


def count_matching(texts: pa.Array, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(texts, pattern)).as_py() or 0


def likeliest(readings: dict[str, pa.Array], support: list[int]) -> dict[str, pa.Array]:
    """The readings, by notation, that the most values support. Under the first, the most values coincide."""
    best = [reading for reading, votes in zip(readings.items(), support, strict=True) if votes == max(support)]
    if best[0][1].equals(best[-1][1]):
        return dict(best[:1])
    return dict(sorted(best, key=lambda reading: pc.count_distinct(reading[1]).as_py()))
