"""Bounds that hold whatever the networks say. Equal records match; relatives, variants and vague records do not."""

import numpy as np

from erduck.matching.fast.comparison import OTHER_NAME, VOUCHED
from erduck.matching.fast.evidence import Evidence
from erduck.matching.fast.sheet import Sheet
from erduck.tables import Floats

_MOST_OF_A_RECORD = 0.6  # of the fields' importance
_EQUAL_ODDS, _CONFLICT_ODDS = 4.0, -1.0


def names_are_reliable(sheet: Sheet) -> bool:
    """Not if likely pairs with conflicting names are about as common without a vouching field as with one.

    A birth date shows how often one person goes by two names. Relatives would come on top of that.
    """
    counts = np.bincount(sheet.comparison.marks[sheet.alone > -1], minlength=4)
    expected = counts[0] * counts[OTHER_NAME | VOUCHED] / (counts[VOUCHED] + 1)
    return bool(counts[OTHER_NAME | VOUCHED] < 10 or 2 * expected < counts[OTHER_NAME])


def bounded(evidence: Evidence, sheet: Sheet, reliable_names: bool) -> Floats:
    """The sheet's log-odds within the bounds."""
    features = sheet.comparison
    rare_enough = evidence.scale * (features.amount("shared_mass") - 1) + 1  # that no two records share it by chance
    ceiling = np.where(features.feature("compared") < _MOST_OF_A_RECORD, np.maximum(rare_enough, -9), np.inf)
    conflict = (features.feature("other_variant") > 0) & (features.feature("code_found") < 0.5)
    conflict |= (features.marks == OTHER_NAME) & reliable_names
    same = np.flatnonzero(features.feature("similarity") > 0.9999)
    same = same[(evidence.cells[sheet.x[same]] == evidence.cells[sheet.y[same]]).all(axis=1)]
    odds = np.where(conflict, np.minimum(sheet.odds, _CONFLICT_ODDS), sheet.odds)
    odds[same] = np.maximum(odds[same], _EQUAL_ODDS)
    return np.minimum(odds, ceiling, dtype=np.float32)
