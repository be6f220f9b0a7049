"""The one step that learns from a task. Links, deduplications, saved models and indexes all fit by it."""

from collections.abc import Callable

import numpy as np

from erduck.arrays import logit, sigmoid
from erduck.clustering.graph import best_edges
from erduck.matching.fast.context import Judged
from erduck.matching.fast.decoys import decoy_shift
from erduck.matching.fast.model import Model, Pass, field_weights, fit_fields, judge, judge_candidates, next_pass
from erduck.matching.fast.near_twins import token_penalties
from erduck.matching.fast.network import Network, Weights
from erduck.matching.fast.pooling import idle_fields
from erduck.matching.fast.scores import Frozen, InContext, fit_context, unseen_queries
from erduck.matching.fast.workspace import Workspace
from erduck.tables import Flags, Floats

_MOST_OF_ONE_FIELD = 0.5  # of the evidence, for matches that rest on several fields
_LOOK_UP_SHIFTS = np.arange(-3, 3.1, 0.25)
_PRIOR, _FEW_PAIRS = 0.002, 50  # so that a small gain, or one in a small sample, moves nothing


def fit_without_idle(
    workspace_without: Callable[[Flags], Workspace], is_free: Flags, weights: Weights
) -> tuple[Workspace, Pass]:
    """The fields' parameters. Those that `is_free` marks are left out if they identify nothing."""
    space = workspace_without(np.zeros_like(is_free))
    fields = fit_fields(weights.pair, space.profile, space.sample)
    idle = idle_fields(space.sample, fields.logits, fields.by_others) & is_free
    is_shared = np.array([bool(field.a_columns and field.b_columns) for field in space.task.fields], np.bool_)
    if (idle & is_shared).any() and not _are_confirmed(space, fields, weights):
        # The passes have only confirmed their own mistake, so nothing that they learned may count.
        return space, next_pass(weights.pair, space.profile, space.sample, None)
    if idle.any() and not idle.all():  # start again, since they also crowded out true candidates
        del space, fields
        space = workspace_without(idle)
        fields = fit_fields(weights.pair, space.profile, space.sample)
    return space, fields


def fit_in_context(network: Network, space: Workspace, judged: Judged) -> tuple[InContext, Floats]:
    """Also the pairs' final logits."""
    in_context = InContext.of(network, fit_context(space, judged))
    logits, copies = in_context.logits(judged), in_context.context.copies
    if space.task.within:  # there one wrong match can join two large clusters, which decoys do not show
        return in_context, logits
    shift = decoy_shift(
        space.task.sides, judged, logits, lambda some, left: in_context.among(copies, left).logits(some)
    )
    shifted = in_context._replace(correction=(shift, 0.0))
    return shifted, shifted.levelled(logits)


def fit_look_ups(space: Workspace, fields: Pass, weights: Weights) -> tuple[Frozen, Judged]:
    """From a sample of queries, as the first table. Also the pairs that those would find."""
    model = Model.of(fields, space.sample)
    judged = judge_candidates(model, fields, space)
    in_link, logits = fit_in_context(weights.context, space, judged)
    frozen = Frozen(model, in_link.context.pooled(), weights.context)
    # A look-up cannot see the other queries, so it takes the level at which it agrees best with the link.
    own = logit(frozen.in_look_ups().query_scores(judged, judged))
    best = best_edges(judged.a, judged.b, own)
    found = own[best] > -_LOOK_UP_SHIFTS[:, None]
    agreeing = (
        2 * (found & (logits[best] > 0)).sum(axis=1) / (found.sum(axis=1) + (logits[best] > 0).sum() + _FEW_PAIRS)
    )
    shift = _LOOK_UP_SHIFTS[np.argmax(agreeing - _PRIOR * _LOOK_UP_SHIFTS**2)]
    return frozen._replace(correction=(float(shift), 0.0)), judged


def fit_unseen_look_ups(space: Workspace, stored: int, weights: Weights) -> Frozen:
    """From stored rows that stand in for the queries, and show only how random pairs agree."""
    model = Model.of(next_pass(weights.pair, space.profile, space.sample, None), space.sample)
    # They match only themselves, which says nothing of how tidy the queries are.
    model = model._replace(penalties=token_penalties(model.parameters.statistics, space.sample.fields[:0]))
    return Frozen(model, unseen_queries(stored, len(space.task.fields)), weights.context)


def _are_confirmed(space: Workspace, fields: Pass, weights: Weights) -> bool:
    """Whether the sample's matches hold in context. Rows that share one value by chance must cost no field."""
    if field_weights(fields, space.sample).max() < _MOST_OF_ONE_FIELD:
        return True
    model, matches = Model.of(fields, space.sample), space.sampled[fields.logits > 0]
    in_context = InContext.of(weights.context, fit_context(space, judge_candidates(model, fields, space)))
    scores = sigmoid(in_context.logits(judge(model, space.comparer, space.candidates.take(matches).pairs)))
    return bool(scores.mean() > 0.5)
