"""Precision and recall without the truth, by taking each score as a probability."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pipeline import find_entities, find_links
from erduck.profiles import Task
from erduck.tables import Labels

_LEAST_SCORE = 0.02  # below this, the many hopeless candidates would add up to matches that do not exist
_LEVELS = 10


class Estimate(NamedTuple):
    """Counts are of pairs. A share of nothing is None."""

    matches: int
    precision: float | None
    recall: float | None
    f1: float | None


def estimate(task: Task, matcher: Matcher, options: Options, labels: Labels | None = None) -> Estimate:
    found, true, missed = (_in_entities if task.within else _in_links)(task, matcher, options, labels)
    shares = [(true, found), (true, true + missed), (2 * true, found + true + missed)]
    return Estimate(found, *(part / whole if whole else None for part, whole in shares))


def _in_links(task: Task, matcher: Matcher, options: Options, labels: Labels | None) -> tuple[int, float, float]:
    """The links found, how many of them should be true, and how many true links should lie below the threshold."""
    lenient = replace(options, threshold=min(options.threshold, _LEAST_SCORE))
    scores = find_links(task, matcher, lenient, labels).score
    found = scores >= options.threshold
    return int(found.sum()), float(scores[found].sum(dtype=np.float64)), float(scores[~found].sum(dtype=np.float64))


def _in_entities(task: Task, matcher: Matcher, options: Options, labels: Labels | None) -> tuple[int, float, float]:
    """The same for pairs within entities. A pair's chance is the highest threshold at which it stays together."""

    def pairs_at(threshold: float) -> int:
        sizes = np.bincount(find_entities(task, matcher, replace(options, threshold=threshold), labels).entity_id)
        return int((sizes * (sizes - 1) // 2).sum())

    def area(low: float, high: float) -> float:
        steps = (np.arange(_LEVELS) + 0.5) / _LEVELS
        return (high - low) * float(np.mean([pairs_at(float(low + (high - low) * step)) for step in steps]))

    threshold, found = options.threshold, pairs_at(options.threshold)
    true = min(found, threshold * found + area(threshold, 1))
    return found, true, max(0, area(0, threshold) - threshold * found)
