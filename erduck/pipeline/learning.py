"""Learning from a few labels: a Bayesian logistic regression that corrects any matcher's log-odds.

Every matcher gets a shift and a slope. The fast matcher also shows each pair's traits, such as the similarity of each
field, and the regression learns which of them it has over- or underrated on these tables.
"""

import copy
import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly, logit, sigmoid
from erduck.matching.protocol import Explains, Explanation, Matcher
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.pairs import Labels, Pairs, Scored
from erduck.profiles import Task
from erduck.runtime import checkpoint, stage
from erduck.tables import Flags, Floats

Doubles = NDArray[np.float64]

# How far the log-odds may be off before any label is seen: overall, per unit of log-odds, and per group of traits.
_SHIFT, _SLOPE, _TRAITS = 1.5, 0.35, 2.0
_EXCEPTIONS = 0.06  # the share of labels that are mistakes, or rest on what the rows do not show
_ALLOWANCE, _IMBALANCE = 0.1, 2.5  # a kind of label counts as at most so many, and so many more per opposite label
_CERTAIN = 9.0  # log-odds beyond which a score is left alone
_MOST_FIELDS, _MOST_LABELS, _SAMPLE, _CHUNK = 20, 5_000, 2_000, 50_000


def by_weight(weights: NDArray, count: int) -> NDArray[np.intp]:
    """Up to `count` distinct positions, at even steps of the weights' running total."""
    if len(weights) <= count:
        return np.arange(len(weights))
    totals, steps = np.cumsum(weights, dtype=np.float64), np.arange(count)
    drawn = np.searchsorted(totals, (steps + 0.5) / count * totals[-1])
    # A position that is drawn twice gives way to the next one.
    return np.minimum(np.maximum.accumulate(drawn - steps), len(weights) - count) + steps


class TaughtMatcher:
    """A matcher with its correction. Labels are in record numbers; with none, the correction is 0."""

    def __init__(self, task: Task, base: Matcher, options: Options, labels: Labels | None) -> None:
        self.untaught, self.task, self.reach, self._options = base, task, base.reach, options
        self._labels = _thinned(labels or Labels.none())
        self._found: Scored | None = None

    @property
    def explainer(self) -> Explains | None:
        return self if self.untaught.explainer else None

    def explain(self, pairs: Pairs) -> Explanation:
        learned = self.correction(Scored(*pairs, self.untaught.score(pairs))).astype(np.float32)
        return self._explainer.explain(pairs)._replace(learned=learned)

    def traits(self, pairs: Pairs) -> Floats:
        return self._explainer.traits(pairs)

    def field_weights(self) -> Floats:
        return self._explainer.field_weights()

    def candidates(self) -> Scored:
        if self._found is None:
            found = self.untaught.candidates()
            self._found = found._replace(score=self._corrected(found))
        return self._found

    def score(self, pairs: Pairs) -> Floats:
        return self._corrected(Scored(*pairs, self.untaught.score(pairs)))

    def relation(self) -> Relation:
        given = self._options.relation
        return infer_relation(self.task, self.candidates()) if given == "auto" else given

    def correction(self, scored: Scored) -> Doubles:
        """What the labels add to the log-odds of the base matcher's scores."""
        added = np.zeros(len(scored.a))
        open_pairs = np.flatnonzero(abs(logit(scored.score)) < _CERTAIN)
        for start in range(0, len(open_pairs) if self._weights.any() else 0, _CHUNK):
            part = open_pairs[start : start + _CHUNK]
            # No matrix product, whose rounding would depend on the other pairs.
            added[part] = (self._design(scored.take(part)) * self._weights).sum(axis=1)
        return added

    def credulous(self) -> "TaughtMatcher":
        """This matcher if it trusted every label. Its doubts show where labels of the missing kind would be found."""
        weights, twin = self._posterior[0], copy.copy(self)
        twin._weights, twin._found = weights, None
        return twin

    def level_variance(self) -> float:
        """Of the shift of all log-odds, given the labels."""
        return float(self._posterior[1][0, 0]) * _SHIFT**2

    def uncertainty(self, pairs: Pairs) -> Doubles:
        """A row per pair, such that two rows' product is the covariance of their pairs' log-odds."""
        return self._design(Scored(*pairs, self.untaught.score(pairs))) @ np.linalg.cholesky(self._posterior[1])

    @property
    def _explainer(self) -> Explains:
        assert self.untaught.explainer
        return self.untaught.explainer

    @functools.cached_property
    def _scale(self) -> "_Scale":
        stage("learning from labels")
        found = self.untaught.candidates()
        doubt = found.score * (1 - found.score) + 1e-6
        sample = by_weight(doubt, _SAMPLE)
        return _Scale(self._traits(found.take(sample).pairs), np.minimum(doubt[sample], doubt.sum() / _SAMPLE))

    @functools.cached_property
    def _examples(self) -> tuple[Doubles, Doubles, Flags]:
        a, b, is_match = self._labels
        scored = Scored(a, b, self.untaught.score(Pairs(a, b)) if len(a) else np.empty(0, np.float32))
        return self._design(scored), np.clip(logit(scored.score), -_CERTAIN, _CERTAIN), is_match

    @functools.cached_property
    def _weights(self) -> Doubles:
        return _regress(*self._examples, _trust(*self._examples[1:]))[0]

    @functools.cached_property
    def _posterior(self) -> tuple[Doubles, Doubles]:
        return _regress(*self._examples, np.ones(len(self._examples[0])))

    def _corrected(self, scored: Scored) -> Floats:
        added = self.correction(scored)
        return np.where(added == 0, scored.score, sigmoid(logit(scored.score) + added)).astype(np.float32)

    def _design(self, scored: Scored) -> Doubles:
        """The regression's inputs, scaled so that each weight has a standard normal prior."""
        general = [_level_design(logit(scored.score))]
        return np.ascontiguousarray(np.column_stack([*general, *self._scale(self._traits(scored.pairs))]))

    def _traits(self, pairs: Pairs) -> list[Floats]:
        checkpoint()
        if not self.untaught.explainer:
            return []
        found, fields = self._explainer.explain(pairs), self._fields
        missing = np.isnan(found.similarity[:, fields])
        similarity = np.where(missing, 0.5, found.similarity[:, fields])
        by_field = np.hstack([similarity, missing, similarity == 1, found.effect[:, fields] / 4])
        return [by_field, found.competitors[:, None], self.traits(pairs)]

    @functools.cached_property
    def _fields(self) -> NDArray[np.intp]:
        return np.argsort(-self.field_weights(), kind="stable")[:_MOST_FIELDS]


def level_correction(score: Callable[[Pairs], Floats], labels: Labels | None) -> tuple[float, float]:
    """The shift and the slope alone, which a stored index can keep."""
    if labels is None:
        return 0.0, 0.0
    a, b, is_match = _thinned(labels)
    odds = np.clip(logit(score(Pairs(a, b))), -_CERTAIN, _CERTAIN)
    shift, slope = _regress(_level_design(odds), odds, is_match, _trust(odds, is_match))[0] * (_SHIFT, _SLOPE)
    return float(shift), float(slope)


def _level_design(odds: Doubles) -> Doubles:
    return np.column_stack([np.full(len(odds), _SHIFT), _SLOPE * np.clip(odds, -6, 6)])


class _Scale:
    """Standardises each group of traits over the doubtful pairs, and gives every group the same say."""

    def __init__(self, groups: list[Floats], weights: Floats) -> None:
        shares = weights[:, None] / weights.sum(dtype=np.float64)
        self._means = [(group * shares).sum(axis=0) for group in groups]
        self._spreads = [
            np.sqrt(((group - mean) ** 2 * shares).sum(axis=0)) + 0.05
            for group, mean in zip(groups, self._means, strict=True)
        ]

    def __call__(self, groups: list[Floats]) -> list[Doubles]:
        return [
            np.clip((group - mean) / spread, -3, 3) * _TRAITS / np.sqrt(max(len(mean), 16))
            for group, mean, spread in zip(groups, self._means, self._spreads, strict=True)
        ]


def _thinned(labels: Labels) -> Labels:
    kinds = (np.flatnonzero(labels.is_match == kind) for kind in (False, True))
    kept = np.concatenate([rows[evenly(len(rows), _MOST_LABELS)] for rows in kinds])
    return Labels(labels.a[kept], labels.b[kept], labels.is_match[kept])


def _trust(odds: Doubles, is_match: Flags) -> Doubles:
    """How much each label counts.

    Labels that were chosen for their answer mislead: a rule lists only matches, and a user may list only mistakes. So
    each kind counts only as far as its opposite balances it, and labels of obvious pairs are no counterweight.
    """
    right = sigmoid(np.where(is_match, odds, -odds))
    mass, is_mistake = np.minimum(1, 50 * (1 - right)), right < 0.5

    def share(kind: Flags) -> float:
        return min(1, (_ALLOWANCE + _IMBALANCE * mass[~kind].sum()) / max(mass[kind].sum(), 1e-9))

    return np.minimum(np.where(is_match, share(is_match), share(~is_match)), np.where(is_mistake, share(is_mistake), 1))


def _regress(design: Doubles, odds: Doubles, is_match: Flags, trust: Doubles) -> tuple[Doubles, Doubles]:
    """The most probable weights and their covariance. Steps use a bound on the curvature, so none overshoots."""
    sign, prior = np.where(is_match, 1.0, -1.0), np.eye(design.shape[1])
    weights, step = np.zeros(len(prior)), np.linalg.inv(prior + design.T @ (design * trust[:, None]) / 4)
    for _ in range(200):
        checkpoint()
        right = sigmoid(sign * (odds + design @ weights))
        counted = trust * right / (right + _EXCEPTIONS / 2 / (1 - _EXCEPTIONS))
        weights += step @ (design.T @ (counted * sign * (1 - right)) - weights)
    curvature = prior + design.T @ (design * (counted * right * (1 - right))[:, None])
    return weights, np.linalg.inv(curvature).astype(np.float64)
