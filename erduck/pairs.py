"""Pairs of 0-based row or record numbers, with scores or labels, and their helpers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import run_starts
from erduck.sorting import sort_in_place
from erduck.tables import Flags, Floats, Ints, Offsets


class Pairs(NamedTuple):
    a: Ints
    b: Ints

    def take(self, which: NDArray | slice) -> "Pairs":
        return Pairs(self.a[which], self.b[which])


class Scored(NamedTuple):
    a: Ints
    b: Ints
    score: Floats

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.a, self.b)

    def take(self, which: Flags | NDArray[np.integer] | slice) -> "Scored":
        return Scored(self.a[which], self.b[which], self.score[which])


class Labels(NamedTuple):
    a: Ints
    b: Ints
    is_match: Flags

    @classmethod
    def none(cls) -> "Labels":
        return cls(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.bool_))


def pair_keys(a: NDArray[np.integer], b: NDArray[np.integer]) -> Offsets:
    """One number per pair, which sorts as (a, b) does."""
    return a.astype(np.int64) << 32 | b


def pairs_of(keys: Offsets) -> Pairs:
    return Pairs((keys >> 32).astype(np.int32), keys.astype(np.int32))


def lower_first(a: Ints, b: Ints) -> Pairs:
    return Pairs(np.minimum(a, b), np.maximum(a, b))


def in_order(scored: Scored) -> Scored:
    return scored.take(np.argsort(pair_keys(scored.a, scored.b)))


def best_first(scored: Scored) -> Scored:
    return scored.take(np.lexsort((scored.b, scored.a, -scored.score)))


def best_of_each(scored: Scored) -> Scored:
    """Each pair once, with its best score, in order."""
    scored = in_order(scored)
    starts = run_starts(pair_keys(scored.a, scored.b))
    return Scored(scored.a[starts], scored.b[starts], np.maximum.reduceat(scored.score, starts))


def concatenate(*parts: Scored) -> Scored:
    return Scored(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def distinct(pairs: Pairs) -> Pairs:
    """Each pair once, in order."""
    keys = pair_keys(*pairs)
    sort_in_place(keys)
    return pairs_of(keys[run_starts(keys)])


def unordered(pairs: Pairs) -> Pairs:
    """Each pair once, in order, with a <= b."""
    return distinct(lower_first(*pairs))
