"""The default matcher."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from erduck.arrays import sigmoid
from erduck.matching.fast.context import Judged
from erduck.matching.fast.fitting import fit_in_context, fit_without_idle
from erduck.matching.fast.model import Model, Pass, dissected, field_effects, judge, judge_candidates, pass_with
from erduck.matching.fast.network import Network, Weights, default_weights
from erduck.matching.fast.scores import Frozen, InContext, Learned, explanation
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
_POSSIBLE = -4.0  # the logit of about the lowest threshold in use


class Fitting(NamedTuple):
    """What the matcher applies to a task, whether it was fitted to that task or to another."""

    task: Task  # without the fields that proved idle
    is_swapped: bool  # the indexed table always comes second, so that nothing depends on which was named first
    space: Workspace
    fields: Pass
    model: Model
    network: Network  # of the context
    in_context: Callable[[Workspace, Judged], tuple[InContext, Floats]]
    relation: Relation | None = None


class FastMatcher:
    """Pairs hold the record numbers of its `task`."""

    reach = 10  # about the random partners that a record has within a large cluster

    @classmethod
    def fit(cls, task: Task, options: Options, weights: Weights | None = None, keeps_fields: bool = False) -> Self:
        weights, is_swapped, kept = weights or default_weights(), is_a_indexed(task, options), task

        def workspace_without(idle: Flags) -> Workspace:
            nonlocal kept
            kept = without_fields(task, idle, NOT_IDENTIFYING) if idle.any() else task
            return _workspace(kept, options, is_swapped)

        space, fields = fit_without_idle(workspace_without, is_free(task, options) & (not keeps_fields), weights)
        model, in_context = Model.of(fields, space.sample), functools.partial(fit_in_context, weights.context)
        return cls(Fitting(kept, is_swapped, space, fields, model, weights.context, in_context), options)

    @classmethod
    def of_learned(cls, task: Task, options: Options, learned: Learned) -> Self:
        """It learns nothing from this task."""
        is_same_size = (task.a_count, task.b_count) == learned.records  # the fit chose before it dropped any field
        is_swapped = learned.is_swapped if is_same_size else is_a_indexed(task, options)
        space, (model, _, network, _) = _workspace(task, options, is_swapped, learned.stats), learned.frozen
        fields = pass_with(model.parameters, model.network, space.sample)
        in_context = functools.partial(_in_learned_context, learned, is_swapped)
        return cls(Fitting(task, is_swapped, space, fields, model, network, in_context, learned.relation), options)

    def __init__(self, fitting: Fitting, options: Options) -> None:
        self.task, self.is_swapped, self._space, fields, self._model, self._network, in_context, relation = fitting
        self._given_relation = relation if options.relation == "auto" else options.relation
        judged = judge_candidates(self._model, fields, self._space)
        self._additions: list[Callable[[Judged], Judged]] = []  # to pairs' own logits
        if options.semantic:
            from erduck.matching.fast.meaning import Meaning

            meaning = Meaning(self._space, self._model, judged, options)
            self._additions.append(meaning.added)
            judged = meaning.added(meaning.candidates)
        judged = judged.take(judged.a != judged.b) if self.task.within else judged
        self._in_context, logits = in_context(self._space, judged)
        if options.matcher == "best":
            from erduck.matching.fast.verdicts import Verdicts

            self._additions.append(Verdicts(self._space.task, judged, logits, options).added)
            self._in_context, logits = in_context(self._space, judged := self._additions[-1](judged))
        kept = _is_worth_keeping(len(self.task.cells), judged.pairs, logits)
        self._candidates = Scored(*self._numbers(judged.pairs.take(kept)), sigmoid(logits[kept]))

    @property
    def untaught(self) -> Self:
        return self

    explainer = untaught

    @property
    def stats(self) -> TermStats:
        return self._space.stats

    def frozen(self) -> Frozen:
        context, correction = self._in_context.context.pooled(), self._in_context.correction
        return Frozen(self._model, context.swapped() if self.is_swapped else context, self._network, correction)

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
        return self._given_relation or infer_relation(self.task, self._candidates)


def _workspace(task: Task, options: Options, is_swapped: bool, known: TermStats | None = None) -> Workspace:
    options = options if task.within else dataclasses.replace(options, index="b")
    return Workspace(task.swapped() if is_swapped else task, options, known=known)


def _in_learned_context(
    learned: Learned, is_swapped: bool, space: Workspace, judged: Judged
) -> tuple[InContext, Floats]:
    frozen, task = learned.frozen, space.task
    context = frozen.context.swapped() if is_swapped else frozen.context
    # A few rows of one table cannot show what else claims the other's records, so they are judged as look-ups.
    a, b = np.array([task.a_count, task.b_count]) / learned.records[:: -1 if is_swapped else 1]
    share = 0.0 if task.within else float(np.interp(min(a, b), _SMALL_BATCH, (1, 0)))
    unseen = (0.0, share) if a <= b else (share, 0.0)
    in_context = InContext.of(frozen.network, context)._replace(unseen=unseen, correction=frozen.correction)
    in_context = in_context.among(task.copies, judged)
    return in_context, in_context.logits(judged)


def _is_worth_keeping(count: int, pairs: Pairs, logits: Floats) -> Flags:
    """A hopeless pair matters only where it can keep two clusters apart."""
    has_match = np.zeros(count, np.bool_)
    for end in pairs:
        has_match[end[logits > _POSSIBLE]] = True
    return (logits > -CERTAIN) | (has_match[pairs.a] & has_match[pairs.b])
