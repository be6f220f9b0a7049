"""The graph of likely matches within one table, in which a record's neighbours vouch for each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import offsets_of
from erduck.clustering.graph import pair_keys
from erduck.compiled import kernel
from erduck.filtering.join import unordered
from erduck.matching.fast.network import probability
from erduck.matching.fast.sheet import Sheet
from erduck.tables import Floats, Ints, Offsets, Pairs

_LEAST_ODDS = -2.5
_INTRODUCED = 12  # each neighbour of a record meets this many of the others


class Graph(NamedTuple):
    starts: Offsets
    neighbours: Ints  # sorted for each record
    likely: Floats
    degrees: Floats

    def common_neighbours(self, pairs: Pairs) -> Floats:
        """Three rows: the neighbours that both records have, those of the first alone, and of the second alone."""
        counts = np.empty((3, len(pairs.a)), np.float32)
        _common_neighbours(*self, *pairs, counts)
        return counts

    def introductions(self) -> Pairs:
        """Pairs of records that both match a third."""
        strong = self.likely > 0.3
        centres, ends = np.repeat(np.arange(len(self.degrees)), np.diff(self.starts))[strong], self.neighbours[strong]
        ones, others = [ends[:0]], [ends[:0]]
        places = np.arange(len(ends))
        for step in range(1, _INTRODUCED + 1):
            places = places[places + step < len(ends)]
            places = places[centres[places] == centres[places + step]]
            ones.append(ends[places])
            others.append(ends[places + step])
        return unordered(Pairs(np.concatenate(ones), np.concatenate(others)))


def likely_graph(sheet: Sheet, records: int) -> Graph:
    kept = np.flatnonzero(sheet.odds > _LEAST_ODDS)
    ends, others = np.concatenate([sheet.x[kept], sheet.y[kept]]), np.concatenate([sheet.y[kept], sheet.x[kept]])
    likely = np.tile(probability(sheet.odds[kept]), 2)
    order = np.argsort(pair_keys(ends, others))
    degrees = np.bincount(ends, likely, records).astype(np.float32)
    return Graph(offsets_of(np.bincount(ends, minlength=records)), others[order], likely[order], degrees)


@kernel
def _common_neighbours(
    starts: Offsets, neighbours: Ints, likely: Floats, degrees: Floats, x: Ints, y: Ints, counts: NDArray
) -> None:
    for pair in range(len(x)):
        at, common, mutual = starts[y[pair]], 0.0, 0.0
        for mine in range(starts[x[pair]], starts[x[pair] + 1]):
            while at < starts[y[pair] + 1] and neighbours[at] < neighbours[mine]:
                at += 1
            if neighbours[mine] == y[pair]:
                mutual = likely[mine]
            elif at < starts[y[pair] + 1] and neighbours[at] == neighbours[mine]:
                common += min(likely[mine], likely[at])
        counts[0, pair] = common
        counts[1, pair] = max(degrees[x[pair]] - mutual - common, 0.0)
        counts[2, pair] = max(degrees[y[pair]] - mutual - common, 0.0)
