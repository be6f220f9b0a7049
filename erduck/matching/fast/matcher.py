"""The default matcher."""

import dataclasses
import functools

import numpy as np

from erduck.arrays import evenly, sigmoid
from erduck.clustering.graph import lower_first
from erduck.matching.fast.compare import F
from erduck.matching.fast.context import Judged
from erduck.matching.fast.model import Model, fit_context, fit_fields, judge, judge_candidates
from erduck.matching.fast.network import Weights, default_weights
from erduck.matching.fast.pooling import idle_fields
from erduck.matching.fast.workspace import Workspace, is_a_indexed
from erduck.matching.protocol import Explanation
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.profiles import Task
from erduck.profiles.preparation import named_columns, without_fields
from erduck.runtime import in_chunks
from erduck.tables import Floats, Pairs, Scored

NOT_IDENTIFYING = "matches agree in it no more than other rows do"


class FastMatcher:
    """`task` is the given one without the fields that proved idle. Pairs hold that task's record numbers."""

    reach = 10  # about the random partners that a record has within a large cluster

    def __init__(self, task: Task, options: Options, weights: Weights | None = None) -> None:
        weights, self._options = weights or default_weights(), options
        # The indexed table always comes second, so that no sample or tie depends on which table was named first.
        self._is_swapped = not task.within and is_a_indexed(task, options)
        space = self._workspace(task)
        fields = fit_fields(weights.pair, space)
        named = named_columns(options)
        is_free = [named.isdisjoint(map(str.lower, field.a_columns + field.b_columns)) for field in task.fields]
        idle = idle_fields(space.sample, fields.logits, fields.by_others) & np.array(is_free, np.bool_)
        if idle.any() and not idle.all():  # start again, since they also crowded out true candidates
            del space, fields
            task = without_fields(task, idle, NOT_IDENTIFYING)
            space = self._workspace(task)
            fields = fit_fields(weights.pair, space)
        self.task, self._space, self._fields = task, space, fields
        self._model = Model.of(fields, space)
        judged, self._meaning = judge_candidates(self._model, fields, space), None
        if options.semantic:
            from erduck.matching.fast.meaning import Meaning

            self._meaning = Meaning(space, self._model, judged, options)
            judged = self._meaning.added(self._meaning.candidates)
        self._in_context = fit_context(weights.context, self._model, space, judged)
        judged = judged.take(judged.a != judged.b) if task.within else judged
        self._candidates = Scored(*self._numbers(judged.pairs), sigmoid(self._in_context.logits(judged)))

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
        """A field's effect is how far the pair's own logit would fall without that field."""
        positions, comparer = self._positions(pairs), self._space.comparer

        def part(start: int, stop: int) -> tuple[Floats, Floats]:
            fields = comparer(positions.take(slice(start, stop))).fields
            logits, by_others = self._fields.network.leaving_out(fields)
            alike = np.maximum(
                fields[:, :, F.gram_cosine] / 2 + fields[:, :, F.edit_similarity] / 2, fields[:, :, F.near_in_size]
            )
            return np.where(fields[:, :, F.both], alike / 255, np.nan).astype(np.float32), logits[:, None] - by_others

        similarity, effect = map(np.concatenate, zip(*in_chunks(part, len(pairs.a), comparer.chunk), strict=True))
        judged = self._judged(pairs)
        return Explanation(
            similarity, effect, judged.logit - effect.sum(axis=1), self._in_context.logits(judged) - judged.logit
        )

    def traits(self, pairs: Pairs) -> Floats:
        """Pair by feature: what the context network has to go on."""
        judged = self._judged(pairs)
        ends, own = self._in_context.context.describe(judged)
        return np.hstack([ends.sum(axis=1), own])

    def field_weights(self) -> Floats:
        """Each field's share in telling the sample's best pairs from random ones."""
        sample, fields = self._space.sample, self._fields
        best = np.flatnonzero(fields.logits >= min(0, fields.logits.max(initial=-np.inf)))
        best = best[evenly(len(best), 2000)]
        logits, by_others = fields.network.leaving_out(sample.random)
        gains = (fields.logits[best, None] - fields.by_others[best]).sum(axis=0) / max(len(best), 1)
        gains = np.maximum(gains - (logits[:, None] - by_others).sum(axis=0) / max(len(logits), 1), 0) + 1e-6
        is_used = np.vstack([sample.fields[:, :, F.both], sample.fields[best][:, :, F.words_anywhere_most] > 127]).any(
            axis=0
        )
        gains *= is_used if is_used.any() else 1
        return gains / max(gains.sum(), 1e-9)

    def _workspace(self, task: Task) -> Workspace:
        options = self._options if task.within else dataclasses.replace(self._options, index="b")
        return Workspace(task.swapped() if self._is_swapped else task, options)

    def _positions(self, pairs: Pairs) -> Pairs:
        first, second = (pairs.b, pairs.a) if self._is_swapped else pairs
        return lower_first(first.astype(np.int32), (second + self._space.task.b_start).astype(np.int32))

    def _numbers(self, positions: Pairs) -> Pairs:
        first, second = positions.a, positions.b - np.int32(self._space.task.b_start)
        return Pairs(second, first) if self._is_swapped else Pairs(first, second)

    def _judged(self, pairs: Pairs) -> Judged:
        judged = judge(self._model, self._space.comparer, self._positions(pairs))
        return self._meaning.added(judged) if self._meaning else judged

    @functools.cached_property
    def _relation(self) -> Relation:
        given = self._options.relation
        return infer_relation(self.task, self._candidates) if given == "auto" else given
