"""The user's labels: reading them, checking that they agree, and passing them to the matcher."""

from collections import defaultdict, deque
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import to_flags, to_numpy
from erduck.clustering.graph import components, span
from erduck.errors import ErduckError
from erduck.pairs import Labels, Pairs, lower_first, pair_keys, pairs_of
from erduck.profiles import Task
from erduck.runtime import notify
from erduck.tables import Flags, Ints

_SHOWN_STEPS = 20


def read_labels(table: pa.Table, within: bool) -> Labels:
    """Check labels given as rows `a` and `b` (NULL if gone), `is_match`, and the ids `a_id` and `b_id` as text."""
    answered = table.filter(pc.is_valid(table["is_match"]))
    if len(answered) < len(table):
        notify(f"skipped {len(table) - len(answered):,} of {len(table):,} labels, whose is_match is NULL")
    usable = answered.filter(pc.and_(pc.is_valid(answered["a"]), pc.is_valid(answered["b"])))
    if len(usable) < len(answered):
        notify(f"skipped {len(answered) - len(usable):,} of {len(table):,} labels, whose rows are not in the input")
    # In one order whatever the query plan, so that the matcher and the messages do not vary.
    usable = usable.sort_by([(column, "ascending") for column in ("a", "b", "is_match")])
    a, b = (to_numpy(usable[side].combine_chunks(), np.int32) for side in "ab")
    labels = Labels(a, b, to_flags(usable["is_match"].combine_chunks()))

    graph = labels if within else Labels(a, b + span(a), labels.is_match)
    broken = np.flatnonzero(contradicted(graph)[0])
    if len(broken):
        raise ErduckError(_describe_contradiction(graph, broken[0], usable, within))
    return labels


def contradicted(labels: Labels) -> tuple[Flags, Ints]:
    """The non-matches whose two nodes a chain of matches joins, and the first node of each node's chain."""
    a, b, is_match = labels
    first = components(max(span(a), span(b)), a[is_match], b[is_match])
    return ~is_match & (first[a] == first[b]), first


def labelled_as(is_match: bool, pairs: Pairs, labels: Labels, within: bool) -> Flags:
    wanted = labels.is_match == is_match
    known = Pairs(labels.a[wanted], labels.b[wanted])
    if within:
        pairs, known = lower_first(*pairs), lower_first(*known)
    return np.isin(pair_keys(*pairs), pair_keys(*known))


def record_labels(task: Task, labels: Labels | None) -> Labels | None:
    """What a matcher can learn from: each comparable pair of records once, unless its copies' labels differ."""
    if labels is None:
        return None
    a, b = task.a_records[labels.a], task.b_records[labels.b]
    usable = (a >= 0) & (b >= 0)
    if task.within:
        a, b = lower_first(a, b)
        usable &= labels.a != labels.b
    usable[usable] = task.a_groups[a[usable]] == task.b_groups[b[usable]]
    keys = pair_keys(a, b)
    matches, others = keys[usable & labels.is_match], keys[usable & ~labels.is_match]
    agreed = np.setxor1d(matches, others)
    return Labels(*pairs_of(agreed), np.isin(agreed, matches)) if len(agreed) else None


def _describe_contradiction(graph: Labels, broken: int, ids: pa.Table, within: bool) -> str:
    nodes = np.concatenate([graph.a, graph.b])

    def name(node: int) -> str:
        side, row = divmod(int(np.argmax(nodes == node)), len(ids))
        column = ("a_id", "b_id")[side]
        return f"{'' if within else column + ' '}'{ids[column][row].as_py()}'"

    chain = _shortest_chain(graph, int(graph.a[broken]), int(graph.b[broken]))
    if len(chain) == 1:
        return f"The labels say that {name(chain[0])} does not match itself. Remove that label."
    steps = [f"{name(x)} matches {name(y)}" for x, y in pairwise(chain[: _SHOWN_STEPS + 1])]
    if len(chain) - 1 > _SHOWN_STEPS:
        steps.append(f"{len(chain) - 1 - _SHOWN_STEPS:,} more matches lead on to {name(chain[-1])}")
    return (
        f"The labels contradict each other: {', '.join(steps)}, but {name(chain[0])} is labelled as not matching "
        f"{name(chain[-1])}. Remove or correct one of these labels."
    )


def _shortest_chain(graph: Labels, start: int, goal: int) -> list[int]:
    first = contradicted(graph)[1]
    near = graph.is_match & (first[graph.a] == first[start])
    neighbours = defaultdict(list)
    for x, y in zip(graph.a[near].tolist(), graph.b[near].tolist(), strict=True):
        neighbours[x].append(y)
        neighbours[y].append(x)
    towards_goal, queue = {goal: goal}, deque([goal])
    while start not in towards_goal:
        node = queue.popleft()
        for neighbour in neighbours[node]:
            if neighbour not in towards_goal:
                towards_goal[neighbour] = node
                queue.append(neighbour)
    chain = [start]
    while chain[-1] != goal:
        chain.append(towards_goal[chain[-1]])
    return chain
