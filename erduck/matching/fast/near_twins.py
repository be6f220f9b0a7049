"""Near twins: pairs that are alike but for one token, in a task whose matches never differ so.

The networks hedge between tables whose matches differ only by slips, where Flat 2 is never Flat 3, and tables whose
matches differ in every way. The task's own matches show which kind it is.
"""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, positions, subroutine
from erduck.matching.fast.features import PROFILE, F
from erduck.tables import Floats

# How a field's two values differ: not in any word, in one token and no more, or in more.
_DIFFERENCE = positions(("none", "word", "marker", "more"))

_ENOUGH_PAIRS = 20
_TIDY_SHARE = 0.04  # of a tidy task's matches, at most so many differ in more than one token
_RARE_SHARE = 0.15  # a token that differs in more of the matches is a habit of the sources, such as a legal form
_GIVEN_NAME_SHARE = 0.3
_TWIN_FIELDS = 2  # a pair that differs in more, as after a removal, is no near twin and is left to the networks
_PENALTY, _PENALTY_AMONG_FEW = 8.0, 12.0


def token_penalties(statistics: Floats, matches: NDArray[np.uint8]) -> Floats:
    """By field and difference: what it costs a pair's logit. `matches` are the comparisons of a sample's matches."""
    of, is_few = dict(zip(PROFILE, statistics.T, strict=False)), len(matches) < _ENOUGH_PAIRS
    found = np.zeros(matches.shape[:2], np.uint8)
    _classify(matches, found)
    is_text = of["code"] + of["quantity"] + of["date"] + of["position"] + of["mail"].round() == 0
    can_distinguish = is_text | (of["date"] > 0)  # a phone number or a mail address may simply have changed
    has_token = ((found == _DIFFERENCE.word) | (found == _DIFFERENCE.marker)) & can_distinguish
    others = found[~has_token.any(axis=1)]
    is_tidy = ((others == _DIFFERENCE.more) & is_text).any(axis=1).sum() <= _TIDY_SHARE * len(others)
    is_rare = has_token.sum(axis=0) <= _RARE_SHARE * len(found)
    penalties = np.zeros((len(statistics), len(_DIFFERENCE)), np.float32)
    # A few rows cannot show a habit, so there only a marker or another given name counts.
    penalties[:, _DIFFERENCE.word] = by_word = (is_rare & (not is_few)) | (of["given_names"] > _GIVEN_NAME_SHARE)
    penalties[:, _DIFFERENCE.marker] = by_word | is_few
    return penalties * np.float32((_PENALTY_AMONG_FEW if is_few else _PENALTY) * is_tidy) * can_distinguish[:, None]


def penalty_of(fields: NDArray[np.uint8], penalties: Floats) -> Floats:
    """From pairs' comparisons."""
    found = np.zeros(len(fields), np.float32)
    if penalties.any():
        _penalise(fields, penalties, found)
    return found


@subroutine
def _difference(fields: NDArray, pair: int, field: int) -> int:
    row = fields[pair, field]
    rarest = row[F.rarest_unshared_most] / 255
    is_one_word = row[F.unshared_mass_most] <= 255 * rarest / (rarest + 2) + 2
    is_short = row[F.length] < 40 or (row[F.extra_marker] > 0 and row[F.other_word_likeness] > 127)
    is_marker = row[F.other_marker] or row[F.extra_suffix] or row[F.moved_marker] or (row[F.other_word] and is_short)
    if (row[F.other_amount] or (is_marker and is_one_word)) and row[F.words_least]:
        return _DIFFERENCE.marker
    if is_one_word and (row[F.other_word] or row[F.other_marker] or row[F.other_given_name]):
        return _DIFFERENCE.word
    return _DIFFERENCE.more if row[F.rarest_unshared_least] else _DIFFERENCE.none


@kernel
def _classify(fields: NDArray, found: NDArray) -> None:
    for pair in range(len(fields)):
        for field in range(fields.shape[1]):
            found[pair, field] = _difference(fields, pair, field)


@kernel
def _penalise(fields: NDArray, penalties: Floats, found: Floats) -> None:
    for pair in range(len(fields)):
        penalty, differing = 0.0, 0
        for field in range(fields.shape[1]):
            difference = _difference(fields, pair, field)
            penalty, differing = max(penalty, penalties[field, difference]), differing + (difference > 0)
        found[pair] = penalty * (differing <= _TWIN_FIELDS)
