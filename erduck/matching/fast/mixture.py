"""Latent classes of matches and of near misses, fitted to one task by expectation-maximisation.

Fields agree and disagree together: someone who moved differs in every address field, and a household shares them all.
A few classes of each sort capture that, where independent weights would count the same evidence many times.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel
from erduck.matching.fast.comparison import LEVEL, LEVELS, Comparison
from erduck.tables import Flags, Floats

_CLASSES = 4  # of each sort
_ITERATIONS = 10
_MOST_FIELDS = 16
_IMAGINED_PAIRS = 8.0


class Mixture(NamedTuple):
    fields: NDArray[np.intp]
    tables: NDArray[np.float64]  # symbol's place by symbol by class; the classes of matches come first
    sizes: NDArray[np.float64]  # each sort's add up to 1
    confidence: float

    def log_ratio(self, comparison: Comparison) -> Floats:
        """How much likelier each pair's levels are for a match than for a near miss."""
        symbols = _symbols(comparison, self.fields)
        none, ratios = np.empty(0, np.float32), np.empty(len(symbols), np.float32)
        _sweep(symbols, self.tables, self.sizes, none, none, none, 0.0, np.empty(2 * _CLASSES), self.tables, ratios)
        return np.clip(np.log(ratios), -9, 9) * np.float32(self.confidence)


def fit_mixture(
    comparison: Comparison, importance: Floats, likely: Floats, trust: Floats, undecided: Flags
) -> Mixture:
    """The `undecided` pairs are sorted anew in each iteration, and teach nothing about near misses.

    They are each record's best pair. Near misses are learned from the runners-up, so a pattern that is common among
    best pairs and rare among runners-up becomes a class of matches, whatever was thought of it before.
    """
    fields = np.argsort(-importance, kind="stable")[:_MOST_FIELDS]
    symbols = _symbols(comparison, fields)
    as_match, as_miss = likely * trust, (1 - likely) * trust * ~undecided
    usual = np.stack([np.bincount(column, minlength=LEVELS) + 0.3 for column in symbols.T])
    usual = (usual / usual.sum(axis=1, keepdims=True))[:, :, None]
    tables = np.concatenate([_seeds(symbols, weights, usual) for weights in (as_match, as_miss)], axis=2)
    sizes = np.full(2 * _CLASSES, 1 / _CLASSES)
    ratios, free = np.empty(len(symbols), np.float32), (undecided * trust).astype(np.float32)
    share = float((as_match[undecided].sum() + 1) / (free.sum() + 2))
    for iteration in range(_ITERATIONS):
        counts = np.zeros_like(tables)
        settled = iteration > 1 and undecided.any()  # the classes take shape first
        fixed = as_match * ~undecided if settled else as_match
        _sweep(symbols, tables, sizes, fixed, as_miss, free * settled, share, np.empty(2 * _CLASSES), counts, ratios)
        totals = counts[0].sum(axis=0)
        if settled:
            share = float((totals[:_CLASSES].sum() - fixed.sum() + 1) / (free.sum() + 2))
        sorts = np.split(counts, 2, axis=2)
        pooled = [(sort.sum(axis=2, keepdims=True) + usual) / (sort[0].sum() + 1) for sort in sorts]
        tables = np.concatenate([sort + _IMAGINED_PAIRS * pool for sort, pool in zip(sorts, pooled, strict=True)], axis=2)
        tables /= totals + _IMAGINED_PAIRS
        sizes = np.concatenate([(part + 1) / (part + 1).sum() for part in np.split(totals, 2)])
    support = min(as_match.sum(), as_miss.sum())
    return Mixture(fields, tables, sizes, float(support / (support + 50)))


def _symbols(comparison: Comparison, fields: NDArray[np.intp]) -> NDArray[np.uint8]:
    """The fields' levels, then grades of the whole records' similarity and of the rarest thing that they share."""
    symbols = np.empty((len(comparison.details), len(fields) + 2), np.uint8)
    symbols[:, 2:] = comparison.details[:, fields, LEVEL]
    symbols[:, 0] = np.minimum(comparison.likeness() * 10, 10)
    symbols[:, 1] = np.minimum(comparison.feature("rarest_shared") * 8, 8)
    return symbols


def _seeds(symbols: NDArray[np.uint8], weights: Floats, usual: NDArray) -> NDArray:
    """Each class starts near one pair; the pairs range from the least to the most similar."""
    tables = np.repeat(0.7 * usual, _CLASSES, axis=2)
    if len(symbols):
        order = np.argsort(symbols[:, 0], kind="stable")
        reached = np.cumsum(weights[order], dtype=np.float64)
        chosen = order[np.searchsorted(reached, reached[-1] * np.array([0.03, 0.25, 0.6, 0.95]))]
        tables[np.arange(len(usual))[:, None], symbols[chosen].T, np.arange(_CLASSES)] += 0.3
    return tables


@kernel
def _sweep(
    symbols: NDArray, tables: NDArray, sizes: NDArray, as_match: Floats, as_miss: Floats, free: Floats, share: float,
    joint: NDArray, counts: NDArray, ratios: Floats,
) -> None:  # fmt: skip
    """Write each pair's likelihood ratio. Given weights, also add the pair to the classes' counts."""
    for pair in range(len(symbols)):
        for kind in range(2 * _CLASSES):
            joint[kind] = sizes[kind]
        for place in range(symbols.shape[1]):
            for kind in range(2 * _CLASSES):
                joint[kind] *= tables[place, symbols[pair, place], kind]
        match = miss = 1e-300
        for kind in range(_CLASSES):
            match += joint[kind]
            miss += joint[_CLASSES + kind]
        ratios[pair] = min(max(match / miss, 1e-9), 1e9)
        if len(free):
            weight = as_match[pair] + free[pair] * share * match / (share * match + (1 - share) * miss)
            for kind in range(_CLASSES):
                joint[kind] *= weight / match
                joint[_CLASSES + kind] *= as_miss[pair] / miss
            for place in range(symbols.shape[1]):
                for kind in range(2 * _CLASSES):
                    counts[place, symbols[pair, place], kind] += joint[kind]
