"""Bounds that hold whatever the networks say: equal records match, and records that say next to nothing do not."""

import numpy as np

from erduck.matching.fast.evidence import IMPORTANCE, Evidence
from erduck.matching.fast.sheet import Sheet
from erduck.tables import Floats

_MOST_OF_A_RECORD = 0.6  # of the fields' importance
_EQUAL_ODDS = 4.0


def bounded(evidence: Evidence, sheet: Sheet) -> Floats:
    """The sheet's log-odds within the bounds."""
    features = sheet.comparison
    rare_enough = evidence.scale * (features.amount("shared_mass") - 1) + 1  # that no two records share it by chance
    equal = features.feature("similarity") > 0.9999
    sparse = features.feature("compared") < _MOST_OF_A_RECORD
    ceiling = np.where(sparse, np.maximum(rare_enough, -9), np.inf)
    same = np.flatnonzero(equal)
    used = evidence.fields[:, IMPORTANCE] > 0
    same = same[(evidence.cells[sheet.x[same]] == evidence.cells[sheet.y[same]])[:, used].all(axis=1)]
    odds = sheet.odds.copy()
    odds[same] = np.maximum(odds[same], _EQUAL_ODDS)
    return np.minimum(odds, ceiling, dtype=np.float32)
