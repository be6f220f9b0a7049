"""Each record's best pairs, and the further pairs that they suggest within one table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import offsets_of, run_starts
from erduck.clustering.graph import components
from erduck.compiled import kernel
from erduck.pairs import Pairs, lower_first, pair_keys, pairs_of
from erduck.tables import Floats, Ints, Offsets

MOST_NEIGHBOURS = 24
WIDENINGS = 2
RANDOM_PARTNERS = 3  # of each record, among the records that a chain of likely pairs joins it to

_LIKELY_LOGIT = -1.0
_INTRODUCED = 6  # each likely match of a record meets this many of its others


class Neighbours(NamedTuple):
    """By record, the best first."""

    starts: Offsets
    records: Ints
    pairs: Ints  # positions among the pairs that the lists were made from

    @classmethod
    def of(cls, count: int, pairs: Pairs, strength: Floats) -> "Neighbours":
        sizes = np.bincount(pairs.a, minlength=count) + np.bincount(pairs.b, minlength=count)
        starts = offsets_of(np.minimum(sizes, MOST_NEIGHBOURS))
        lists = cls(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32))
        _fill(pairs, np.ascontiguousarray(strength), lists, np.zeros(count, np.int32))
        return lists

    def nth(self, rank: int, by_pair: NDArray, default: float) -> NDArray:
        """Each record's figure for its pair of that rank."""
        has = np.diff(self.starts) > rank
        figures = np.full(len(has), default, by_pair.dtype)
        figures[has] = by_pair[self.pairs[self.starts[:-1][has] + rank]]
        return figures


def further_pairs(count: int, pairs: Pairs, logits: Floats, turn: int) -> Pairs:
    """New pairs, in order: two likely matches of one record, and random pairs within each component of likely pairs.

    The random pairs let average linkage judge two large clusters by a sample, in time linear in their records.
    """
    likely = (logits > _LIKELY_LOGIT) & (pairs.a != pairs.b)
    lists, found = Neighbours.of(count, pairs.take(likely), logits[likely]), []
    owners = np.repeat(np.arange(count), np.diff(lists.starts))
    found += _near_in_order(lists.records, owners, _INTRODUCED)
    first = components(count, *pairs.take(likely))
    members = np.flatnonzero(np.bincount(first, minlength=count)[first] > 3)
    for draw in range(RANDOM_PARTNERS):
        shuffle = np.random.default_rng([turn, draw]).permutation(len(members))
        shuffled = members[np.argsort(pair_keys(first[members], shuffle))].astype(np.int32)
        found += _near_in_order(shuffled, first[shuffled], 1)
    keys, known = np.sort(np.concatenate(found)), np.sort(pair_keys(*pairs))
    keys = keys[run_starts(keys)]
    return pairs_of(keys[known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] != keys])


def _near_in_order(records: Ints, groups: NDArray, reach: int) -> list[Offsets]:
    """The keys of the pairs of one group that stand at most `reach` apart."""
    places, keys = np.arange(len(records)), []
    for step in range(1, reach + 1):
        places = places[places + step < len(records)]
        places = places[groups[places] == groups[places + step]]
        keys.append(pair_keys(*lower_first(records[places], records[places + step])))
    return keys


@kernel
def _fill(pairs: Pairs, strength: Floats, lists: Neighbours, held: Ints) -> None:
    for pair in range(len(strength)):
        for own, other in ((pairs.a[pair], pairs.b[pair]), (pairs.b[pair], pairs.a[pair])):
            begin, end = lists.starts[own], lists.starts[own + 1]
            slot = begin + held[own]
            while slot > begin and strength[lists.pairs[slot - 1]] < strength[pair]:
                if slot < end:
                    lists.records[slot], lists.pairs[slot] = lists.records[slot - 1], lists.pairs[slot - 1]
                slot -= 1
            if slot < end:
                lists.records[slot], lists.pairs[slot] = other, pair
                held[own] = min(held[own] + 1, end - begin)
