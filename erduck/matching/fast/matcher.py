"""The default matcher."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Self

import numpy as np

from erduck.arrays import sigmoid
from erduck.matching.fast.context import Context, Judged
from erduck.matching.fast.model import (
    Frozen,
    InContext,
    Learned,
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
from erduck.matching.protocol import CERTAIN, Explanation, Traits
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.pairs import Pairs, Scored, lower_first
from erduck.profiles import Task
from erduck.profiles.preparation import is_free, without_fields
from erduck.profiles.statistics import TermStats
from erduck.tables import Flags, Floats

NOT_IDENTIFYING = "matches agree in it no more than other rows do"
_TAUGHT_FIELDS = 12
_SMALL_BATCH = (0.05, 0.5)  # shares of the records that a model was fitted on, over which look-ups fade into a link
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
        learned: Learned | None = None,
        keeps_fields: bool = False,
    ) -> None:
        """With `learned`, it learns nothing from this task."""
        weights, self._options, self._learned = weights or default_weights(), options, learned
        # The indexed table always comes second, so that no sample or tie depends on which table was named first.
        self.is_swapped = is_a_indexed(task, options)
        if learned:
            if (task.a_count, task.b_count) == learned.records:  # the fit chose before it dropped any field
                self.is_swapped = learned.is_swapped
            self.task, self._space, self._model = task, self._workspace(task, learned.stats), learned.frozen.model
            fields = pass_with(self._model.parameters, self._model.network, self._space.sample)
        else:
            self.task, self._space, fields = self._fit(task, weights, keeps_fields)
            self._model = Model.of(fields, self._space.sample)
        judged = judge_candidates(self._model, fields, self._space)
        self._additions: list[Callable[[Judged], Judged]] = []  # to pairs' own logits
        if options.semantic:
            from erduck.matching.fast.meaning import Meaning

            meaning = Meaning(self._space, self._model, judged, options)
            self._additions.append(meaning.added)
            judged = meaning.added(meaning.candidates)
        judged = judged.take(judged.a != judged.b) if task.within else judged
        self._network = learned.frozen.network if learned else weights.context
        self._in_context = self._context_of(judged)
        if options.matcher == "best":
            from erduck.matching.fast.verdicts import Verdicts

            verdicts = Verdicts(self._space.task, judged, self._in_context.logits(judged), options)
            self._additions.append(verdicts.added)
            judged = verdicts.added(judged)
            self._in_context = self._context_of(judged)
        logits = self._in_context.logits(judged)
        kept = _is_worth_keeping(len(self.task.cells), judged.pairs, logits)
        self._candidates = Scored(*self._numbers(judged.pairs.take(kept)), sigmoid(logits[kept]))

    def _context_of(self, judged: Judged) -> InContext:
        if not self._learned:
            return InContext.of(self._network, fit_context(self._space, judged))
        frozen = self._learned.frozen
        context = self._oriented(frozen.context).over(self._space.task.copies, competing(judged))[0]
        # A few rows of one table cannot show what else claims the other's records, so they are judged as look-ups.
        a, b = np.array([self.task.a_count, self.task.b_count]) / self._learned.records
        share = 0.0 if self.task.within else float(np.interp(min(a, b), _SMALL_BATCH, (1, 0)))
        unseen = (0.0, share) if (a <= b) != self.is_swapped else (share, 0.0)
        return InContext.of(self._network, context)._replace(unseen=unseen, correction=frozen.correction)

    def _oriented(self, context: Context) -> Context:
        return context.swapped() if self.is_swapped else context

    def _fit(self, task: Task, weights: Weights, keeps_fields: bool) -> tuple[Task, Workspace, Pass]:
        space = self._workspace(task)
        fields = fit_fields(weights.pair, space.profile, space.sample)
        idle = idle_fields(space.sample, fields.logits, fields.by_others) & is_free(task, self._options)
        idle &= not keeps_fields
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

    @property
    def stats(self) -> TermStats:
        return self._space.stats

    def frozen(self) -> Frozen:
        return Frozen(self._model, self._oriented(self._in_context.context.pooled()), self._network)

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
        chosen = np.argsort(-self._model.weights, kind="stable")[:_TAUGHT_FIELDS]
        effects = (judged.logit[:, None] - by_others[:, chosen]).clip(-8, 8) / 4
        shares = (
            np.broadcast_to(np.sqrt(share), effects.shape)
            for share in (self._model.weights[chosen], 1 / max(len(chosen), 1))
        )
        fields = np.concatenate([compared[:, chosen] / 255, np.stack([effects, *shares], 2)], 2, dtype=np.float32)
        return Traits(fields, ends.mean(axis=1, keepdims=True) if self.task.within else ends, own[:, None])

    def field_weights(self) -> Floats:
        return self._model.weights

    def _workspace(self, task: Task, known: TermStats | None = None) -> Workspace:
        options = self._options if task.within else dataclasses.replace(self._options, index="b")
        return Workspace(task.swapped() if self.is_swapped else task, options, known=known)

    def _positions(self, pairs: Pairs) -> Pairs:
        first, second = (pairs.b, pairs.a) if self.is_swapped else pairs
        return lower_first(first.astype(np.int32), (second + self._space.task.b_start).astype(np.int32))

    def _numbers(self, positions: Pairs) -> Pairs:
        first, second = positions.a, positions.b - np.int32(self._space.task.b_start)
        return Pairs(second, first) if self.is_swapped else Pairs(first, second)

    def _judged(self, pairs: Pairs) -> Judged:
        return self._with_additions(judge(self._model, self._space.comparer, self._positions(pairs)))

    def _with_additions(self, judged: Judged) -> Judged:
        for added in self._additions:
            judged = added(judged)
        return judged

    @functools.cached_property
    def _relation(self) -> Relation:
        if self._options.relation != "auto":
            return self._options.relation
        return self._learned.relation if self._learned else infer_relation(self.task, self._candidates)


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
    return (logits > -CERTAIN) | (has_match[pairs.a] & has_match[pairs.b])
