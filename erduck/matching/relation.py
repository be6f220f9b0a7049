"""Infers from scored pairs whether a table holds several rows for one thing."""

import numpy as np

from erduck.options import Relation
from erduck.profiles import Task
from erduck.tables import Ints, Scored

_LEAST_SHARE = 0.03  # of the matched records that have a second match


def infer_relation(task: Task, candidates: Scored) -> Relation:
    """One-to-one, unless enough rows of a side are sure matches of the same row of the other."""
    likely = candidates.take(candidates.score >= 0.5)
    many_a = _repeats(likely.b, likely.a, likely.score, task.a_records)
    many_b = _repeats(likely.a, likely.b, likely.score, task.b_records)
    if many_a:
        return "many_to_many" if many_b else "many_to_one"
    return "one_to_many" if many_b else "one_to_one"


def _repeats(ones: Ints, manys: Ints, scores: np.ndarray, many_records: Ints) -> bool:
    """Whether many of the `ones` have a further match that prefers no other partner. Equal rows count."""
    copies = np.bincount(many_records + 1)[1:]
    best = np.zeros(len(copies), scores.dtype)
    np.maximum.at(best, manys, scores)
    own = (scores == best[manys]) & (scores >= 0.6)
    matches = np.bincount(ones[own], copies[manys[own]])
    return bool(np.count_nonzero(matches > 1) > _LEAST_SHARE * np.count_nonzero(matches))
