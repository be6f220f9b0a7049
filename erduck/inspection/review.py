"""Choosing the pairs whose labels would teach the most."""

import numpy as np

from erduck.clustering.graph import components, lower_first, pair_keys
from erduck.inspection.contenders import contenders
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.profiles import Task
from erduck.runtime import stage
from erduck.tables import Flags, Labels, Scored


def review(task: Task, matcher: Matcher, options: Options, count: int, labels: Labels | None = None) -> Scored:
    """Up to `count` open pairs, the least sure first."""
    pairs = contenders(task, matcher)
    stage("choosing pairs")
    if labels is not None:
        pairs = pairs.take(~_is_settled(task, pairs, labels))
    if len(pairs.a) > count:
        pairs = _spread_over_doubt(pairs, count)
    return pairs.take(np.argsort(abs(pairs.score - options.threshold), kind="stable"))


def _spread_over_doubt(pairs: Scored, count: int) -> Scored:
    pairs = pairs.take(np.argsort(pairs.score, kind="stable"))
    score = pairs.score.astype(np.float64)
    doubt = np.cumsum(score * (1 - score) + 1e-12)
    steps = np.arange(count)
    chosen = np.searchsorted(doubt, (steps + 0.5) / count * doubt[-1])
    # A pair that is drawn twice gives way to the next one.
    return pairs.take(np.minimum(np.maximum.accumulate(chosen - steps), len(score) - count) + steps)


def _is_settled(task: Task, pairs: Scored, labels: Labels) -> Flags:
    """Whether the labels answer a pair, directly or through a chain of matches."""
    b_start = 0 if task.within else len(task.a_records)
    a, b, is_match = labels.a, labels.b + b_start, labels.is_match
    first = components(b_start + len(task.b_records), a[is_match], b[is_match])
    asked = lower_first(first[pairs.a], first[pairs.b + b_start])
    return (asked.a == asked.b) | np.isin(pair_keys(*asked), pair_keys(*lower_first(first[a], first[b])))
