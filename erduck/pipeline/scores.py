"""Scoring pairs of input rows with a matcher, which knows only distinct records."""

import numpy as np

from erduck.matching.protocol import Matcher
from erduck.pairs import Labels, Pairs, lower_first, pair_keys, pairs_of
from erduck.pipeline.labels import labelled_as
from erduck.pipeline.rules import ruled_as
from erduck.profiles import Task
from erduck.tables import Flags, Floats


def comparable_records(task: Task, pairs: Pairs) -> tuple[Flags, Pairs]:
    """Which pairs of rows have evidence and agree in `exact`, and the records of those pairs."""
    a, b = task.a_records[pairs.a], task.b_records[pairs.b]
    comparable = (a >= 0) & (b >= 0)
    comparable[comparable] = task.a_groups[a[comparable]] == task.b_groups[b[comparable]]
    a, b = a[comparable], b[comparable]
    return comparable, lower_first(a, b) if task.within else Pairs(a, b)


def score_rows(task: Task, matcher: Matcher, pairs: Pairs, labels: Labels | None = None) -> Floats:
    """A pair that a label or a rule settles scores 1 or 0, and a pair that cannot be compared scores 0."""
    scores = np.zeros(len(pairs.a), np.float32)
    comparable, records = comparable_records(task, pairs)
    if comparable.any():
        keys, position = np.unique(pair_keys(*records), return_inverse=True)
        scores[comparable] = matcher.score(pairs_of(keys))[position]
    for is_match in (True, False):
        scores[ruled_as(is_match, task, pairs)] = is_match
    if labels is not None:
        for is_match in (True, False):
            scores[labelled_as(is_match, pairs, labels, task.within)] = is_match
    return scores
