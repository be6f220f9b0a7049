"""The default matcher."""

import functools
from typing import NamedTuple

import numpy as np

from erduck.matching.fast.fitting import fit_rounds
from erduck.matching.fast.levels import LEVEL, MISSING, SIMILARITY
from erduck.matching.fast.network import Model, default_model, probability
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.profiles import Task
from erduck.tables import Floats, Pairs, Scored


class Explanation(NamedTuple):
    """For each pair, the effects, the baseline and the rivals' part add up to the score's log-odds."""

    similarity: Floats  # pair by field; NaN where a value is missing
    effect: Floats
    baseline: Floats
    rivals: Floats


class FastMatcher:
    def __init__(self, task: Task, options: Options, model: Model | None = None) -> None:
        self._task, self._options = task, options
        self._rounds = fit_rounds(task, options, model or default_model())
        self._space = self._rounds.space

    def candidates(self) -> Scored:
        return self._candidates

    def score(self, pairs: Pairs) -> Floats:
        return probability(self._rounds.judge(self._space.positions(pairs)).odds)

    def relation(self) -> Relation:
        return self._relation

    def explain(self, pairs: Pairs) -> Explanation:
        """A field's effect is its Fellegi-Sunter weight, plus its share of what the network makes of them together."""
        sheet = self._rounds.judge(self._space.positions(pairs))
        details = sheet.comparison.details
        compared = details[:, :, LEVEL] != MISSING
        weights = self._rounds.adaptation.weights(details)
        baseline = np.where(compared.any(axis=1), np.float32(-self._space.evidence.scale), sheet.alone)
        sizes = (abs(weights) + 1e-3) * compared
        unexplained = sheet.alone - baseline - weights.sum(axis=1)
        effect = weights + sizes * (unexplained / np.maximum(sizes.sum(axis=1), 1e-9))[:, None]
        similarity = np.where(compared, details[:, :, SIMILARITY] / np.float32(255), np.float32(np.nan))
        return Explanation(similarity, effect, baseline, sheet.odds - sheet.alone)

    def traits(self, pairs: Pairs) -> Floats:
        """Pair by feature: what the last network that judges a pair alone has to go on."""
        return self._rounds.adaptation.features(self._rounds.judge(self._space.positions(pairs))).T

    def field_weights(self) -> Floats:
        """Each field's share in telling matches from strangers."""
        fitted, sheet = self._rounds.adaptation, self._rounds.sheet
        weights = fitted.weights(sheet.comparison.details[np.flatnonzero(sheet.odds >= 0)[:100_000]])
        totals = np.maximum(weights.sum(axis=0), 0) if len(weights) else fitted.reliability
        return totals / max(totals.sum(), 1e-9)

    @functools.cached_property
    def _candidates(self) -> Scored:
        sheet = self._rounds.sheet
        return Scored(*self._space.records(sheet.pairs), probability(sheet.odds))

    @functools.cached_property
    def _relation(self) -> Relation:
        given = self._options.relation
        return infer_relation(self._task, self._candidates) if given == "auto" else given
