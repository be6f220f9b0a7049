"""Checks the level of a link's scores against decoys, as a target-decoy search does.

A decoy is a matched record whose matches are hidden, so its best pair shows how a record with no match scores.
If the unmatched records score higher than the decoys, the excess are matches, and the level is too low. The reverse
shows nothing, since a decoy may have further matches that were missed.
"""

from collections.abc import Callable

import numpy as np

from erduck.arrays import evenly
from erduck.clustering.graph import components
from erduck.matching.fast.context import Judged
from erduck.matching.fast.network import WIDEST_LOGIT
from erduck.tables import Flags, Floats, Ints

_SHIFTS = np.arange(0, 3.1, 0.25)
_PRIOR = 0.01  # the share of the matches that a shift of 1 must gain; it grows with the shift's square
_FEW_MATCHES = 1_000  # added to them, since a few look-alikes among the unmatched records show no level
_ROUNDS, _ENOUGH = 4, 2_000  # a round hides at most a quarter of the matches, so that the context stays much the same
_NO_MATCH = -3.0  # a logit, below which the two distributions are made to agree
_CONTEXT_STEPS = 3  # a pair's score depends on no record that is further away

Rescore = Callable[[Judged, Judged], Floats]  # the first pairs' logits, were the second all that there is


def decoy_shift(sides: list[slice], judged: Judged, logits: Floats, rescore: Rescore) -> float:
    """What to add to the logits, so that the pairs that it lifts above 0 are more often true than not."""
    count = sides[-1].stop
    best, first = _best(count, judged, logits), components(count, *judged.pairs.take(logits > 0))
    gains = np.zeros(len(_SHIFTS))
    for side in sides:
        matched = side.start + np.flatnonzero(best[side] > 0)
        matched = matched[np.unique(first[matched], return_index=True)[1]]
        rounds = [matched[turn::_ROUNDS] for turn in range(min(1 + _ROUNDS * _ENOUGH // (len(matched) + 1), _ROUNDS))]
        decoys = np.concatenate([_decoys(own[evenly(len(own), _ENOUGH)], first, judged, rescore) for own in rounds])
        if not len(decoys):
            return 0.0
        low = min(np.median(decoys), _NO_MATCH)
        per_decoy = ((best[side] <= low).sum() + 1) / ((decoys <= low).sum() + 1)
        found, false = (len(own) - np.searchsorted(np.sort(own), -_SHIFTS, "right") for own in (best[side], decoys))
        gains += found - 2 * false * per_decoy
    return float(_SHIFTS[np.argmax(gains / ((best > 0).sum() + _FEW_MATCHES) - _PRIOR * _SHIFTS**2)])


def _decoys(records: Ints, first: Ints, judged: Judged, rescore: Rescore) -> Floats:
    """Each record's best logit without the rest of its component."""
    is_decoy, is_hidden = np.zeros((2, len(first)), np.bool_)
    is_decoy[records] = is_hidden[first[records]] = True
    is_left, is_near = ~_touching(judged, is_hidden[first] & ~is_decoy), is_decoy.copy()
    for _ in range(_CONTEXT_STEPS):
        around = np.flatnonzero(is_left & _touching(judged, is_near))
        is_near[judged.a[around]] = is_near[judged.b[around]] = True
    nearby = judged.take(around)
    asked = nearby.take(_touching(nearby, is_decoy))
    return _best(len(first), asked, rescore(asked, nearby))[records]


def _touching(judged: Judged, records: Flags) -> Flags:
    return records.take(judged.a) | records.take(judged.b)


def _best(count: int, judged: Judged, logits: Floats) -> Floats:
    best = np.full(count, -WIDEST_LOGIT, np.float32)
    for end in judged.pairs:
        np.maximum.at(best, end, logits)
    return best
