"""Infers from scored pairs whether a table holds several rows for one thing."""

import numpy as np

from erduck.options import Relation
from erduck.profiles import Task
from erduck.tables import Ints, Scored

# A second match's score, and the share and the number of the matched records that need one.
_SIGNS = ((0.6, 0.03, 1), (0.5, 0.018, 5))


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
    for least_score, least_share, least_count in _SIGNS:
        own = (scores == best[manys]) & (scores >= least_score)
        matches = np.bincount(ones[own], copies[manys[own]])
        if np.count_nonzero(matches > 1) > max(least_share * np.count_nonzero(matches), least_count - 1):
            return True
    return False
