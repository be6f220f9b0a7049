"""What follows for a pair's logit in context from how clear its task's matches are."""

import numpy as np

from erduck.compiled import positions
from erduck.matching.fast.compare import WHOLE
from erduck.matching.fast.context import Context, E, Judged
from erduck.matching.fast.features import SIDE
from erduck.matching.fast.patterns import NEAR, differences_of
from erduck.tables import Floats

_SIDE = positions(SIDE)
_DOUBTFUL, _CLEAR = 2.0, 4.0  # the logit of the weakest fifth of the matches
_ENOUGH_PAIRS = 20
_LIFT = 1.0  # how far its context may always raise a pair
# How far left-out families are underrated: a task with doubtful matches (between two tables, and within one), a task
# with no sure match, and there a pair with no conflict.
_BENEFITS, _BENEFIT_WITH_NO_MATCH, _BENEFIT_WITH_NO_CONFLICT = (1.2, 0.9), 2.5, 3.5


def corrected(context: Context, judged: Judged, ends: Floats, logits: Floats, is_look_up: bool) -> Floats:
    """`ends` describes the pairs' records, and `logits` are the context networks'."""
    if not context.sides[0, _SIDE.weakest] and not is_look_up:
        return _with_no_match(judged, logits, context.within) - judged.penalty
    doubt = float(np.clip((_CLEAR - 8 * context.sides[0, _SIDE.weakest]) / (_CLEAR - _DOUBTFUL), 0, 1))
    logits = _held_back(context, judged, logits, doubt) - judged.penalty
    matches = np.expm1(7 * context.sides[0, _SIDE.matches])
    benefit = _BENEFITS[context.within] * doubt**3 * matches / (matches + _ENOUGH_PAIRS)
    logits += np.float32(benefit) * ~judged.whole[:, [WHOLE.other_marker, WHOLE.extra_marker]].any(axis=1)
    is_unbeaten = ends[:, :, E.is_best].min(axis=1) >= 0
    by_decoys = context.patterns.least_logits(judged.pattern, judged.logit, context.sides[:, _SIDE.matched])
    return np.where(is_unbeaten, np.maximum(logits, by_decoys), logits)


def _held_back(context: Context, judged: Judged, logits: Floats, doubt: float) -> Floats:
    """Where the matches are clear, having no competitor cannot save a pair that its own fields speak against.

    Unless the task has enough pairs with its pattern of agreement to judge it by.
    """
    lifted = np.minimum(logits, judged.logit + np.float32(max(_LIFT, doubt / (1.01 - doubt))))
    return np.where((judged.logit < 0) & (context.patterns.counts(judged.pattern) < _ENOUGH_PAIRS), lifted, logits)


def _with_no_match(judged: Judged, logits: Floats, within: bool) -> Floats:
    """One table may well have no duplicates, so there only those pairs gain in which one record merely says more."""
    has_conflict = (differences_of(judged.pattern) > NEAR).any(axis=1)
    benefit = np.where(has_conflict, _BENEFIT_WITH_NO_MATCH * (not within), _BENEFIT_WITH_NO_CONFLICT)
    return np.minimum(logits, judged.logit + 2 * _LIFT) + benefit.astype(np.float32)
