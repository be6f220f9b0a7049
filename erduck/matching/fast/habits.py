"""How clear and how tidy a task's matches are, and what follows for its other pairs.

The networks hedge between tables whose matches differ only by slips, where Flat 2 is never Flat 3, and tables whose
matches differ in every way. The task's own sure matches show which kind it is.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, positions
from erduck.matching.fast.features import FIELD, PROFILE
from erduck.tables import Flags, Floats

F = positions(FIELD)
# How a field's two values differ: not in any word, in one token and no more, or in more.
SAME, ONE_TOKEN, ONE_MARKER, MORE = range(4)

_ENOUGH_MATCHES = 20
_FEW_PAIRS = 200  # a table with more candidates and no sure match most likely has no duplicates
_TIDY_SHARE = 0.04  # of a tidy task's matches, at most so many differ in more than one token
_RARE_SHARE = 0.15  # a token that differs in more of the matches is a habit of the sources, such as a legal form
_GIVEN_NAME_SHARE = 0.3
_PENALTY, _CEILING = 8.0, -1.0
_BORDERLINE, _OVERRULING = 1.0, 2.0  # where matches barely pass, a context this sure may save those that barely fail
_DOUBTFUL, _CLEAR = 2.0, 4.0  # the logit of the weakest fifth of the matches
_BENEFIT_OF_DOUBT = (1.0, 1.2)  # between two tables and within one; left-out families are underrated by this much
_BENEFIT_WITH_NO_MATCH = 2.5  # a task with no sure match to learn from is underrated most


class Habits(NamedTuple):
    distinguishing: Flags  # by field and difference: whether that difference speaks against a match here
    is_small: bool
    lift: float  # how far its context may raise a pair that its own fields speak against
    overruling: float  # the logit in context from which it may all the same
    benefit: float

    @classmethod
    def of(cls, profile: Floats, fields: NDArray[np.uint8], logits: Floats, within: bool) -> "Habits":
        """From a sample's comparisons, and their logits by their fields."""
        of, matches = dict(zip(PROFILE, profile.T, strict=True)), logits > 0
        found, is_small = differences(fields[matches]), matches.sum() < _ENOUGH_MATCHES
        is_text = of["code"] + of["quantity"] + of["date"] + of["position"] + of["mail"].round() == 0
        can_distinguish = is_text | (of["date"] > 0)  # a phone number or a mail address may simply have changed
        has_token = ((found == ONE_TOKEN) | (found == ONE_MARKER)) & can_distinguish
        others = found[~has_token.any(axis=1)]
        is_tidy = ((others == MORE) & is_text).any(axis=1).sum() <= _TIDY_SHARE * len(others)
        is_rare = has_token.sum(axis=0) <= _RARE_SHARE * len(found)
        distinguishing = np.zeros((len(profile), MORE + 1), np.bool_)
        # A few rows cannot show a habit, so there only a marker or another given name counts.
        distinguishing[:, ONE_TOKEN] = (is_rare & ~is_small) | (of["given_names"] > _GIVEN_NAME_SHARE)
        distinguishing[:, ONE_MARKER] = distinguishing[:, ONE_TOKEN] | is_small
        distinguishing &= can_distinguish[:, None] & is_tidy
        weakest = np.quantile(logits[matches], 0.2) if len(found) else _CLEAR
        doubt = 0.0 if is_tidy else float(np.clip((_CLEAR - weakest) / (_CLEAR - _DOUBTFUL), 0, 1))
        benefit = doubt * _BENEFIT_OF_DOUBT[within] * (not is_small)
        if not len(found) and (not within or len(logits) <= _FEW_PAIRS):
            benefit = _BENEFIT_WITH_NO_MATCH
        overruling = _OVERRULING if weakest < _BORDERLINE and not is_small else np.inf
        return cls(distinguishing, is_small, doubt / (1.01 - doubt), overruling, benefit)

    def is_distinguished(self, fields: NDArray[np.uint8]) -> Flags:
        if not self.distinguishing.any():
            return np.zeros(len(fields), np.bool_)
        return np.asarray(self.distinguishing[np.arange(fields.shape[1]), differences(fields)].any(axis=1))

    def applied(self, own: Floats, in_context: Floats, is_distinguished: Flags) -> Floats:
        held_back = np.clip(own + self.lift, in_context - self.overruling, in_context)
        logits = np.where(own < 0, held_back, in_context) + self.benefit
        lowered = np.minimum(logits - _PENALTY, _CEILING if self.is_small else np.inf)
        return np.where(is_distinguished, lowered, logits).astype(np.float32)


def differences(fields: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Pair by field."""
    found = np.zeros(fields.shape[:2], np.uint8)
    _classify(fields, found)
    return found


@kernel
def _classify(fields: NDArray, found: NDArray) -> None:
    for pair in range(len(fields)):
        for field in range(fields.shape[1]):
            row = fields[pair, field]
            rarest = row[F.rarest_unshared_most] / 255
            is_one_word = row[F.unshared_mass_most] <= 255 * rarest / (rarest + 2) + 2
            is_short = row[F.length] < 40 or (row[F.extra_marker] > 0 and row[F.other_word_likeness] > 127)
            is_marker = (
                row[F.other_marker] or row[F.extra_suffix] or row[F.moved_marker] or (row[F.other_word] and is_short)
            )
            if (row[F.other_amount] or (is_marker and is_one_word)) and row[F.words_least]:
                found[pair, field] = ONE_MARKER
            elif is_one_word and (row[F.other_word] or row[F.other_marker] or row[F.other_given_name]):
                found[pair, field] = ONE_TOKEN
            elif row[F.rarest_unshared_least]:
                found[pair, field] = MORE
