"""Pairs on their way through the fast matcher's rounds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.clustering.graph import pair_keys
from erduck.matching.fast.comparison import Comparison
from erduck.tables import Flags, Floats, Ints, Pairs


class Sheet(NamedTuple):
    x: Ints  # positions in the task's cells: the querying record, or within one table the lower
    y: Ints
    comparison: Comparison
    alone: Floats  # the log-odds of a match from the pair's own values
    odds: Floats  # the same in view of the other pairs

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.x, self.y)

    def take(self, which: NDArray | slice) -> "Sheet":
        return Sheet(self.x[which], self.y[which], self.comparison.take(which), self.alone[which], self.odds[which])


def concatenate(sheets: list[Sheet]) -> Sheet:
    x, y, comparisons, alone, odds = zip(*sheets, strict=True)
    features, *others = zip(*comparisons, strict=True)
    comparison = Comparison(np.concatenate(features, axis=1), *map(np.concatenate, others))
    return Sheet(np.concatenate(x), np.concatenate(y), comparison, np.concatenate(alone), np.concatenate(odds))


def absent(wanted: Pairs, among: Pairs) -> Flags:
    keys, known = pair_keys(*wanted), pair_keys(*among)
    if not len(known):
        return np.ones(len(keys), np.bool_)
    known.sort()
    return known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] != keys
