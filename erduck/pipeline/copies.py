"""Identical rows. The matcher sees each distinct record once; these helpers lead from records back to rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import spread
from erduck.errors import ErduckError
from erduck.pairs import Scored, pair_keys
from erduck.profiles.preparation import distinct_rows
from erduck.runtime import checkpoint
from erduck.tables import Flags, Ints, Offsets

MAX_PAIRS = 50_000_000  # that identical rows may add to a result


class Members(NamedTuple):
    """The members of each group, in order: `items[start[group]:][:size[group]]`."""

    items: Ints
    start: Offsets
    size: Ints

    @classmethod
    def of(cls, groups: Ints, group_count: int) -> "Members":
        """Invert a group number per item. An item of group -1 belongs to none."""
        items = np.flatnonzero(groups >= 0)
        count = np.bincount(groups[items], minlength=group_count)
        keys = np.sort(pair_keys(groups[items], items))
        checkpoint()
        return cls(keys.astype(np.int32), np.cumsum(count) - count, count.astype(np.int32))

    def nth(self, groups: Ints, position: NDArray[np.integer] | int = 0) -> Ints:
        return self.items[self.start[groups] + position]

    def first_only(self) -> "Members":
        return self._replace(size=np.minimum(self.size, 1))


class Units(NamedTuple):
    """Sets of rows that are decided together: a record's rows, or one row that was set apart from its copies."""

    of_row: Ints
    record: Ints  # of each unit; -1 if it takes no part in the record's pairs

    @classmethod
    def of(cls, records: Ints, apart: Flags, kinds: Ints | None = None) -> "Units":
        """Units in order of their first rows. Each row of record -1 is a unit too, and rows of two `kinds` are two."""
        rows = np.arange(len(records), dtype=np.int32)
        together = (records >= 0) & ~apart
        keys = records if kinds is None else distinct_rows([records, kinds], len(records))
        first_of_key = np.full(len(records) + 1, len(records), np.int32)
        np.minimum.at(first_of_key, keys[together], rows[together])
        first = np.where(together, first_of_key[keys], rows)
        leads = first == rows
        return cls((np.cumsum(leads, dtype=np.int32) - 1)[first], records[leads])

    def by_record(self, record_count: int) -> Members:
        return Members.of(self.record, record_count)

    def rows(self) -> Members:
        return Members.of(self.of_row, len(self.record))


def expand(edges: Scored, a: Members, b: Members, remedy: str) -> Scored:
    """Replace each edge between two groups with the edges between all their members."""
    if a.size.max(initial=0) <= 1 and b.size.max(initial=0) <= 1:
        edges = edges.take((a.size[edges.a] > 0) & (b.size[edges.b] > 0))
        return Scored(a.nth(edges.a), b.nth(edges.b), edges.score)
    width = b.size[edges.b]
    sizes = a.size[edges.a].astype(np.int64) * width
    if sizes.sum() - len(sizes) > MAX_PAIRS:
        raise ErduckError(
            f"Identical rows multiply {len(sizes):,} distinct pairs into {sizes.sum():,}, "
            f"and they may add at most {MAX_PAIRS:,}. {remedy}"
        )
    edge, position = spread(sizes)
    checkpoint()
    a_position, b_position = np.divmod(position, width[edge])
    return Scored(a.nth(edges.a[edge], a_position), b.nth(edges.b[edge], b_position), edges.score[edge])


def marked(count: int, *rows: Ints) -> Flags:
    flags = np.zeros(count, np.bool_)
    flags[np.concatenate(rows)] = True
    return flags
