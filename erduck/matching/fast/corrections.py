"""Two hand-set limits on the context network, for pairs in which no word conflicts."""

import numpy as np

from erduck.compiled import positions
from erduck.matching.fast.conflicts import DIFFERENCE
from erduck.matching.fast.context import Context, Judged
from erduck.matching.fast.features import SIDE
from erduck.tables import Floats

_SIDE = positions(SIDE)
_LIFT_BY_WEAKEST = (2.0, 4.0), (24.0, 4.0)  # by the logit of the weakest fifth of the matches
_GAIN_BY_MATCHES = (1.0, 4.0), (1.0, 0.0)  # by the expected number of matches


def corrected(context: Context, judged: Judged, logits: Floats, is_look_up: bool) -> Floats:
    weakest, matches = 8 * context.sides[0, _SIDE.weakest], np.expm1(7 * context.sides[0, _SIDE.matches])
    # A handful of pairs is too little context to doubt one that its own fields speak for.
    if gain := np.float32(np.interp(matches, *_GAIN_BY_MATCHES) * (not is_look_up)):
        logits = logits + gain * judged.logit.clip(0, 1) * judged.conflict[:, : DIFFERENCE.word].any(axis=1)
    # Where the matches are clear, having no competitor cannot save two rows that agree but say next to nothing.
    most = judged.logit + np.float32(np.interp(weakest, *_LIFT_BY_WEAKEST))
    return np.where((judged.pattern == 0) & (judged.logit < 0), np.minimum(logits, most), logits)
