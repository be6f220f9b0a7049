"""What the clustering methods share: best edges and connected components."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, subroutine
from erduck.pairs import Scored
from erduck.runtime import checkpoint
from erduck.tables import Flags, Ints

STEP = 1 << 20  # edges that a kernel takes between two checks for cancellation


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


def mutually_best(edges: Scored) -> Flags:
    return best_edges(edges.a, edges.b, edges.score) & best_edges(edges.b, edges.a, edges.score)
