"""Choosing the pairs whose labels would teach the most."""

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import by_weight, logit, sigmoid
from erduck.clustering.graph import components
from erduck.inspection.audit import Strata
from erduck.inspection.contenders import contenders
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pairs import Labels, Scored, lower_first, pair_keys
from erduck.pipeline import find_entities
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.pipeline.scores import comparable_records, score_rows
from erduck.profiles import Task
from erduck.runtime import checkpoint, stage
from erduck.tables import Flags

_SHORTLIST = 600
_REACH, _STAKES_POWER = 0.4, 0.5
_MOST_PLANNED = 200  # later picks would rest on too many answers that are not in yet


def review(task: Task, matcher: Matcher, options: Options, count: int, labels: Labels | None = None) -> Scored:
    """Up to `count` open pairs, the most instructive first."""
    taught = TaughtMatcher(task, matcher.untaught, options, record_labels(task, labels)).for_review()
    pairs = contenders(task, taught)
    stage("choosing pairs")
    if labels is not None:
        pairs = pairs.take(~_is_settled(task, pairs, labels))
    if not len(pairs.a):
        return pairs
    pairs = pairs.take(np.argsort(pairs.score, kind="stable"))
    # Doubt peaks at the threshold. It reaches further while the labels leave open how high the scores should be.
    from_threshold = logit(pairs.score) - logit(np.array(options.threshold))
    chances = sigmoid(from_threshold / np.sqrt(1 + _REACH * taught.level_variance()))
    doubt = chances * (1 - chances) + 1e-9
    stakes = _stakes(task, taught, options, labels, pairs) ** _STAKES_POWER
    weights = doubt**2 * stakes
    shortlist = by_weight(weights, _SHORTLIST)
    uncertainty = taught.uncertainty(comparable_records(task, pairs.take(shortlist).pairs)[1])
    planned = shortlist[_most_instructive(uncertainty, doubt[shortlist], min(count, _MOST_PLANNED, len(shortlist)))]
    doubt[planned] = np.inf
    others = np.argsort(-doubt, kind="stable")[len(planned) : count] if count > len(planned) else planned[:0]
    return pairs.take(np.concatenate([planned, others]))


def audit_sample(task: Task, matcher: Matcher, options: Options, count: int, labels: Labels | None = None) -> Scored:
    pairs = Strata(task, matcher, options, labels).sample(count)
    return Scored(*pairs, score_rows(task, matcher, pairs, labels))


def _stakes(task: Task, matcher: Matcher, options: Options, labels: Labels | None, pairs: Scored) -> NDArray:
    """The pairs of rows that each pair stands for: its share of those within its entity, or between its two."""
    if not task.within:
        return np.ones(len(pairs.a))
    entity = find_entities(task, matcher, options, labels).entity_id.astype(np.int32)
    sizes, (x, y) = np.bincount(entity).astype(np.float64), lower_first(entity[pairs.a], entity[pairs.b])
    _, block, counts = np.unique(pair_keys(x, y), return_inverse=True, return_counts=True)
    return np.where(x == y, sizes[x] * (sizes[x] - 1) / 2, sizes[x] * sizes[y]) / counts[block]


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
