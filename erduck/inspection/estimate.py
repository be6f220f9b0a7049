"""A result's precision and recall, each with an interval: from its scores alone, or from an audit."""

from typing import NamedTuple

from erduck.inspection.audit import Strata
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pairs import Labels
from erduck.pipeline.doubt import doubt_of
from erduck.profiles import Task


class Estimate(NamedTuple):
    """Counts are of pairs. A share of nothing is None."""

    matches: int
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    precision_low: float | None = None
    precision_high: float | None = None
    recall_low: float | None = None
    recall_high: float | None = None


def estimate(
    task: Task, matcher: Matcher, options: Options, labels: Labels | None = None, audit: Labels | None = None
) -> Estimate:
    strata = Strata(task, matcher, options, labels)
    if not strata.matches:
        return Estimate(0)
    precision, recall = doubt_of(task, matcher, options.threshold)[:2] if audit is None else strata.ranges(audit)
    f1 = 2 * precision.likeliest * recall.likeliest / (precision.likeliest + recall.likeliest or 1)
    bounds = precision.low, precision.high, recall.low, recall.high
    return Estimate(strata.matches, precision.likeliest, recall.likeliest, f1, *bounds)
