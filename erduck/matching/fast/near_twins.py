"""Near twins: pairs that are alike but for one token, in a task whose matches never differ so.

The networks hedge between tables whose matches differ only by slips, where Flat 2 is never Flat 3, and tables whose
matches differ in every way. The task's own matches show how far it is of the first kind.
"""

import numpy as np
from numpy.typing import NDArray

from erduck.matching.fast.conflicts import DIFFERENCE, differences_in, holds_text
from erduck.matching.fast.features import PROFILE
from erduck.tables import Floats

# Each is the range over which the penalty fades.
_FEW_MATCHES = (12, 28)
_LOOSE_SHARE = (0.03, 0.08)  # of the matches, that differ in more than one token
_TOKEN_SHARE = (0.1, 0.25)  # a token that differs more often is a habit of the sources, such as a legal form
_GIVEN_NAME_SHARE = (0.2, 0.35)
_TWIN_FIELDS = 2  # a pair that differs in more, as after a removal, is no near twin and is left to the networks
_PENALTY, _PENALTY_AMONG_FEW = 7.0, 12.0
_OWN_SHARE = np.float32(2 / 3)  # of the penalty, that a pair's own logit must make up for


def token_penalties(statistics: Floats, matches: NDArray[np.uint8]) -> Floats:
    """By field and difference: what it costs a pair's logit. `matches` are the comparisons of a sample's matches."""
    of, found = dict(zip(PROFILE, statistics.T, strict=False)), differences_in(matches)
    is_text = holds_text(of)
    can_distinguish = is_text | (of["date"] > 0)  # a phone number or a mail address may simply have changed
    has_token = ((found == DIFFERENCE.word) | (found == DIFFERENCE.marker)) & can_distinguish
    others = found[~has_token.any(axis=1)]
    loose = ((others == DIFFERENCE.more) & is_text).any(axis=1).sum() / max(len(others), 1)
    few, rare = (
        np.interp(len(found), _FEW_MATCHES, (1, 0)),
        np.interp(has_token.sum(axis=0) / max(len(found), 1), _TOKEN_SHARE, (1, 0)),
    )
    penalties = np.zeros((len(statistics), len(DIFFERENCE)), np.float32)
    # A few rows cannot show a habit, so there only a marker or another given name counts.
    penalties[:, DIFFERENCE.word] = np.maximum(
        rare * (1 - few), np.interp(of["given_names"], _GIVEN_NAME_SHARE, (0, 1))
    )
    penalties[:, DIFFERENCE.marker] = np.maximum(penalties[:, DIFFERENCE.word], np.maximum(few, rare))
    size = (_PENALTY + few * (_PENALTY_AMONG_FEW - _PENALTY)) * np.interp(loose, _LOOSE_SHARE, (1, 0))
    return penalties * np.float32(size) * can_distinguish[:, None]


def penalty_of(differences: NDArray[np.uint8], penalties: Floats) -> Floats:
    """From pairs' differences by field."""
    found, differing = np.zeros(len(differences), np.float32), np.zeros(len(differences), np.int16)
    for column, own in zip(differences.T, penalties, strict=True) if penalties.any() else ():
        np.maximum(found, own[column], out=found)
        differing += column > DIFFERENCE.extra
    return found * (differing <= _TWIN_FIELDS)


def held_back(in_context: Floats, own: Floats, penalty: Floats) -> Floats:
    """Having no competitor cannot save a near twin, but its other fields can, if they leave no doubt."""
    return np.maximum(in_context - penalty, np.minimum(in_context, own - _OWN_SHARE * penalty))
