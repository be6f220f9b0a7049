"""Learning from a few labels: Bayesian inference of the task's parameters, which then move every pair's log-odds."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly, logit, sigmoid
from erduck.matching.fast.neighbours import WIDENINGS, further_pairs
from erduck.matching.protocol import CERTAIN, Explains, Explanation, Matcher, Traits
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.pairs import Labels, Pairs, Scored, concatenate
from erduck.pipeline.sensitivity import SHIFT, SLOPE, Sensitivities, of_level, sensitivities_of
from erduck.profiles import Task
from erduck.runtime import checkpoint
from erduck.tables import Flags, Floats

Doubles = NDArray[np.float64]

_EXCEPTIONS = 0.06  # the share of labels that are mistakes, or rest on what the rows do not show
_ALLOWANCE, _IMBALANCE = 0.1, 2.5  # a kind of label counts as at most so many, and so many more per opposite label
_MOST_LABELS = 5_000
_MOST_STEPS, _LEAST_STEP = 200, 1e-3


class Lesson(NamedTuple):
    """What labels taught, with the networks that say what its parameters mean."""

    parameters: Doubles
    centre: Floats
    networks: Sequence[tuple[str, Floats]]


class TaughtMatcher:
    """A matcher with the parameters that labels teach. Labels are in record numbers; with none, no score changes."""

    def __init__(
        self, task: Task, base: Matcher, options: Options, labels: Labels | None, lesson: Lesson | None = None
    ) -> None:
        """A `lesson` from other rows takes the place of labels."""
        self.untaught, self.task, self.reach, self._options = base, task, base.reach, options
        self._labels, self._keeps_relation = _thinned(labels or Labels.none()), lesson is not None
        if lesson:
            self._sensitivities = Sensitivities(base, dict(lesson.networks), lesson.centre)
            self._parameters = lesson.parameters
        else:
            self._sensitivities = sensitivities_of(base)
        self._found: Scored | None = None
        self._widenings = WIDENINGS * task.within

    @property
    def explainer(self) -> Explains | None:
        return self if self.untaught.explainer else None

    def explain(self, pairs: Pairs) -> Explanation:
        learned = self._correction(Scored(*pairs, self.untaught.score(pairs))).astype(np.float32)
        return self._explainer.explain(pairs)._replace(learned=learned)

    def traits(self, pairs: Pairs) -> Traits:
        return self._explainer.traits(pairs)

    def field_weights(self) -> Floats:
        return self._explainer.field_weights()

    def candidates(self) -> Scored:
        """Within one table, also the further pairs that the new matches suggest."""
        if self._found is None:
            found, known = self.untaught.candidates(), self._sensitivities
            added = np.zeros(len(found.a))
            added[known.open] = self._moved_by(known.of_open)
            self._found = found._replace(score=_shifted(found.score, added))
            for turn in range(self._widenings * bool(added.any())):
                odds = logit(self._found.score).astype(np.float32)
                further = further_pairs(self.task.a_count, self._found.pairs, odds, turn)
                self._found = concatenate(self._found, Scored(*further, self.score(further)))
        return self._found

    def score(self, pairs: Pairs) -> Floats:
        scored = Scored(*pairs, self.untaught.score(pairs))
        return _shifted(scored.score, self._correction(scored))

    def relation(self) -> Relation:
        is_open = self._options.relation == "auto" and not self._keeps_relation
        return infer_relation(self.task, self.candidates()) if is_open else self.untaught.relation()

    def lesson(self) -> Lesson:
        return Lesson(self._parameters, self._sensitivities.centre, [*self._sensitivities.weights.items()])

    def for_review(self) -> "TaughtMatcher":
        """Trusting every label, so that its doubts show where the missing kind would be found; and quick."""
        twin = copy.copy(self)
        twin._parameters, twin._found, twin._widenings = self._posterior[0], None, 0
        return twin

    def level_variance(self) -> float:
        """Of the shift of all log-odds, given the labels."""
        return float(self._posterior[1][0, 0]) * SHIFT**2

    def uncertainty(self, pairs: Pairs) -> Doubles:
        """A row per pair, such that two rows' product is the covariance of their pairs' log-odds."""
        scored = Scored(*pairs, self.untaught.score(pairs))
        return self._sensitivities.of(self.untaught, scored) @ np.linalg.cholesky(self._posterior[1])

    @property
    def _explainer(self) -> Explains:
        assert self.untaught.explainer
        return self.untaught.explainer

    @functools.cached_property
    def _examples(self) -> tuple[Floats, Doubles, Flags]:
        a, b, is_match = self._labels
        scored = Scored(a, b, self.untaught.score(Pairs(a, b)) if len(a) else np.empty(0, np.float32))
        return self._sensitivities.of(self.untaught, scored), logit(scored.score).clip(-CERTAIN, CERTAIN), is_match

    @functools.cached_property
    def _parameters(self) -> Doubles:
        return infer(*self._examples, _trust(*self._examples[1:]))[0]

    @functools.cached_property
    def _posterior(self) -> tuple[Doubles, Doubles]:
        return infer(*self._examples, np.ones(len(self._examples[0])))

    def _correction(self, scored: Scored) -> Doubles:
        """What the labels add to the log-odds of the base matcher's scores."""
        added, is_open = np.zeros(len(scored.a)), abs(logit(scored.score)) < CERTAIN
        added[is_open] = self._moved_by(self._sensitivities.of(self.untaught, scored.take(is_open)))
        return added

    def _moved_by(self, sensitivities: Floats) -> Floats:
        # No matrix product, whose rounding would depend on the other pairs.
        return np.einsum("pi,i->p", sensitivities, self._parameters.astype(np.float32))


def level_correction(score: Callable[[Pairs], Floats], labels: Labels | None) -> tuple[float, float]:
    """The shift and the slope alone, which a stored index can keep."""
    if labels is None:
        return 0.0, 0.0
    a, b, is_match = _thinned(labels)
    odds = np.clip(logit(score(Pairs(a, b))), -CERTAIN, CERTAIN)
    one_slope = np.add.reduceat(of_level(odds), [0, 1], axis=1)
    shift, slope = infer(one_slope, odds, is_match, _trust(odds, is_match))[0] * (SHIFT, SLOPE)
    return float(shift), float(slope)


def infer(sensitivities: NDArray, odds: Doubles, is_match: Flags, trust: Doubles) -> tuple[Doubles, Doubles]:
    """The most probable parameters and their covariance. Steps use a bound on the curvature, so none overshoots."""
    design, sign, prior = (
        sensitivities.astype(np.float64),
        np.where(is_match, 1.0, -1.0),
        np.eye(sensitivities.shape[1]),
    )
    parameters, inverse = np.zeros(len(prior)), np.linalg.inv(prior + design.T @ (design * trust[:, None]) / 4)
    for _ in range(_MOST_STEPS):
        checkpoint()
        right = sigmoid(sign * (odds + design @ parameters))
        counted = trust * right / (right + _EXCEPTIONS / 2 / (1 - _EXCEPTIONS))
        parameters += (step := inverse @ (design.T @ (counted * sign * (1 - right)) - parameters))
        if abs(step).max() < _LEAST_STEP:
            break
    curvature = prior + design.T @ (design * (counted * right * (1 - right))[:, None])
    return parameters, np.linalg.inv(curvature).astype(np.float64)


def _shifted(scores: Floats, added: Doubles) -> Floats:
    return np.where(added == 0, scores, sigmoid(logit(scores) + added)).astype(np.float32)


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
