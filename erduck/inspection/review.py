"""Choosing the pairs whose labels would teach the most."""

import numpy as np
from numpy.typing import NDArray

from erduck.clustering.graph import components, lower_first, pair_keys
from erduck.inspection.contenders import contenders
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pipeline.learning import TaughtMatcher, by_weight
from erduck.pipeline.scores import comparable_records
from erduck.profiles import Task
from erduck.runtime import checkpoint, stage
from erduck.tables import Flags, Labels, Scored

_SHORTLIST = 600
_MOST_PLANNED = 200  # later picks would rest on too many answers that are not in yet


def review(task: Task, matcher: Matcher, options: Options, count: int, labels: Labels | None = None) -> Scored:
    """Up to `count` open pairs, the most instructive first."""
    taught = matcher.credulous() if isinstance(matcher, TaughtMatcher) else TaughtMatcher(task, matcher, options, None)
    pairs = contenders(task, taught)
    stage("choosing pairs")
    if labels is not None:
        pairs = pairs.take(~_is_settled(task, pairs, labels))
    if not len(pairs.a):
        return pairs
    pairs = pairs.take(np.argsort(pairs.score, kind="stable"))
    # Doubt peaks at the threshold, where an answer can change the result.
    above, below = pairs.score * (1 - options.threshold) + 1e-9, (1 - pairs.score) * options.threshold + 1e-9
    doubt = (above * below / (above + below) ** 2).astype(np.float64)
    weights = doubt**2
    if task.within:  # a pair of records stands for all the pairs of their copies
        copies = np.bincount(task.a_records + 1)[task.a_records + 1]
        weights *= np.sqrt(copies[pairs.a] * copies[pairs.b])
    shortlist = by_weight(weights, _SHORTLIST)
    uncertainty = taught.uncertainty(comparable_records(task, pairs.take(shortlist).pairs)[1])
    planned = shortlist[_most_instructive(uncertainty, doubt[shortlist], min(count, _MOST_PLANNED, len(shortlist)))]
    doubt[planned] = np.inf
    others = np.argsort(-doubt, kind="stable")[len(planned) : count] if count > len(planned) else planned[:0]
    return pairs.take(np.concatenate([planned, others]))


def _most_instructive(uncertainty: NDArray, doubt: NDArray, count: int) -> list[int]:
    """Pick, in turn, the pair whose answer would remove the most variance from the doubtful pairs' log-odds."""
    covariance = uncertainty @ uncertainty.T
    picks: list[int] = []
    for _ in range(count):
        checkpoint()
        noise = np.diag(covariance) + 1 / doubt
        gain = (doubt @ covariance**2 / noise).astype(np.float32)  # so that rounding cannot decide between equals
        gain[picks] = -1
        picks.append(pick := int(gain.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick]) / noise[pick]
    return picks


def _is_settled(task: Task, pairs: Scored, labels: Labels) -> Flags:
    """Whether the labels answer a pair, directly or through a chain of matches."""
    b_start = 0 if task.within else len(task.a_records)
    a, b, is_match = labels.a, labels.b + b_start, labels.is_match
    first = components(b_start + len(task.b_records), a[is_match], b[is_match])
    asked = lower_first(first[pairs.a], first[pairs.b + b_start])
    return (asked.a == asked.b) | np.isin(pair_keys(*asked), pair_keys(*lower_first(first[a], first[b])))
