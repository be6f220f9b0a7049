"""Bounds that hold whatever the networks say. Equal records match; relatives, variants and vague records do not."""

from typing import NamedTuple

import numpy as np

from erduck.arrays import evenly
from erduck.matching.fast.comparison import NAMESAKE, OTHER_PERSON, VOUCHED
from erduck.matching.fast.evidence import Evidence
from erduck.matching.fast.sheet import Sheet
from erduck.tables import Flags, Floats

_MOST_OF_A_RECORD = 0.6  # of the fields' importance
_EQUAL_ODDS, _SAME_WORDS_ODDS, _CONFLICT_ODDS = 4.0, 2.0, -1.0
_WITHIN_LIFT = 1.5  # within one table, being a record's nearest says little


class Limits(NamedTuple):
    evidence: Evidence
    reliable_names: bool
    lift: float  # how far the task's statistics may raise a pair above its own evidence

    @classmethod
    def of(cls, evidence: Evidence, sheet: Sheet, within: bool) -> "Limits":
        """Vouched pairs show how often one person is written with two names or ages. Relatives come on top of that."""
        marks, alike = sheet.comparison.marks, sheet.comparison.feature("similarity") > 0.55
        sure, likely = (
            np.bincount(marks[which], minlength=4) for which in (alike & (sheet.alone > 0), sheet.alone > -1)
        )
        rate = sure[OTHER_PERSON | VOUCHED] / (sure[VOUCHED] + 1)
        reliable = bool(
            sure[OTHER_PERSON | VOUCHED] < 10 or (rate < 0.08 and 3 * rate * likely[0] < likely[OTHER_PERSON])
        )
        lift = 0.6 * float(np.log(len(evidence.cells) + 1))
        return cls(evidence, reliable, min(lift, _WITHIN_LIFT) if within else lift)

    def in_view_of(self, sheet: Sheet) -> "Limits":
        """Where nearly all matches are clear by their own evidence, a doubtful pair is not one of them."""
        matches = sheet.alone[sheet.odds > 0]
        weakest = float(np.percentile(matches[evenly(len(matches), 5_000)], 10)) if len(matches) >= 20 else 0
        return self._replace(lift=self.lift * min(max((4.5 - weakest) / 2.5, 0), 1))

    def bounded(self, sheet: Sheet, odds: Floats, support: Floats | float) -> Floats:
        """`support` is what common neighbours say for each pair."""
        pair = sheet.comparison
        odds = np.where(self._in_conflict(sheet), np.minimum(odds - 2, _CONFLICT_ODDS), odds)
        odds = np.minimum(odds, sheet.alone + self.lift + 3 * support)
        same = np.flatnonzero((pair.feature("words_shared_least") > 0.999) & (pair.feature("similarity") > 0.6))
        equal = (self.evidence.cells[sheet.x[same]] == self.evidence.cells[sheet.y[same]]).all(axis=1)
        odds[same] = np.maximum(odds[same], np.where(equal, _EQUAL_ODDS, _SAME_WORDS_ODDS))
        rare_enough = self.evidence.scale * (pair.amount("shared_mass") - 1) + 1  # not to be shared by chance
        ceiling = np.where(pair.feature("compared") < _MOST_OF_A_RECORD, np.maximum(rare_enough, -9), np.inf)
        return np.minimum(odds, ceiling, dtype=np.float32)

    def _in_conflict(self, sheet: Sheet) -> Flags:
        pair = sheet.comparison
        variants = (pair.feature("other_variant") > 0) & (pair.feature("code_found") < 0.5)
        return variants | ((pair.marks >= NAMESAKE) | (pair.marks == OTHER_PERSON)) & self.reliable_names
