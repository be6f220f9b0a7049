"""What the clustering methods share: pair keys, best edges and connected components."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, subroutine
from erduck.runtime import checkpoint
from erduck.tables import Flags, Ints, Offsets, Pairs, Scored

STEP = 1 << 20  # edges that a kernel takes between two checks for cancellation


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


def run_starts(values: NDArray[np.integer]) -> Offsets:
    """Where each run of equal values begins."""
    begins = np.ones(len(values), np.bool_)
    begins[1:] = values[1:] != values[:-1]
    return np.flatnonzero(begins)


def distinct(scored: Scored) -> Scored:
    """Each pair once, with its best score, in order."""
    scored = in_order(scored)
    starts = run_starts(pair_keys(scored.a, scored.b))
    return Scored(scored.a[starts], scored.b[starts], np.maximum.reduceat(scored.score, starts))


def concatenate(*parts: Scored) -> Scored:
    return Scored(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def span(nodes: Ints) -> int:
    """The length of an array that `nodes` can index."""
    return int(nodes.max(initial=-1)) + 1


def best_edges(own: Ints, other: Ints, score: NDArray[np.floating]) -> Flags:
    """Mark the best edge of each node in `own`. Of equal edges, the one to the first other node wins."""
    top = np.full(span(own), -np.inf, score.dtype)
    np.maximum.at(top, own, score)
    is_top = score == top[own]
    first = np.full(len(top), span(other), other.dtype)
    np.minimum.at(first, own[is_top], other[is_top])
    checkpoint()
    return is_top & (other == first[own])


@subroutine
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _unite(parent: Ints, a: Ints, b: Ints) -> None:
    for edge in range(len(a)):
        x, y = _root(parent, a[edge]), _root(parent, b[edge])
        if x < y:
            parent[y] = x
        else:
            parent[x] = y


def components(count: int, a: Ints, b: Ints) -> Ints:
    """For each node, the first node of its connected component."""
    parent = np.arange(count, dtype=np.int32)
    for start in range(0, len(a), STEP):
        checkpoint()
        _unite(parent, a[start : start + STEP].astype(np.int32), b[start : start + STEP].astype(np.int32))
    while not np.array_equal(above := parent[parent], parent):
        checkpoint()
        parent = above
    return parent
