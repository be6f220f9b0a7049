"""Clusters that grow one join at a time, and refuse a join that would break a constraint."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, subroutine
from erduck.pairs import Pairs
from erduck.runtime import checkpoint
from erduck.tables import Flags, Ints

_STEP = 1 << 12  # joins between two checks for cancellation


class Constraint(NamedTuple):
    """What every two nodes of a cluster must satisfy, if both have a point."""

    points: NDArray[np.float64]  # node by coordinate; NaN for none
    limit: float  # the greatest distance between them; negative if they must differ instead

    def take(self, nodes: NDArray) -> "Constraint":
        return Constraint(self.points[nodes], self.limit)

    def broken_by(self, pairs: Pairs) -> Flags:
        squares = np.square(self.points[pairs.a] - self.points[pairs.b]).sum(axis=1)
        return squares == 0 if self.limit < 0 else squares > self.limit**2


class _State(NamedTuple):
    points: NDArray[np.float64]  # constraint by node by coordinate
    limits: NDArray[np.float64]
    low: NDArray[np.float64]  # the corners of the box around each cluster's points, at its leader
    high: NDArray[np.float64]
    leader: Ints
    following: Ints  # a ring through each cluster's nodes
    size: Ints


class Clusters:
    def __init__(self, count: int, constraints: list[Constraint]) -> None:
        points = np.zeros((len(constraints), count, max((c.points.shape[1] for c in constraints), default=1)))
        for own, constraint in zip(points, constraints, strict=True):
            own[:, : constraint.points.shape[1]] = constraint.points
        limits, nodes = (
            np.array([constraint.limit for constraint in constraints], np.float64),
            np.arange(count, dtype=np.int32),
        )
        self._state = _State(
            points, limits, points.copy(), points.copy(), nodes, nodes.copy(), np.ones(count, np.int32)
        )

    @property
    def leader(self) -> Ints:
        """For each node, one node of its cluster."""
        return self._state.leader

    def join(self, pairs: Pairs) -> Ints:
        """Join each pair's clusters in turn. Returns for each the constraint that refused it, or -1."""
        a, b, refused = pairs.a.astype(np.int32), pairs.b.astype(np.int32), np.empty(len(pairs.a), np.int32)
        for start in range(0, len(a), _STEP):
            checkpoint()
            _join_pairs(self._state, a[start : start + _STEP], b[start : start + _STEP], refused[start : start + _STEP])
        return refused

    def join_equal(self, codes: Ints) -> None:
        """Join each node to the first cluster with its code that will have it. A code of -1 is none."""
        nodes = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :].astype(np.int32)
        founders, held = np.empty(len(nodes), np.int32), 0
        for start in range(0, len(nodes), _STEP):
            checkpoint()
            held = _join_equal(
                self._state, codes.astype(np.int32, copy=False), nodes[start : start + _STEP], founders, held
            )


@subroutine
def _breaks(state: _State, rule: int, x: int, y: int) -> bool:
    """For two leaders. The boxes settle most cases, and else every two nodes are looked at."""
    low, high, limit = state.low, state.high, state.limits[rule]
    if np.isnan(low[rule, x, 0]) or np.isnan(low[rule, y, 0]):
        return False
    diagonal = 0.0
    for axis in range(low.shape[2]):
        width = max(high[rule, x, axis], high[rule, y, axis]) - min(low[rule, x, axis], low[rule, y, axis])
        if 0 <= limit < width:
            return True
        diagonal += width * width
    if limit >= 0 and diagonal <= limit * limit:
        return False
    for _ in range(state.size[x]):
        x = state.following[x]
        for _ in range(0 if np.isnan(state.points[rule, x, 0]) else state.size[state.leader[y]]):
            y, square = state.following[y], 0.0
            for axis in range(low.shape[2]):
                square += (state.points[rule, x, axis] - state.points[rule, y, axis]) ** 2
            if square == 0 if limit < 0 else square > limit * limit:
                return True
    return False


@subroutine
def _join(state: _State, x: int, y: int) -> int:
    x, y = state.leader[x], state.leader[y]
    if x == y:
        return -1
    if state.size[x] > state.size[y]:
        x, y = y, x
    for rule in range(len(state.limits)):
        if _breaks(state, rule, x, y):
            return rule
    for rule in range(len(state.limits)):
        for axis in range(state.low.shape[2] * (not np.isnan(state.low[rule, x, 0]))):
            state.low[rule, y, axis] = np.fmin(state.low[rule, y, axis], state.low[rule, x, axis])
            state.high[rule, y, axis] = np.fmax(state.high[rule, y, axis], state.high[rule, x, axis])
    for _ in range(state.size[x]):
        x = state.following[x]
        state.leader[x] = y
    state.size[y] += state.size[x]
    state.following[x], state.following[y] = state.following[y], state.following[x]
    return -1


@kernel
def _join_pairs(state: _State, a: Ints, b: Ints, refused: Ints) -> None:
    for pair in range(len(a)):
        refused[pair] = _join(state, a[pair], b[pair])


@kernel
def _join_equal(state: _State, codes: Ints, nodes: Ints, founders: Ints, held: int) -> int:
    for node in nodes:
        if held and codes[founders[0]] != codes[node]:
            held = 0
        tried = 0
        while tried < held and _join(state, founders[tried], node) >= 0:
            tried += 1
        if tried == held:
            founders[held], held = node, held + 1
    return held
