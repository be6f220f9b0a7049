"""Grouping one table's rows into entities, by average linkage or by connected components."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import run_starts
from erduck.clustering.agglomeration import ALWAYS, NEVER, agglomerate
from erduck.clustering.graph import STEP, components
from erduck.pairs import Labels, Pairs, Scored, best_of_each, concatenate, lower_first, pair_keys, pairs_of
from erduck.runtime import checkpoint, in_chunks, parallel_map
from erduck.tables import Flags, Floats, Ints

EntityMethod = Literal["average", "components"]

_BATCH = 1 << 14  # edges that are agglomerated together; their heap and hash table fit the cache


class Entities(NamedTuple):
    """Each row's entity, and its best score with another row of that entity (NaN if it is alone)."""

    entity_id: NDArray[np.int64]
    score: Floats


def cluster_entities(
    count: int, scored: Scored, method: EntityMethod, threshold: float, reach: int | None = None
) -> Entities:
    """Entities from pairs in any direction. A repeated pair counts once, with its best score."""
    # Most pairs are weak and lie between components. Dropping them first keeps the sort small.
    first = components(count, *scored.take(scored.score >= threshold).pairs)
    scored = _inside(first, scored, np.bincount(first)[first] > 1)
    edges = best_of_each(Scored(*lower_first(scored.a, scored.b), scored.score).take(scored.a != scored.b))
    first = group(count, edges, method, threshold, reach)
    return Entities(numbered(first), best_inside(first, edges))


def group(
    count: int,
    edges: Scored,
    method: EntityMethod,
    threshold: float,
    reach: int | None = None,
    labels: Labels | None = None,
) -> Ints:
    """For each node, the first node of its cluster. Edges are distinct with a < b, and labels are consistent.

    `reach` is the number of neighbours per node that the search for pairs could return.
    """
    threshold = float(edges.score.dtype.type(threshold))  # so that a score written as the threshold passes it
    if labels is not None:
        edges = _overrule(edges, labels)
    strong = edges.take(edges.score >= threshold)
    # No linkage exceeds its best edge, so every cluster lies within one component of the strong edges.
    first = components(count, strong.a, strong.b)
    unsettled = np.zeros(count, np.bool_)
    if method == "average":
        size = np.bincount(first, minlength=count)
        unsettled = np.bincount(first[strong.a], minlength=count) < size * (size - 1) // 2
    if labels is not None:
        broken = ~labels.is_match & (first[labels.a] == first[labels.b])
        unsettled[first[labels.a[broken]]] = True
    if not unsettled.any():
        return first
    unsettled = unsettled[first]
    weight = _weights(first, strong, reach)

    def merge(batch: Scored) -> Pairs:
        batch = batch.take(np.argsort(pair_keys(batch.a, batch.b)))
        nodes, local = np.unique(np.concatenate([batch.a, batch.b]), return_inverse=True)
        a, b = local.astype(np.int32).reshape(2, -1)
        merges = agglomerate(
            weight[nodes], Scored(a, b, batch.score), threshold, float(reach or np.inf), method == "components"
        )
        return Pairs(nodes[merges.a], nodes[merges.b])

    merges = parallel_map(merge, _batches(_inside(first, edges, unsettled), first))
    return np.where(unsettled, components(count, *map(np.concatenate, zip(*merges, strict=True))), first)


def numbered(first: Ints) -> NDArray[np.int64]:
    """Number clusters from 1, in order of their first nodes."""
    return np.cumsum(first == np.arange(len(first)))[first]


def best_inside(first: Ints, edges: Scored) -> Floats:
    """Each node's best edge within its cluster, or NaN."""
    best = np.full(len(first), -np.inf, edges.score.dtype)
    inside = _inside(first, edges, np.bincount(first)[first] > 1)
    for end in inside.pairs:
        checkpoint()
        np.maximum.at(best, end, inside.score)
    best[best == -np.inf] = np.nan
    return best


def _weights(first: Ints, strong: Scored, reach: int | None) -> NDArray[np.float64]:
    """The product of two nodes' weights is how much the absence of their pair counts against them.

    A node with `reach` matches had no room for more. Among n such nodes of one entity, a search returns each pair with
    a chance of reach / n.
    """
    weight = np.ones(len(first))
    if reach is not None:
        full = np.flatnonzero(np.bincount(np.concatenate(strong.pairs)) >= reach)
        weight[full] = np.sqrt(np.minimum(1, reach / np.bincount(first[full])[first[full]]))
    return weight


def _overrule(edges: Scored, labels: Labels) -> Scored:
    rules = Scored(*lower_first(labels.a, labels.b), np.where(labels.is_match, ALWAYS, NEVER).astype(np.float32))
    rules = best_of_each(rules.take(rules.a != rules.b))
    ruled = np.isin(edges.a, rules.a, kind="table")
    ruled[ruled] = np.isin(pair_keys(edges.a[ruled], edges.b[ruled]), pair_keys(rules.a, rules.b))
    return concatenate(rules, edges.take(~ruled))


def _inside(first: Ints, edges: Scored, wanted: Flags) -> Scored:
    """The edges that stay within the cluster of a wanted node."""

    def select(start: int, stop: int) -> Scored:
        part = Scored(edges.a[start:stop], edges.b[start:stop], edges.score[start:stop])
        part = part.take(np.flatnonzero(wanted[part.a]))
        return part.take(np.flatnonzero(first[part.a] == first[part.b]))

    return concatenate(*in_chunks(select, len(edges.a), STEP))


def _batches(edges: Scored, first: Ints) -> list[Scored]:
    """Cut edges into batches of whole components."""
    keys = np.sort(pair_keys(first[edges.a], np.arange(len(edges.a))))  # quicker than an argsort
    starts = run_starts(pairs_of(keys).a)
    cuts = [*starts[run_starts(starts // _BATCH)], len(keys)]
    return parallel_map(lambda cut: edges.take(keys[cut[0] : cut[1]].astype(np.int32)), pairwise(cuts))
