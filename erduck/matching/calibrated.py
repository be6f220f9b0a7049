"""`calibrate := true`: another matcher's scores, fitted to the task by the fast matcher's own pooling.

That matcher's ranking of the pairs stays. The logit at each rank becomes the one that the pair network has there,
and the context network then weighs each pair against its competitors, as it does for the fast matcher.
"""

from functools import cached_property
from typing import Self

import numpy as np

from erduck.arrays import run_starts, sigmoid
from erduck.matching.fast.context import Judged
from erduck.matching.fast.model import Model, fit_fields, judge
from erduck.matching.fast.network import default_weights
from erduck.matching.fast.scores import InContext, fit_context
from erduck.matching.fast.workspace import Workspace
from erduck.matching.joined import JoinedMatcher
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.pairs import Pairs, Scored, lower_first
from erduck.tables import Flags, Floats

_HOPELESS, _BEATEN_BY = -6.0, 6.0  # logits; a pair that is so low, or so far behind at both ends, cannot win


class CalibratedMatcher:
    explainer = None

    def __init__(self, base: JoinedMatcher, options: Options) -> None:
        self.task, self.reach, self._base, self._options = base.task, base.reach, base, options
        weights = default_weights()
        self._space = Workspace(self.task, Options(columns=options.columns, exact=options.exact))
        self._model = Model.of(fit_fields(weights.pair, self._space.profile, self._space.sample), self._space.sample)
        own = self._judged(base.joined)
        self._best = np.full(len(self.task.cells), -np.inf, np.float32)
        for end in own.pairs:
            np.maximum.at(self._best, end, own.logit)
        asked = self._can_win(own)
        theirs = base.logits(base.joined.take(asked))
        starts = run_starts(ranked := np.sort(theirs))
        self._ranks = (
            ranked[starts],
            np.add.reduceat(np.sort(own.logit[asked]), starts) / np.diff([*starts, len(ranked)]),
        )
        judged = self._with(own, asked, theirs)
        self._in_context = InContext.of(weights.context, fit_context(self._space, judged))
        self._candidates = Scored(*base.joined, sigmoid(self._in_context.logits(judged)))

    @property
    def untaught(self) -> Self:
        return self

    def candidates(self) -> Scored:
        return self._candidates

    def score(self, pairs: Pairs) -> Floats:
        own = self._judged(pairs)
        asked = self._can_win(own)
        return sigmoid(self._in_context.logits(self._with(own, asked, self._base.logits(pairs.take(asked)))))

    def relation(self) -> Relation:
        return self._relation

    @cached_property
    def _relation(self) -> Relation:
        return (
            infer_relation(self.task, self._candidates) if self._options.relation == "auto" else self._options.relation
        )

    def _judged(self, pairs: Pairs) -> Judged:
        return judge(self._model, self._space.comparer, lower_first(pairs.a, pairs.b + np.int32(self.task.b_start)))

    def _can_win(self, own: Judged) -> Flags:
        """The other matcher is slow, so it is not asked about the rest. Nor about a record and its own copy."""
        is_beaten = np.minimum(self._best[own.a], self._best[own.b]) - own.logit > _BEATEN_BY
        return (own.logit > _HOPELESS) & (~is_beaten | (own.logit > 0)) & (own.a != own.b)

    def _with(self, own: Judged, asked: Flags, theirs: Floats) -> Judged:
        logits = own.logit.copy()
        if len(self._ranks[0]):
            logits[asked] = np.interp(theirs, *self._ranks)
        return own._replace(logit=logits)
