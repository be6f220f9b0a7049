"""ZeroER's model: a Gaussian each for matches and non-matches, with block covariance and shared correlations.

A missing value is left out of both densities. Taken as 0, it would split the pairs by which values they have.
"""

from typing import NamedTuple

import numpy as np

from erduck.arrays import sigmoid
from erduck.runtime import checkpoint

LEAST_PAIRS = 30
STARTING_CUT = 0.8
OVERLAP_GAIN = 0.1
MOST_ITERATIONS = 40
TOLERANCE = 1e-3


class Gaussian(NamedTuple):
    mean: np.ndarray
    whiteners: list[np.ndarray]  # per block: the inverse of its covariance's Cholesky factor

    def log_density(self, features: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
        total = np.zeros(len(features))
        for block, whitener in zip(blocks, self.whiteners, strict=True):
            white = (features[:, block] - self.mean[block]) @ whitener.T
            total += np.nan_to_num(np.log(whitener.diagonal()).sum() - np.einsum("ij,ij->i", white, white) / 2)
        return total


class Mixture(NamedTuple):
    blocks: list[np.ndarray]  # the features of each field, less the constant ones
    prior: float
    match: Gaussian
    non_match: Gaussian

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        ratio = self.match.log_density(features, self.blocks) - self.non_match.log_density(features, self.blocks)
        return ratio + np.log(self.prior / (1 - self.prior))


def fit_mixture(features: np.ndarray, fields: np.ndarray) -> Mixture | None:
    """Fit by EM, or None if the pairs cannot show two classes."""
    if len(features) < LEAST_PAIRS:
        return None
    present = ~np.isnan(features)
    filled = np.where(present, features, np.nansum(features, axis=0) / np.maximum(present.sum(0), 1))
    if not (varies := np.ptp(filled, axis=0) > 1e-9).any():
        return None
    blocks = [np.flatnonzero(varies & (fields == field)) for field in np.unique(fields[varies])]
    correlations = [np.atleast_2d(np.corrcoef(filled[:, block].T)) for block in blocks]
    belief = (_scaled(_scaled(filled).sum(1)) > STARTING_CUT).astype(np.float64)
    mixture = None
    for iteration in range(MOST_ITERATIONS):
        checkpoint(iteration / MOST_ITERATIONS)
        if not 0.5 < belief.sum() < len(belief) - 0.5:
            break
        mixture = Mixture(blocks, belief.mean(), *_maximise(features, belief, blocks, correlations))
        before, belief = belief, sigmoid(mixture.log_odds(features))
        if np.abs(belief - before).max() < TOLERANCE:
            break
    return mixture


def regularisation(gap: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """What to add to both classes' variances of each feature, in [0, 1], to raise their overlap by a fixed gain."""

    def overlap(extra: np.ndarray | float) -> np.ndarray:
        a, b = first + extra + 1e-12, second + extra + 1e-12
        return np.exp(-(gap**2) / (a + b)) / (a / b + b / a + 2)

    wanted, low, high = overlap(0) + OVERLAP_GAIN, np.zeros_like(gap), np.ones_like(gap)
    for _ in range(30):
        middle = (low + high) / 2
        enough = overlap(middle) >= wanted
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.minimum(high, gap**2 / 2 + 1e-4)  # where no amount would do, it must not drown the feature


def _maximise(
    features: np.ndarray, belief: np.ndarray, blocks: list[np.ndarray], correlations: list[np.ndarray]
) -> list[Gaussian]:
    weights = np.stack([belief, 1 - belief])
    known, totals = np.nan_to_num(features), weights @ ~np.isnan(features) + 1e-12
    means = weights @ known / totals
    variances = (weights @ known**2 / totals - means**2).clip(0)
    extra = regularisation(means[0] - means[1], *variances) + 1e-8

    def gaussian(mean: np.ndarray, deviation: np.ndarray) -> Gaussian:
        covariances = (
            correlation * np.outer(deviation[block], deviation[block]) + np.diag(extra[block])
            for block, correlation in zip(blocks, correlations, strict=True)
        )
        return Gaussian(mean, [np.linalg.inv(np.linalg.cholesky(covariance)) for covariance in covariances])

    return list(map(gaussian, means, np.sqrt(variances)))


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.min(0)) / np.maximum(np.ptp(values, axis=0), 1e-12)
