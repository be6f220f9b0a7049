"""The default matcher."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Self

import numpy as np

from erduck.arrays import sigmoid
from erduck.matching.fast.context import Judged
from erduck.matching.fast.model import (
    Frozen,
    InContext,
    Model,
    Pass,
    competing,
    dissected,
    explanation,
    field_effects,
    field_weights,
    fit_context,
    fit_fields,
    judge,
    judge_candidates,
    next_pass,
    pass_with,
)
from erduck.matching.fast.network import Weights, default_weights
from erduck.matching.fast.pooling import idle_fields
from erduck.matching.fast.workspace import Workspace, is_a_indexed
from erduck.matching.protocol import Explanation, Traits
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.pairs import Pairs, Scored, lower_first
from erduck.profiles import Task
from erduck.profiles.preparation import is_free, without_fields
from erduck.profiles.statistics import TermStats
from erduck.tables import Flags, Floats

NOT_IDENTIFYING = "matches agree in it no more than other rows do"
_TAUGHT_FIELDS = 12
_BEYOND_HELP = -9.0  # a logit that no label moves
_MOST_OF_ONE_FIELD = 0.5  # of the evidence, for matches that rest on several fields
_POSSIBLE = -4.0  # the logit of about the lowest threshold in use


class FastMatcher:
    """`task` is the given one without the fields that proved idle. Pairs hold that task's record numbers."""

    reach = 10  # about the random partners that a record has within a large cluster

    def __init__(
        self,
        task: Task,
        options: Options,
        weights: Weights | None = None,
        fitted: tuple[TermStats, Frozen] | None = None,
    ) -> None:
        """With `fitted`, it learns nothing from this task."""
        weights, self._options = weights or default_weights(), options
        # The indexed table always comes second, so that no sample or tie depends on which table was named first.
        self._is_swapped = is_a_indexed(task, options)
        if fitted:
            self.task, self._space, self._model = task, self._workspace(task, fitted[0]), fitted[1].model
            self._fields = pass_with(self._model.parameters, self._model.network, self._space.sample)
        else:
            self.task, self._space, self._fields = self._fit(task, weights)
            self._model = Model.of(self._fields, self._space.sample)
        judged = judge_candidates(self._model, self._fields, self._space)
        self._additions: list[Callable[[Judged], Judged]] = []  # to pairs' own logits
        if options.semantic:
            from erduck.matching.fast.meaning import Meaning

            meaning = Meaning(self._space, self._model, judged, options)
            self._additions.append(meaning.added)
            judged = meaning.added(meaning.candidates)
        judged = judged.take(judged.a != judged.b) if task.within else judged
        if fitted:
            context = fitted[1].context.over(task.copies, competing(judged))[0]
            self._in_context = InContext.of(weights.context, context)._replace(correction=fitted[1].correction)
        else:
            self._in_context = InContext.of(weights.context, fit_context(self._space, judged))
        if options.matcher == "best":
            from erduck.matching.fast.verdicts import Verdicts

            verdicts = Verdicts(self._space.task, judged, self._in_context.logits(judged), options)
            self._additions.append(verdicts.added)
            judged = verdicts.added(judged)
            self._in_context = InContext.of(weights.context, fit_context(self._space, judged))
        logits = self._in_context.logits(judged)
        kept = _is_worth_keeping(len(self.task.cells), judged.pairs, logits)
        self._candidates = Scored(*self._numbers(judged.pairs.take(kept)), sigmoid(logits[kept]))

    def _fit(self, task: Task, weights: Weights) -> tuple[Task, Workspace, Pass]:
        space = self._workspace(task)
        fields = fit_fields(weights.pair, space.profile, space.sample)
        idle = idle_fields(space.sample, fields.logits, fields.by_others) & is_free(task, self._options)
        is_shared = np.array([bool(field.a_columns and field.b_columns) for field in task.fields], np.bool_)
        if (idle & is_shared).any() and not _are_confirmed(space, fields, weights):
            # The passes have only confirmed their own mistake, so nothing that they learned may count.
            return task, space, next_pass(weights.pair, space.profile, space.sample, None)
        if idle.any() and not idle.all():  # start again, since they also crowded out true candidates
            del space, fields
            task = without_fields(task, idle, NOT_IDENTIFYING)
            space = self._workspace(task)
            fields = fit_fields(weights.pair, space.profile, space.sample)
        return task, space, fields

    @property
    def untaught(self) -> Self:
        return self

    explainer = untaught

    def frozen(self) -> Frozen:
        return Frozen(self._model, self._in_context.context.pooled())

    def candidates(self) -> Scored:
        return self._candidates

    def searched(self) -> Pairs:
        """All that the search found, the hopeless too, as positions in the task's cells."""
        a, b = self._numbers(self._space.candidates.pairs)
        return Pairs(a, b + np.int32(self.task.b_start))

    def score(self, pairs: Pairs) -> Floats:
        return sigmoid(self._in_context.logits(self._judged(pairs)))

    def relation(self) -> Relation:
        return self._relation

    def explain(self, pairs: Pairs) -> Explanation:
        judged, by_field = self._judged(pairs), field_effects(self._model, self._space.comparer, self._positions(pairs))
        return explanation(*by_field, self._in_context, judged)

    def traits(self, pairs: Pairs) -> Traits:
        judged, compared, by_others = dissected(self._model, self._space.comparer, self._positions(pairs))
        ends, own = self._in_context.context.describe(self._with_additions(judged))
        chosen = np.argsort(-self._field_weights, kind="stable")[:_TAUGHT_FIELDS]
        effects = (judged.logit[:, None] - by_others[:, chosen]).clip(-8, 8) / 4
        shares = (
            np.broadcast_to(np.sqrt(share), effects.shape)
            for share in (self._field_weights[chosen], 1 / max(len(chosen), 1))
        )
        fields = np.concatenate([compared[:, chosen] / 255, np.stack([effects, *shares], 2)], 2, dtype=np.float32)
        return Traits(fields, ends.mean(axis=1, keepdims=True) if self.task.within else ends, own[:, None])

    def field_weights(self) -> Floats:
        return self._field_weights

    def _workspace(self, task: Task, stats: TermStats | None = None) -> Workspace:
        options = self._options if task.within else dataclasses.replace(self._options, index="b")
        return Workspace(task.swapped() if self._is_swapped else task, options, stats=stats)

    def _positions(self, pairs: Pairs) -> Pairs:
        first, second = (pairs.b, pairs.a) if self._is_swapped else pairs
        return lower_first(first.astype(np.int32), (second + self._space.task.b_start).astype(np.int32))

    def _numbers(self, positions: Pairs) -> Pairs:
        first, second = positions.a, positions.b - np.int32(self._space.task.b_start)
        return Pairs(second, first) if self._is_swapped else Pairs(first, second)

    def _judged(self, pairs: Pairs) -> Judged:
        return self._with_additions(judge(self._model, self._space.comparer, self._positions(pairs)))

    def _with_additions(self, judged: Judged) -> Judged:
        for added in self._additions:
            judged = added(judged)
        return judged

    @functools.cached_property
    def _field_weights(self) -> Floats:
        return field_weights(self._fields, self._space.sample)

    @functools.cached_property
    def _relation(self) -> Relation:
        given = self._options.relation
        return infer_relation(self.task, self._candidates) if given == "auto" else given


def _are_confirmed(space: Workspace, fields: Pass, weights: Weights) -> bool:
    """Whether the sample's matches hold in context. Rows that share one value by chance must cost no field."""
    if field_weights(fields, space.sample).max() < _MOST_OF_ONE_FIELD:
        return True
    model, matches = Model.of(fields, space.sample), space.sampled[fields.logits > 0]
    in_context = InContext.of(weights.context, fit_context(space, judge_candidates(model, fields, space)))
    scores = sigmoid(in_context.logits(judge(model, space.comparer, space.candidates.take(matches).pairs)))
    return bool(scores.mean() > 0.5)


def _is_worth_keeping(count: int, pairs: Pairs, logits: Floats) -> Flags:
    """A hopeless pair matters only where it can keep two clusters apart."""
    has_match = np.zeros(count, np.bool_)
    for end in pairs:
        has_match[end[logits > _POSSIBLE]] = True
    return (logits > _BEYOND_HELP) | (has_match[pairs.a] & has_match[pairs.b])
