"""Ranks candidates at a fraction of a comparison's cost, so that those like a sample's clear non-matches get none."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_count, int64, kernel, prefetch
from erduck.pairs import Scored
from erduck.profiles.records import Records
from erduck.runtime import in_chunks
from erduck.tables import Flags, Floats, Ints

FREE_COMPARISONS = 40_000  # the best so many by grades, and by tokens, are compared whatever the sample says

_LOST_SHARE = 0.003  # of the sample's doubtful pairs
_NEARBY_FIELDS = 8  # how far away a misplaced value is looked for
_CELLS_PER_CHUNK = 400_000
_EQUAL, _ALIKE, _ELSEWHERE, _GRADES = 1, 6, 12, 13  # missing, five grades of rarity, six of likeness, and misplaced
_NEWTON_STEPS = 8


def screen(records: Records, found: Scored, sampled: Ints, doubtful: Flags) -> Flags:
    """Which candidates to compare. `doubtful` says which of the sampled ones turned out to deserve it."""
    if len(found.a) <= FREE_COMPARISONS:
        return np.ones(len(found.a), np.bool_)
    sketches, width = np.zeros(len(records.values), np.int64), len(records.kinds) + 1
    in_chunks(lambda start, stop: _sketch(records, sketches, start, stop), len(sketches) - 1, 50_000)

    def graded(pairs: Scored, weights: Floats) -> tuple[NDArray[np.uint8], Floats]:
        grades, logits = np.empty((len(pairs.a), width), np.uint8), np.zeros(len(pairs.a), np.float32)
        _grade(records.cells, sketches, pairs, weights, grades, logits)
        return grades, logits

    weights = np.zeros((width, _GRADES), np.float32)
    _regress(
        graded(found.take(sampled), weights)[0],
        doubtful,
        weights,
        np.zeros(len(sampled), np.float32),
        np.zeros((2, _GRADES)),
    )
    parts = in_chunks(
        lambda start, stop: graded(found.take(slice(start, stop)), weights)[1],
        len(found.a),
        1 + _CELLS_PER_CHUNK // width,
    )
    logits = np.concatenate(parts)
    needed = np.quantile(logits[sampled][doubtful], _LOST_SHARE, method="lower") if doubtful.any() else np.inf
    by_grades, by_tokens = (np.partition(own, -FREE_COMPARISONS)[-FREE_COMPARISONS] for own in (logits, found.score))
    return (logits >= min(needed, by_grades)) | (found.score > by_tokens)


@kernel
def _sketch(records: Records, sketches: NDArray, start: int, stop: int) -> None:
    """A value's letter pairs as a set of 55 bits, above its rarity in 8. A missing value's sketch is the last, 0."""
    for value in range(start, stop):
        previous, sketch, latin = 0, 0, records.values[value].latin
        for at in range(records.values[latin].first_letter, records.values[latin + 1].first_letter):
            sketch |= 1 << ((previous * 40503 + records.letters[at]) * 0x9E3779B1 >> 8 & 0xFFFF) * 55 // 0x10000
            previous = int64(records.letters[at])
        sketches[value] = sketch << 8 | int(records.values[value].rarity * 4.99)


@kernel
def _grade(cells: Ints, sketches: NDArray, pairs: Scored, weights: Floats, grades: NDArray, logits: Floats) -> None:
    """Grade each field roughly, and last the similarity by tokens, and add up the grades' weights."""
    width, (x, y, similarity), last = cells.shape[1], pairs, len(logits) - 1
    for pair in range(len(x)):
        prefetch(cells, y[min(pair + 8, last)] * int64(width))
        for field in range(width):
            prefetch(sketches, cells[y[min(pair + 3, last)], field])
            mine, theirs = cells[x[pair], field], cells[y[pair], field]
            if min(mine, theirs) < 0:
                grade = 0
            elif mine == theirs:
                grade = _EQUAL + (sketches[mine] & 255)
            else:
                one, other = sketches[mine] >> 8, sketches[theirs] >> 8
                grade = _ALIKE + int(
                    np.float32(11.9) * bit_count(one & other) / (bit_count(one) + bit_count(other) + 1)
                )
                for near in range(
                    max(0, field - _NEARBY_FIELDS), min(width, field + _NEARBY_FIELDS) * (grade < _ALIKE + 2)
                ):
                    grade = _ELSEWHERE if sketches[cells[y[pair], near]] >> 8 == one else grade
            grades[pair, field] = grade
        grades[pair, width] = int(np.sqrt(min(similarity[pair], 1)) * (_GRADES - 1))
        for field in range(width + 1):
            logits[pair] += weights[field, grades[pair, field]]


@kernel
def _regress(grades: NDArray, doubtful: Flags, weights: Floats, logits: Floats, sums: NDArray) -> None:
    """Logistic regression, by Newton steps on one field at a time."""
    for _ in range(_NEWTON_STEPS):
        for field in range(grades.shape[1]):
            for grade in range(_GRADES):
                sums[0, grade], sums[1, grade] = -weights[field, grade], 1.0
            for pair in range(len(logits)):
                guess = 1 / (1 + np.exp(-logits[pair]))
                sums[0, grades[pair, field]] += doubtful[pair] - guess
                sums[1, grades[pair, field]] += guess * (1 - guess)
            for grade in range(_GRADES):
                sums[0, grade] = min(max(sums[0, grade] / sums[1, grade], -2.0), 2.0)
                weights[field, grade] += sums[0, grade]
            for pair in range(len(logits)):
                logits[pair] += sums[0, grades[pair, field]]
