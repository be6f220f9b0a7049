"""Two hand-set limits on the context network, for tasks with too few pairs for it to judge by."""

import numpy as np

from erduck.compiled import positions
from erduck.matching.fast.conflicts import DIFFERENCE
from erduck.matching.fast.context import Context, Judged
from erduck.matching.fast.features import SIDE
from erduck.matching.fast.patterns import POOLED, SLOTS
from erduck.tables import Floats

_SIDE = positions(SIDE)
_LIFT_BY_WEAKEST = (2.0, 3.0, 4.0), (24.0, 2.0, 1.0)  # by the logit of the weakest fifth of the matches
_GAIN_BY_MATCHES = (0.5, 2.0), (1.0, 0.0)  # by the expected number of matches


def corrected(context: Context, judged: Judged, logits: Floats, is_look_up: bool) -> Floats:
    weakest, matches = 8 * context.sides[0, _SIDE.weakest], np.expm1(7 * context.sides[0, _SIDE.matches])
    if not is_look_up:  # one table may well have no duplicates, so there only a pair with no conflicting word gains
        may_gain = judged.conflict[:, : DIFFERENCE.word].any(axis=1) | (not context.within)
        logits = logits + np.float32(np.interp(matches, *_GAIN_BY_MATCHES)) * may_gain
    # Where the matches are clear, having no competitor cannot save a pair that its own fields speak against. That
    # fades as the task has more pairs with its pattern of agreement.
    lift = np.interp(weakest, *_LIFT_BY_WEAKEST) + context.patterns.pooled[judged.pattern % SLOTS, POOLED.pairs] / 4
    return np.minimum(logits, judged.logit + 10 * np.maximum(judged.logit, 0) + lift.astype(np.float32))
