"""Patterns of agreement: the fields in which a pair differs and how, and what the task's other such pairs are like.

People who moved and people who live together can get the same logit. But those who live together often have a better
match elsewhere, and those who moved never have, so each pattern is pooled apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import sigmoid
from erduck.compiled import kernel, positions
from erduck.matching.fast.features import LEVEL_STEP, LEVELS, F
from erduck.tables import Floats, Ints

MOST_FIELDS = 8  # two bits for each
SAME, NEAR, ONE_TOKEN, OTHER = range(4)  # near: a close number, or further words on one side only
SLOTS = 4093  # a prime, so that the patterns of many fields spread evenly
POOLED = positions(
    ("pairs", "share", "likely", "best", "chained", "overlap", "beaten_a", "beaten_b", "decoy_a", "decoy_b")
)

_NEAR_LEVEL = LEVELS - 4
_PER_PATTERN = 50  # pairs that are sampled of each, where it has so many
_PLAUSIBLE = -6.0  # the logit from which a pair counts in its pattern


class Patterns(NamedTuple):
    pooled: Floats  # by slot and POOLED
    rarities: Floats  # by field and difference: how seldom the likely matches differ so, as the log of their share

    @classmethod
    def none(cls) -> "Patterns":
        return cls(np.zeros((SLOTS, len(POOLED)), np.float32), np.zeros((MOST_FIELDS, 4), np.float32))

    def learn(
        self,
        patterns: NDArray[np.uint16],
        logits: Floats,
        stands_for: Floats,
        figures: dict[str, Floats],
        matched: Floats,
    ) -> None:
        """`figures` are by pair. `matched` is each table's share of records with a match: as many decoys are beaten."""
        slots, weights, likely = patterns % SLOTS, stands_for * sigmoid(logits - _PLAUSIBLE), sigmoid(logits)
        counts, matches = np.bincount(slots, weights, SLOTS), (stands_for * likely).sum() + 2
        usual = {"likely": 0.3, "beaten_a": matched[0], "beaten_b": matched[1]}
        for name, figure in (figures | {"likely": likely}).items():
            sums = np.bincount(slots, weights * figure, SLOTS) + usual.get(name, 0)
            self.pooled[:, getattr(POOLED, name)] = sums / (counts + 1)
        self.pooled[:, POOLED.pairs] = counts
        self.pooled[:, POOLED.share] = np.log((counts + 0.5) / matches) / 4
        for end, share in enumerate(matched):
            self.pooled[:, POOLED.decoy_a + end] = np.log(
                (self.pooled[:, POOLED.beaten_a + end] + 0.01) / (share + 0.01)
            )
        for field, differences in enumerate(differences_of(patterns).T):
            differing = np.bincount(differences, stands_for * likely, 4)
            self.rarities[field, NEAR:] = -np.log((differing[NEAR:] + 0.5) / matches)


def stratified(patterns: NDArray[np.uint16], size: int) -> tuple[NDArray, Floats]:
    """About `size` pairs and more of each rare pattern, with the number of pairs that each one stands for."""
    slots = patterns % SLOTS
    shares = np.clip(_PER_PATTERN / (np.bincount(slots, minlength=SLOTS) + 1e-9), size / max(len(slots), 1), 1)
    draws = np.arange(len(slots), dtype=np.uint32) * np.uint32(0x9E3779B1)  # spread evenly by the golden ratio
    chosen = np.flatnonzero(draws <= (shares * 0xFFFFFFFF).astype(np.uint32)[slots])
    return chosen, (1 / shares).astype(np.float32)[slots[chosen]]


def patterns_of(fields: NDArray[np.uint8], leading: Ints) -> NDArray[np.uint16]:
    """From pairs' comparisons, in the fields that are `leading`."""
    patterns = np.zeros(len(fields), np.uint16)
    _classify(fields, leading, patterns)
    return patterns


def differences_of(patterns: NDArray[np.uint16]) -> NDArray:
    """Pair by leading field."""
    return patterns[:, None] >> 2 * np.arange(MOST_FIELDS, dtype=np.uint16) & 3


@kernel
def _classify(fields: NDArray, leading: Ints, patterns: NDArray) -> None:
    for pair in range(len(fields)):
        for place, field in enumerate(leading):
            if not fields[pair, field, F.both] or not fields[pair, field, F.rarest_unshared_most]:
                is_far = fields[pair, field, F.both] and fields[pair, field, F.level] <= 2 * LEVEL_STEP
                difference = OTHER if is_far else SAME
            elif fields[pair, field, F.one_marker] or fields[pair, field, F.one_word]:
                difference = ONE_TOKEN
            elif fields[pair, field, F.near_in_rank]:
                difference = NEAR if fields[pair, field, F.level] >= _NEAR_LEVEL * LEVEL_STEP else OTHER
            else:
                difference = OTHER if fields[pair, field, F.rarest_unshared_least] else NEAR
            if fields[pair, field, F.one_marker]:  # one that has moved leaves no word unshared
                difference = ONE_TOKEN
            patterns[pair] |= difference << 2 * place
