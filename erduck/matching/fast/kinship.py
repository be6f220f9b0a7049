"""Kinds of pairs, found in a task's own candidates by expectation-maximisation.

Fields agree together: a household shares the address fields, and someone who moved shares all but those. A kind says
how likely each field is to hold one underlying value in both records. Otherwise the field agrees only by chance, as
every field does among strangers. A kind counts as a kind of match as far as the networks think so of its pairs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel
from erduck.matching.fast.levels import EQUAL, LEVEL, LEVELS, MISSING, SIMILARITY, SURPRISE
from erduck.tables import Floats

Doubles = NDArray[np.float64]

_KINDS = 12  # half start from likely matches, and half from the other pairs
_ITERATIONS, _GUIDED_ITERATIONS = 14, 2
_MOST_FIELDS = 16


class Kinds(NamedTuple):
    fields: NDArray[np.intp]
    linked: Doubles  # field by kind: the chance that both records hold one underlying value
    noise: Doubles  # field by level: how two writings of one value compare
    by_chance: Doubles  # the same for strangers
    rarity: Doubles  # by surprise: one over the value's share
    sizes: Doubles  # pairs of each kind, and then of strangers
    verdicts: Doubles  # in the same order: the chance that they are matches
    fit: float  # the share of the scores' variance that the kinds explain; free text has no clear kinds

    def log_odds(self, details: NDArray[np.uint8]) -> Floats:
        chances = np.clip(self.sweep(details, np.empty(0, np.float32), False)[0], 1e-4, 1 - 1e-4)
        return np.log(chances / (1 - chances))

    def sweep(self, details: NDArray[np.uint8], likely: Floats, guided: bool) -> tuple[Floats, Doubles, Doubles]:
        """Each pair's chance of a match. Given `likely`, also what is needed to estimate the kinds anew."""
        chances, by_level = np.empty(len(details), np.float32), np.zeros((len(self.fields), LEVELS, 2, _KINDS))
        by_kind, scratch = np.zeros((2, _KINDS + 1)), np.empty((2, _MOST_FIELDS + 1))
        _sweep(*self[:-1], details, likely, guided, scratch[0], scratch[1], chances, by_level, by_kind)
        return chances, by_level, by_kind


def fit_kinds(
    details: NDArray[np.uint8], likely: Floats, importance: Floats, in_matches: Doubles, in_strangers: Doubles,
    scale: float, stands_for: float, all_pairs: float,
) -> Kinds:  # fmt: skip
    """Each of the sample's pairs `stands_for` so many of the task's candidates."""
    fields = np.argsort(-importance, kind="stable")[:_MOST_FIELDS]
    usual_noise = _shares(in_matches[fields] * np.where(np.arange(LEVELS) < 10, 1, 0.1))
    agrees = details[:, fields, SIMILARITY] > 127
    linked = np.hstack([_seeds(agrees, weights) for weights in (likely, 1 - likely)])
    sizes = np.append(np.full(_KINDS, 1 + stands_for * len(details) / _KINDS), all_pairs + 1)
    rarity = np.exp(scale * np.arange(256) / 255)
    kinds = Kinds(fields, linked, usual_noise, in_strangers[fields], rarity, sizes, np.zeros(_KINDS + 1), 0.0)
    for iteration in range(_ITERATIONS if len(details) else 0):
        _, by_level, (members, matches) = kinds.sweep(details, likely, iteration < _GUIDED_ITERATIONS)
        compared, same = by_level[:, EQUAL:].sum(axis=1).swapaxes(0, 1)
        share = (matches + 0.05) / (members + 0.5)
        mean = float(likely.mean())
        kinds = kinds._replace(
            linked=(same + 0.5) / (compared + 1),
            noise=_shares(by_level[:, :, 1].sum(axis=2) + usual_noise),
            sizes=np.append(1 + stands_for * members[:-1], all_pairs + 1),
            verdicts=share**3 / (share**3 + (1 - share) ** 3),  # a kind is mostly one or the other
            fit=min(1.0, float((members * (share - mean) ** 2).sum() / (len(likely) * likely.var() + 1))),
        )
    return kinds


def _shares(counts: Doubles) -> Doubles:
    return counts / counts.sum(axis=1, keepdims=True)


def _seeds(agrees: NDArray[np.bool_], weights: Floats) -> Doubles:
    """Patterns of agreement that are frequent, and far from those chosen before."""
    bits = np.arange(agrees.shape[1])
    counts = np.bincount(agrees @ (1 << bits), weights, minlength=1)
    patterns = np.append(np.flatnonzero(counts), 0)
    distance, chosen = np.full(len(patterns), len(bits)), []
    for _ in range(_KINDS // 2):
        chosen.append(patterns[np.argmax(counts[patterns] * distance**2)])
        distance = np.minimum(distance, np.bitwise_count(patterns ^ chosen[-1]))
    return 0.1 + 0.8 * (np.array(chosen) >> bits[:, None] & 1)


@kernel
def _sweep(
    fields: NDArray, linked: Doubles, noise: Doubles, by_chance: Doubles, rarity: Doubles, sizes: Doubles,
    verdicts: Doubles, details: NDArray, likely: Floats, guided: bool, joint: Doubles, ratios: Doubles,
    chances: Floats, by_level: Doubles, by_kind: Doubles,
) -> None:  # fmt: skip
    """While `guided`, a pair belongs to the first half of the kinds as far as it is likely to be a match."""
    for pair in range(len(details)):
        for kind in range(_KINDS + 1):
            joint[kind] = sizes[kind]
        for place in range(len(fields)):
            level = details[pair, fields[place], LEVEL]
            ratio = noise[place, EQUAL] * rarity[details[pair, fields[place], SURPRISE]]
            if level != EQUAL:
                ratio = 1.0 if level == MISSING else min(ratio, noise[place, level] / by_chance[place, level])
            ratios[place] = ratio
            for kind in range(_KINDS):
                joint[kind] *= 1 + linked[place, kind] * (ratio - 1)
        first = second = chance = 0.0
        for kind in range(_KINDS + 1):
            first += joint[kind] * (kind < _KINDS // 2)
            second += joint[kind] * (kind >= _KINDS // 2)
            chance += joint[kind] * verdicts[kind]
        chances[pair] = chance / (first + second)
        if not len(likely):
            continue
        of_first, of_second = 1 / (first + second), 1 / (first + second)
        if guided:
            of_first, of_second = likely[pair] / first, (1 - likely[pair]) / second
        for kind in range(_KINDS + 1):
            joint[kind] *= of_first if kind < _KINDS // 2 else of_second
            by_kind[0, kind] += joint[kind]
            by_kind[1, kind] += joint[kind] * likely[pair]
        for place in range(len(fields)):
            level, ratio = details[pair, fields[place], LEVEL], ratios[place]
            for kind in range(_KINDS if level != MISSING else 0):
                link = linked[place, kind]
                by_level[place, level, 0, kind] += joint[kind]
                by_level[place, level, 1, kind] += joint[kind] * link * ratio / (1 + link * (ratio - 1))
