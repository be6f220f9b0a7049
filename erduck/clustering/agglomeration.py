"""Greedy agglomeration on a sparse graph: always merge the two clusters with the best linkage.

An edge holds the total and the number of the scores between two clusters. A merge moves the smaller cluster's edges to
the larger, and finds parallel edges through a hash table. Growth alone never raises a linkage, so the heap may hold
stale upper bounds, which are corrected when they reach the top.
"""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, subroutine
from erduck.runtime import checkpoint
from erduck.tables import Ints, Pairs, Scored

ALWAYS, NEVER = np.inf, -np.inf  # the scores of pairs that must, and must not, share a cluster
_WORK = 1 << 18  # edge visits between two checks for cancellation

Doubles = NDArray[np.float64]


def agglomerate(weight: Doubles, edges: Scored, threshold: float, reach: float, single: bool) -> Pairs:
    """The merges of average linkage, or of single linkage, on distinct edges. Ties go to the earlier edge."""
    count, edge_count = len(weight), len(edges.a)
    # Edge e has the halves 2e and 2e + 1, each in the list of the node at that end.
    ends = np.stack([edges.a, edges.b], axis=1).astype(np.int32).ravel()
    lists = np.full(count, -1, np.int32), np.empty(2 * edge_count, np.int32)
    table = np.full(1 << edge_count.bit_length(), -1, np.int32), np.empty(edge_count, np.int32)
    # A linkage is pushed once at the start, and once more whenever another edge is folded into it.
    heap = np.empty(2 * edge_count), np.empty(2 * edge_count, np.int32)
    total, scored = edges.score.astype(np.float64), np.ones(edge_count, np.int32)
    size, weight, parent = np.ones(count, np.int32), weight.copy(), np.arange(count, dtype=np.int32)
    progress = np.zeros(2, np.int64)  # edges entered, and entries in the heap
    while progress[0] < edge_count or progress[1]:
        checkpoint()
        _advance(ends, *lists, *table, *heap, total, scored, size, weight, parent, progress, threshold, reach, single)
    return Pairs(np.arange(count, dtype=np.int32), parent)


@subroutine
def _linkage(
    total: float, scored: int, size: Ints, weight: Doubles, x: int, y: int, reach: float, single: bool
) -> float:
    if single:
        return total
    # Unscored pairs count as 0, but only as many as a search of this reach would return from one entity.
    pairs, returned = weight[x] * weight[y], reach * size[x] * size[y] / (size[x] + size[y] - 1)
    if returned < pairs:
        pairs = returned
    return total / (pairs if pairs > scored else scored)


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


@kernel
def _advance(
    ends: Ints,
    first_half: Ints,
    next_half: Ints,
    first_edge: Ints,
    next_edge: Ints,
    heap_values: Doubles,
    heap_edges: Ints,
    total: Doubles,
    scored: Ints,
    size: Ints,
    weight: Doubles,
    parent: Ints,
    progress: NDArray[np.int64],
    threshold: float,
    reach: float,
    single: bool,
) -> None:
    """Do a bounded amount of work. An edge with no scores left is dead."""
    entered, waiting, work, buckets = progress[0], progress[1], 0, len(first_edge)
    while entered < len(total) and work < _WORK:
        x, y = ends[2 * entered], ends[2 * entered + 1]
        _prepend(first_half, next_half, x, 2 * entered)
        _prepend(first_half, next_half, y, 2 * entered + 1)
        _prepend(first_edge, next_edge, _bucket(x, y, buckets), entered)
        if total[entered] >= threshold:
            _sift_up(heap_values, heap_edges, waiting, total[entered], entered)
            waiting += 1
        entered += 1
        work += 1

    while waiting > 0 and work < _WORK:
        bound, edge = heap_values[0], heap_edges[0]
        waiting -= 1
        work += 1
        _drop_top(heap_values, heap_edges, waiting)
        if scored[edge] == 0:
            continue
        kept, gone = ends[2 * edge], ends[2 * edge + 1]
        value = _linkage(total[edge], scored[edge], size, weight, kept, gone, reach, single)
        if value < bound:
            if value >= threshold:
                _sift_up(heap_values, heap_edges, waiting, value, edge)
                waiting += 1
            continue

        if size[kept] < size[gone]:
            kept, gone = gone, kept
        parent[gone] = kept
        size[kept] += size[gone]
        weight[kept] += weight[gone]
        upcoming = first_half[gone]
        while upcoming >= 0:
            half, upcoming = upcoming, next_half[upcoming]
            edge, other = half >> 1, ends[half ^ 1]
            work += 1
            if scored[edge] == 0:
                continue
            _unchain(first_edge, next_edge, _bucket(gone, other, buckets), edge)
            if other == kept:
                scored[edge] = 0
                continue
            twin = _find(ends, first_edge, next_edge, kept, other)
            if twin < 0:
                ends[half] = kept
                _prepend(first_half, next_half, kept, half)
                _prepend(first_edge, next_edge, _bucket(kept, other, buckets), edge)
                continue
            if not single or total[twin] == NEVER or total[edge] == NEVER:
                total[twin] += total[edge]
            elif total[edge] > total[twin]:
                total[twin] = total[edge]
            scored[twin] += scored[edge]
            scored[edge] = 0
            value = _linkage(total[twin], scored[twin], size, weight, kept, other, reach, single)
            if value >= threshold:
                _sift_up(heap_values, heap_edges, waiting, value, twin)
                waiting += 1
    progress[0], progress[1] = entered, waiting
