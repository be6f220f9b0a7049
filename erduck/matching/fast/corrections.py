"""Two hand-set limits on the context network."""

import numpy as np

from erduck.compiled import positions
from erduck.matching.fast.context import Context, Judged
from erduck.matching.fast.features import SIDE
from erduck.tables import Floats

_SIDE = positions(SIDE)
_LIFT_BY_WEAKEST = (2.0, 4.0), (24.0, 4.0)  # by the logit of the weakest fifth of the matches
# By the expected number of matches. With next to none, the context network doubts too much.
_GAIN_WITHIN, _GAIN_BETWEEN = ((1.0, 4.0), (1.0, 0.0)), ((0.5, 2.0), (1.8, 0.0))


def corrected(context: Context, judged: Judged, logits: Floats, is_look_up: bool) -> Floats:
    weakest, matches = 8 * context.sides[0, _SIDE.weakest], np.expm1(7 * context.sides[0, _SIDE.matches])
    if not is_look_up and context.within:  # one table may well have no duplicates
        logits = logits + np.float32(np.interp(matches, *_GAIN_WITHIN)) * (2 * judged.logit).clip(0, 1)
    elif not is_look_up:
        logits = logits + np.float32(np.interp(matches, *_GAIN_BETWEEN))
    # Where the matches are clear, having no competitor cannot save two rows that agree but say next to nothing.
    most = judged.logit + np.float32(np.interp(weakest, *_LIFT_BY_WEAKEST))
    return np.where((judged.pattern == 0) & (judged.logit < 0), np.minimum(logits, most), logits)
