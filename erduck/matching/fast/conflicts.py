"""A pair's conflict: the weightiest field in which its records differ, beside how the task's matches differ there.

Where matches differ only by slips, Flat 2 is never Flat 3. Where they differ in every way, another number means little.
The context network weighs the one against the other.
"""

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import sigmoid
from erduck.compiled import kernel, positions, subroutine
from erduck.matching.fast.features import CONFLICT_FEATURES, CONFLICT_PROFILE, CONFLICTS, LEVEL_STEP, PROFILE, F
from erduck.matching.fast.pooling import TaskParameters
from erduck.tables import Flags, Floats

# How a field's two values differ: in no word, in words that only one has, in one token and no more, or in more.
DIFFERENCE = positions(("none", "extra", "word", "marker", "more"))
_URGENCY = np.array([0, 0.15, 1, 1.2, 1], np.float32)
_FEATURES = np.array([getattr(F, name) for name in CONFLICT_FEATURES])
_KINDS, _PROFILED = len(DIFFERENCE), len(CONFLICT_PROFILE)


def differences_in(fields: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Pair by field, from pairs' comparisons."""
    found = np.zeros(fields.shape[:2], np.uint8)
    _classify(fields, found)
    return found


def holds_text(of: dict[str, Floats]) -> Flags:
    """By field, from its PROFILE by name."""
    return of["code"] + of["quantity"] + of["date"] + of["position"] + of["mail"].round() == 0


def field_habits(parameters: TaskParameters, weights: Floats, sample: NDArray[np.uint8], logits: Floats) -> Floats:
    """By field, from 0 to 1: its weight, its CONFLICT_PROFILE, and how the sample's likely matches differ."""
    of, found = dict(zip(PROFILE, parameters.statistics.T, strict=False)), differences_in(sample)
    likely, sure = (
        sigmoid(2 * logits),
        sigmoid(2 * (logits - np.median(logits[logits > 0]) if (logits > 0).any() else logits)),
    )

    def rarity(pairs: Floats, differs: NDArray) -> NDArray:
        return -np.log(((pairs[:, None] * differs).sum(axis=0) + 0.5) / (pairs.sum() + 1)) / 6

    in_any_text = ((found == DIFFERENCE.more) & holds_text(of)).any(axis=1, keepdims=True)
    columns = [np.sqrt(weights), *(of[name] for name in CONFLICT_PROFILE)]
    columns += [rarity(pairs, found == kind) for pairs in (likely, sure) for kind in range(1, _KINDS)]
    columns += [np.broadcast_to(rarity(likely, in_any_text), len(weights))]
    return np.stack(columns, axis=1).clip(0, 1).astype(np.float32)


def conflicts_of(
    fields: NDArray[np.uint8], differences: NDArray, habits: Floats, by_level: Floats
) -> NDArray[np.uint8]:
    """Pair by CONFLICTS, scaled to 255, from pairs' comparisons."""
    found = np.zeros((len(fields), CONFLICTS), np.uint8)
    if fields.shape[1]:
        _describe(fields, differences, habits, by_level, found)
    return found


@subroutine
def _difference(fields: NDArray, pair: int, field: int) -> int:
    row = fields[pair, field]
    if row[F.equal] or not row[F.both]:
        return DIFFERENCE.none
    rarest = row[F.rarest_unshared_most] / 255
    is_one_word = row[F.unshared_mass_most] <= 255 * rarest / (rarest + 2) + 2
    is_short = row[F.length] < 40 or (row[F.extra_marker] > 0 and row[F.other_word_likeness] > 127)
    is_marker = row[F.other_marker] or row[F.extra_suffix] or row[F.moved_marker] or (row[F.other_word] and is_short)
    if (row[F.other_amount] or (is_marker and is_one_word)) and row[F.words_least]:
        return DIFFERENCE.marker
    if is_one_word and (row[F.other_word] or row[F.other_marker] or row[F.other_given_name]):
        return DIFFERENCE.word
    if row[F.rarest_unshared_least]:
        return DIFFERENCE.more
    return DIFFERENCE.extra if row[F.rarest_unshared_most] else DIFFERENCE.none


@kernel
def _classify(fields: NDArray, found: NDArray) -> None:
    for pair in range(len(fields)):
        for field in range(fields.shape[1]):
            found[pair, field] = _difference(fields, pair, field)


@kernel
def _describe(fields: NDArray, differences: NDArray, habits: Floats, by_level: Floats, found: NDArray) -> None:
    for pair in range(len(fields)):
        worst = kind = count = 0
        most, weight = -1.0, 0.0
        for field in range(fields.shape[1]):
            own = int(differences[pair, field])
            unlike = fields[pair, field, F.both] / 255 * (0.06 - 0.05 * fields[pair, field, F.edit_similarity] / 255)
            # A difference that the task's matches seldom have says most.
            seldom = habits[field, _PROFILED + max(own, 1)]
            score = (_URGENCY[own] * (0.2 + seldom) + unlike * 0.2) * (habits[field, 0] + 0.1)
            if score > most:
                worst, kind = field, own
            most = max(most, score)
            if own > DIFFERENCE.extra:
                count, weight = count + 1, weight + habits[field, 0] ** 2
        row, at = found[pair], _KINDS + 3
        row[kind], row[_KINDS], row[_KINDS + 1] = 255, int(255 * count / (count + 2)), int(255 * min(weight, 1))
        for feature in range(len(_FEATURES)):
            row[at + feature] = fields[pair, worst, _FEATURES[feature]]
        at += len(_FEATURES)
        for figure in range(habits.shape[1]):
            row[at + figure] = int(255 * habits[worst, figure])
        row[_KINDS + 2] = row[at + _PROFILED + kind] * (kind > 0)
        at += habits.shape[1]
        for figure in range(by_level.shape[2]):
            looked_up = by_level[worst, fields[pair, worst, F.level] // LEVEL_STEP, figure]
            row[at + figure] = int(min(max(128 + 64 * looked_up, 0), 255))
