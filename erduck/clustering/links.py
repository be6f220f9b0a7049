"""Choosing links between two tables: the paper's Unique Mapping Clustering and Exact Clustering."""

from typing import Literal, NamedTuple

import numpy as np

from erduck.clustering.graph import STEP, mutually_best, span
from erduck.compiled import kernel
from erduck.pairs import Scored, best_of_each, in_order
from erduck.runtime import checkpoint
from erduck.tables import Ints

LinkMethod = Literal["umc", "ec"]


class Allotment(NamedTuple):
    """Each edge links `amount` copies of its two nodes, after the copies that better edges took."""

    edges: Scored
    amount: Ints
    a_taken: Ints
    b_taken: Ints


def cluster_links(scored: Scored, method: LinkMethod, threshold: float) -> Scored:
    """One-to-one links among the pairs that score at least `threshold`, in order."""
    edges = best_of_each(scored.take(scored.score >= threshold))
    a_copies, b_copies = np.ones(span(edges.a), np.int32), np.ones(span(edges.b), np.int32)
    return in_order(pair_off(edges, method, a_copies, b_copies).edges)


def pair_off(edges: Scored, method: LinkMethod, a_copies: Ints, b_copies: Ints) -> Allotment:
    """UMC or EC on distinct edges between nodes that each stand for a number of identical rows."""
    if method == "ec":
        edges = edges.take(mutually_best(edges))
    edges = _best_first(edges)
    a_used, b_used = np.zeros_like(a_copies), np.zeros_like(b_copies)
    allotted = np.zeros((len(edges.a), 3), np.int32)
    for start in range(0, len(edges.a), STEP):
        checkpoint()
        part = slice(start, start + STEP)
        _allot(edges.a[part], edges.b[part], a_copies, b_copies, a_used, b_used, allotted[part])
    accepted = allotted[:, 0] > 0
    return Allotment(edges.take(accepted), *allotted[accepted].T)


def _best_first(edges: Scored) -> Scored:
    """Order by (-score, a, b). Most edges share no node with another, so their place is free and they skip the sort."""
    has_rival = (np.bincount(edges.a)[edges.a] > 1) | (np.bincount(edges.b)[edges.b] > 1)
    checkpoint()
    contested = np.flatnonzero(has_rival)
    rivals = edges.take(contested)
    order = np.lexsort((rivals.b, rivals.a, -rivals.score))
    return edges.take(np.concatenate([np.flatnonzero(~has_rival), contested[order]]))


@kernel
def _allot(a: Ints, b: Ints, a_copies: Ints, b_copies: Ints, a_used: Ints, b_used: Ints, allotted: Ints) -> None:
    for edge in range(len(a)):
        x, y = a[edge], b[edge]
        a_left, b_left = a_copies[x] - a_used[x], b_copies[y] - b_used[y]
        amount = a_left if a_left < b_left else b_left
        allotted[edge, 0] = amount
        allotted[edge, 1] = a_used[x]
        allotted[edge, 2] = b_used[y]
        a_used[x] += amount
        b_used[y] += amount
