"""The pairs on which a result turns, as pairs of input rows."""

import numpy as np

from erduck.clustering.graph import best_edges
from erduck.matching.protocol import Matcher
from erduck.pairs import Scored, concatenate, in_order
from erduck.pipeline.copies import Members
from erduck.pipeline.entities import copy_scores
from erduck.profiles import Task


def contenders(task: Task, matcher: Matcher) -> Scored:
    """Within one table all candidates, and between two each record's best. Identical rows stand in by their first."""
    edges = matcher.candidates()
    a_rows = Members.of(task.a_records, task.a_count)
    if not task.within:
        edges = edges.take(best_edges(edges.a, edges.b, edges.score) | best_edges(edges.b, edges.a, edges.score))
        b_rows = Members.of(task.b_records, task.b_count)
        return in_order(Scored(a_rows.nth(edges.a), b_rows.nth(edges.b), edges.score))
    repeated = np.flatnonzero(a_rows.size > 1).astype(np.int32)
    copies = Scored(a_rows.nth(repeated), a_rows.nth(repeated, 1), copy_scores(task, matcher)[repeated])
    return in_order(concatenate(Scored(a_rows.nth(edges.a), a_rows.nth(edges.b), edges.score), copies))
