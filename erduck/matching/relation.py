"""Infers from scored pairs whether a table holds several rows for one thing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erduck.options import Relation
from erduck.pairs import Scored
from erduck.profiles import Task
from erduck.tables import Floats, Ints


class Sign(NamedTuple):
    """A second match's least score, and the share and the number of the matched records that must have one."""

    score: float
    share: float
    records: int = 1


_USUAL_SIGNS = (Sign(0.6, 0.03), Sign(0.5, 0.03, 5))
_MORE_DOUBT, _LEAST_DOUBT = 5, 0.02


def infer_relation(task: Task, candidates: Scored, signs: Sequence[Sign] = _USUAL_SIGNS) -> Relation:
    """One-to-one, unless enough rows of a side are sure matches of the same row of the other."""
    likely = candidates.take(candidates.score >= 0.5)
    many_a = _repeats(likely.b, likely.a, likely.score, task.a_records, signs)
    many_b = _repeats(likely.a, likely.b, likely.score, task.b_records, signs)
    if many_a:
        return "many_to_many" if many_b else "many_to_one"
    return "one_to_many" if many_b else "one_to_one"


def _repeats(ones: Ints, manys: Ints, scores: Floats, many_records: Ints, signs: Sequence[Sign]) -> bool:
    """Whether many of the `ones` have a further match that prefers no other partner. Equal rows count."""
    copies = np.bincount(many_records + 1)[1:]
    best = np.zeros(len(copies), scores.dtype)
    np.maximum.at(best, manys, scores)
    first = np.zeros(ones.max(initial=0) + 1, scores.dtype)
    np.maximum.at(first, ones, scores)
    # A second match that is far less sure than the first is more often a look-alike.
    is_claimed = (scores == best[manys]) & (1 - scores <= _MORE_DOUBT * (1 + _LEAST_DOUBT - first[ones]))
    for sign in signs:
        own = is_claimed & (scores >= sign.score)
        matches = np.bincount(ones[own], copies[manys[own]])
        if np.count_nonzero(matches > 1) > max(sign.share * np.count_nonzero(matches), sign.records - 1):
            return True
    return False
