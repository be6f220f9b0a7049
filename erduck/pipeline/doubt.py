"""How far to trust a result, with no labels: ranges for its precision and recall, learned on left-out tasks."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import logit, sigmoid
from erduck.clustering.graph import components
from erduck.matching.protocol import Matcher
from erduck.pairs import Scored
from erduck.profiles import Task
from erduck.runtime import notify

WEIGHTS = Path(__file__).with_name("doubt.npz")  # by `python -m training.doubt`
QUANTILES = (0.05, 0.5, 0.95)
WARNED_QUANTILE, WARNED_F1 = 0.1, 0.6

_STEPS = (-5.0, -3.0, -1.0, 0.0, 1.0, 3.0)  # logits from the threshold, at which the result is looked at again
_MOST_RECORDS = 50_000
_CLEAR_LEAD, _MANY_CLEAR = 3.0, 0.2
_FEW_RECORDS = 50  # the user sees the whole of a smaller result at a glance


class Range(NamedTuple):
    low: float
    likeliest: float
    high: float


class Doubt(NamedTuple):
    precision: Range
    recall: Range
    least_f1: float  # nine results in ten are better


def doubt_of(task: Task, matcher: Matcher, threshold: float) -> Doubt:
    return predicted(_weights(), signs_of(task, matcher.candidates(), threshold))


def predicted(weights: dict[str, NDArray], signs: NDArray) -> Doubt:
    hidden = np.tanh(weights["hidden"] @ np.append(signs, 1))
    shares = sigmoid(weights["output"] @ np.append(hidden, 1)).round(6)
    return Doubt(Range(*sorted(shares[:3].tolist())), Range(*sorted(shares[3:6].tolist())), float(shares[6]))


def signs_of(task: Task, candidates: Scored, threshold: float) -> NDArray:
    """What foretells failure: scores near the threshold, and a result that another threshold would change much."""
    count, centre = len(task.cells), float(logit(np.array(threshold)).clip(-8, 8))
    edges = _some_components(count, Scored(candidates.a, candidates.b + np.int32(task.b_start), candidates.score))
    logits, copies = logit(edges.score) - centre, task.copies
    best = np.full(count, -np.inf)
    for end in edges.pairs:
        np.maximum.at(best, end, logits)
    is_mutual = (logits >= best[edges.a]) & (logits >= best[edges.b])
    sizes = []
    for step in _STEPS:
        kept = edges.take(logits >= step)
        rows = np.bincount(components(count, kept.a, kept.b), copies, 1)
        pairs = (rows * (rows - 1) / 2).sum() * task.within
        sizes.append(
            np.log(np.array([len(kept.a), pairs, (is_mutual & (logits >= step)).sum(), (best >= step).sum()]) + 2)
        )
    here, chances = sizes.pop(_STEPS.index(0)), edges.score[logits >= 0]
    matched = [
        np.sqrt((best[side] >= 0).sum() * len(candidates.a) / max(len(edges.a), 1) / (len(best[side]) + 1))
        for side in task.sides
    ]
    return np.array(
        [
            *np.tanh((np.array(sizes) - here).ravel() / 3) * 3,
            *(here[:3] - here[3]) / 2,
            min(here[3], 8) / 4,
            np.log((1 - chances).sum() + 0.1) - np.log(len(chances) + 1) + 3,
            np.log(edges.score[logits < 0].sum() + 0.1) / 2 - np.log(len(chances) + 1) / 2 + 1,
            2 * min(*matched, 1),
            2 * min(max(matched), 1),
            np.log(min(count, 10_000) + 1) / 4,
            np.log(len(task.fields) + 1),
            task.within,
            centre / 2,
        ]
    )


def warn_if_doubtful(task: Task, matcher: Matcher, threshold: float, found: int) -> None:
    """`found` is the number of matches."""
    if len(task.cells) < _FEW_RECORDS and found:
        return
    advice = "answer a few of er_review's questions and pass them as labels :=, or see er_report"
    if not found:
        if clear := _clear_bests(task, matcher.candidates()):
            notify(f"nothing matched, although {clear:,} rows have a clear best candidate; {advice}")
    elif (doubt := doubt_of(task, matcher, threshold)).least_f1 < WARNED_F1:
        precision, recall = (f"{share.low:.0%} to {share.high:.0%}" for share in (doubt.precision, doubt.recall))
        notify(f"this result is doubtful (precision {precision}, recall {recall}); {advice}")


def _clear_bests(task: Task, candidates: Scored) -> int:
    """The records of the smaller table whose best pair is far ahead of any other, if they are many."""
    own = candidates.b if task.b_count < task.a_count else candidates.a
    order = np.lexsort((-candidates.score, own))
    own, logits = np.append(own[order], -1), np.append(logit(candidates.score[order]), -np.inf)
    firsts = np.flatnonzero(np.diff(own[:-1], prepend=-1))
    seconds = np.where(own[firsts + 1] == own[firsts], logits[firsts + 1], -np.inf)
    clear = int((logits[firsts] - np.maximum(seconds, _STEPS[0] - _CLEAR_LEAD) > _CLEAR_LEAD).sum())
    return clear if clear > max(_MANY_CLEAR * min(task.a_count, task.b_count), 1) else 0


def _some_components(count: int, edges: Scored) -> Scored:
    """Of a large task, the plausible pairs of every so many clusters."""
    if count <= _MOST_RECORDS:
        return edges
    first = components(count, *edges.take(edges.score >= 0.5).pairs)
    return edges.take(first[edges.a] % (count // _MOST_RECORDS) == 0)


@functools.cache
def _weights() -> dict[str, NDArray]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return dict(stored)
