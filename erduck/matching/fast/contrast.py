"""Logistic regression on the levels of a pair's fields."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel
from erduck.matching.fast.levels import LEVELS
from erduck.tables import Floats


def fit_contrast(levels: NDArray[np.uint8], likely: Floats, passes: int) -> Floats:
    """Field by level: log-odds that add up to those of the pair being `likely`."""
    contrast, odds = np.zeros((levels.shape[1], LEVELS), np.float32), np.zeros(len(likely), np.float32)
    _fit(np.ascontiguousarray(levels.T), likely, passes, contrast, odds, np.zeros((2, LEVELS)))
    return contrast


@kernel
def _fit(levels: NDArray, likely: Floats, passes: int, contrast: Floats, odds: Floats, sums: NDArray) -> None:
    """Newton steps, one field at a time."""
    for _ in range(passes):
        for field in range(len(levels)):
            for level in range(LEVELS):
                sums[0, level], sums[1, level] = -contrast[field, level], 1.0
            for pair in range(len(likely)):
                guess = 1 / (1 + np.exp(-odds[pair]))
                sums[0, levels[field, pair]] += likely[pair] - guess
                sums[1, levels[field, pair]] += guess * (1 - guess)
            for level in range(LEVELS):
                sums[0, level] = min(max(sums[0, level] / sums[1, level], -2.0), 2.0)
                contrast[field, level] += sums[0, level]
            for pair in range(len(likely)):
                odds[pair] += sums[0, levels[field, pair]]
