"""Greedy agglomeration on a sparse graph: always merge the two clusters with the best linkage.

An edge holds the total and the number of the scores between two clusters. A merge moves the smaller cluster's edges to
the larger, and finds parallel edges through a hash table. Growth alone never raises a linkage, so the heap may hold
stale upper bounds, which are corrected when they reach the top.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, subroutine
from erduck.pairs import Pairs, Scored
from erduck.runtime import checkpoint
from erduck.tables import Ints

ALWAYS, NEVER = np.inf, -np.inf  # the scores of pairs that must, and must not, share a cluster
_WORK = 1 << 18  # edge visits between two checks for cancellation

Doubles = NDArray[np.float64]


class _Graph(NamedTuple):
    """Edge e has the halves 2e and 2e + 1, each in the list of the node at that end. An edge with no scores is dead."""

    ends: Ints
    first_half: Ints  # by node
    next_half: Ints
    first_edge: Ints  # by bucket of the hash table
    next_edge: Ints
    total: Doubles
    scored: Ints
    size: Ints  # by node
    weight: Doubles
    parent: Ints


class _Heap(NamedTuple):
    values: Doubles
    edges: Ints
    progress: NDArray[np.int64]  # edges entered, and entries in the heap


class _Linkage(NamedTuple):
    threshold: float
    reach: float
    is_single: bool


def agglomerate(weight: Doubles, edges: Scored, threshold: float, reach: float, single: bool) -> Pairs:
    """The merges of average linkage, or of single linkage, on distinct edges. Ties go to the earlier edge."""
    count, edge_count = len(weight), len(edges.a)
    graph = _Graph(
        ends=np.stack([edges.a, edges.b], axis=1).astype(np.int32).ravel(),
        first_half=np.full(count, -1, np.int32),
        next_half=np.empty(2 * edge_count, np.int32),
        first_edge=np.full(1 << edge_count.bit_length(), -1, np.int32),
        next_edge=np.empty(edge_count, np.int32),
        total=edges.score.astype(np.float64),
        scored=np.ones(edge_count, np.int32),
        size=np.ones(count, np.int32),
        weight=weight.copy(),
        parent=np.arange(count, dtype=np.int32),
    )
    # A linkage is pushed once at the start, and once more whenever another edge is folded into it.
    heap = _Heap(np.empty(2 * edge_count), np.empty(2 * edge_count, np.int32), np.zeros(2, np.int64))
    while heap.progress[0] < edge_count or heap.progress[1]:
        checkpoint()
        _advance(graph, heap, _Linkage(float(threshold), float(reach), single))
    return Pairs(np.arange(count, dtype=np.int32), graph.parent)


@subroutine
def _linkage(graph: _Graph, linkage: _Linkage, edge: int) -> float:
    if linkage.is_single:
        return graph.total[edge]
    # Unscored pairs count as 0, but only as many as a search of this reach would return from one entity.
    x, y, size = graph.ends[2 * edge], graph.ends[2 * edge + 1], graph.size
    returned = linkage.reach * size[x] * size[y] / (size[x] + size[y] - 1)
    return graph.total[edge] / max(min(graph.weight[x] * graph.weight[y], returned), graph.scored[edge])


@subroutine
def _bucket(x: int, y: int, buckets: int) -> int:
    mixed = ((x + y) * 0x3C6EF372FE94F82B + (x ^ y)) * 0x2545F4914F6CDD1D
    return (mixed >> 32) & (buckets - 1)


@subroutine
def _precedes(value: float, edge: int, other_value: float, other_edge: int) -> bool:
    return value > other_value or (value == other_value and edge < other_edge)


@subroutine
def _sift_up(values: Doubles, edges: Ints, place: int, value: float, edge: int) -> None:
    while place > 0:
        above = (place - 1) >> 1
        if not _precedes(value, edge, values[above], edges[above]):
            break
        values[place], edges[place] = values[above], edges[above]
        place = above
    values[place], edges[place] = value, edge


@subroutine
def _drop_top(values: Doubles, edges: Ints, last: int) -> None:
    place, below = 0, 1
    while below < last:
        if below + 1 < last and _precedes(values[below + 1], edges[below + 1], values[below], edges[below]):
            below += 1
        values[place], edges[place] = values[below], edges[below]
        place, below = below, 2 * below + 1
    _sift_up(values, edges, place, values[last], edges[last])


@subroutine
def _unchain(first: Ints, following: Ints, bucket: int, edge: int) -> None:
    if first[bucket] == edge:
        first[bucket] = following[edge]
        return
    before = first[bucket]
    while following[before] != edge:
        before = following[before]
    following[before] = following[edge]


@subroutine
def _find(ends: Ints, first: Ints, following: Ints, x: int, y: int) -> int:
    edge = first[_bucket(x, y, len(first))]
    while edge >= 0 and not (ends[2 * edge] + ends[2 * edge + 1] == x + y and ends[2 * edge] in (x, y)):
        edge = following[edge]
    return edge


@subroutine
def _prepend(first: Ints, following: Ints, owner: int, item: int) -> None:
    following[item] = first[owner]
    first[owner] = item


@subroutine
def _push(heap: _Heap, linkage: _Linkage, value: float, edge: int) -> None:
    if value >= linkage.threshold:
        _sift_up(heap.values, heap.edges, heap.progress[1], value, edge)
        heap.progress[1] += 1


@kernel
def _advance(graph: _Graph, heap: _Heap, linkage: _Linkage) -> None:
    """Do a bounded amount of work."""
    ends, progress, work = graph.ends, heap.progress, 0
    while progress[0] < len(graph.total) and work < _WORK:
        edge = progress[0]
        x, y = ends[2 * edge], ends[2 * edge + 1]
        _prepend(graph.first_half, graph.next_half, x, 2 * edge)
        _prepend(graph.first_half, graph.next_half, y, 2 * edge + 1)
        _prepend(graph.first_edge, graph.next_edge, _bucket(x, y, len(graph.first_edge)), edge)
        _push(heap, linkage, graph.total[edge], edge)
        progress[0], work = edge + 1, work + 1
    while progress[1] > 0 and work < _WORK:
        bound, edge = heap.values[0], heap.edges[0]
        progress[1], work = progress[1] - 1, work + 1
        _drop_top(heap.values, heap.edges, progress[1])
        if graph.scored[edge] == 0:
            continue
        value, x, y = _linkage(graph, linkage, edge), ends[2 * edge], ends[2 * edge + 1]
        if value < bound:
            _push(heap, linkage, value, edge)
        else:
            kept, gone = (y, x) if graph.size[x] < graph.size[y] else (x, y)
            work += _merge(graph, heap, linkage, kept, gone)


@subroutine
def _merge(graph: _Graph, heap: _Heap, linkage: _Linkage, kept: int, gone: int) -> int:
    """Returns the number of edges visited."""
    ends, total, scored, buckets = graph.ends, graph.total, graph.scored, len(graph.first_edge)
    graph.parent[gone] = kept
    graph.size[kept] += graph.size[gone]
    graph.weight[kept] += graph.weight[gone]
    upcoming, visited = graph.first_half[gone], 0
    while upcoming >= 0:
        half, upcoming, visited = upcoming, graph.next_half[upcoming], visited + 1
        edge, other = half >> 1, ends[half ^ 1]
        if scored[edge] == 0:
            continue
        _unchain(graph.first_edge, graph.next_edge, _bucket(gone, other, buckets), edge)
        if other == kept:
            scored[edge] = 0
            continue
        twin = _find(ends, graph.first_edge, graph.next_edge, kept, other)
        if twin < 0:
            ends[half] = kept
            _prepend(graph.first_half, graph.next_half, kept, half)
            _prepend(graph.first_edge, graph.next_edge, _bucket(kept, other, buckets), edge)
            continue
        if not linkage.is_single or total[twin] == NEVER or total[edge] == NEVER:
            total[twin] += total[edge]
        else:
            total[twin] = max(total[twin], total[edge])
        scored[twin], scored[edge] = scored[twin] + scored[edge], 0
        _push(heap, linkage, _linkage(graph, linkage, twin), twin)
    return visited
