"""Draws pairs from tasks, each weighed by what it does to its task's F1, and fits networks to them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import sigmoid
from erduck.tables import Floats
from training.network import SetNetwork, Trainer, batch_of

PAIRS = 16  # of each task in a batch
REFRESH_EVERY = 100  # steps

_TASKS = 96
_HOPELESS_LOSS = 3.0  # beyond it, a task pulls no harder for being further off

Rng = np.random.Generator


class Drawn(NamedTuple):
    """Pairs of one task, in random order and weighted to stand for all, with what the network was told."""

    statistics: Floats
    members: NDArray[np.float16]  # member by pair by feature
    own: Floats
    start: Floats
    is_match: Floats
    weights: Floats
    loss: float  # of the verdicts that they were drawn by

    def block(self, place: float, weight: float) -> tuple[NDArray, ...]:
        at = slice(first := PAIRS * int(place * (len(self.weights) // PAIRS)), first + PAIRS)
        return (
            self.statistics,
            self.members[:, at],
            self.own[at],
            self.start[at],
            self.is_match[at],
            self.weights[at] * weight,
        )


def draw(logits: Floats, is_match: Floats, records: int, most: int, rng: Rng) -> tuple[NDArray, Floats, float]:
    """Positions, most often of errors; weights whose mean loss is the task's per match, as F1 is; and that loss."""
    error = np.sqrt(abs(sigmoid(0.7 * logits.astype(np.float64)) - is_match)) + 0.01 + 0.1 * is_match
    count = PAIRS * min(most // PAIRS, 1 + len(error) // 4)
    chosen = np.searchsorted(np.cumsum(error), (rng.permutation(count) + rng.random(count)) / count * error.sum())
    chosen = chosen.clip(0, len(error) - 1)
    weights = error.sum() / error[chosen] / (is_match.sum() + 1.5 + 0.01 * records)
    loss = np.mean(weights * np.logaddexp(0, logits[chosen] * (1 - 2 * is_match[chosen])))
    return chosen, weights.astype(np.float32), float(loss)


def fit(
    trainer: Trainer,
    drawn: list[list[Drawn]],
    shares: NDArray,
    rng: Rng,
    refresh: Callable[[int], None] | None = None,
) -> SetNetwork:
    """`drawn` and `shares` are by example."""
    trainer.standardise(batch_of([runs[-1].block(0, 1) for runs in drawn[::5] if runs]))
    for step in range(0, trainer.steps, REFRESH_EVERY):
        if refresh:
            refresh(step)
        if not step or (refresh and step % (5 * REFRESH_EVERY) == 0):
            chances, corrections = _chances(drawn, shares)
        for numbers in rng.choice(len(drawn), (min(REFRESH_EVERY, trainer.steps - step), _TASKS), p=chances).tolist():
            parts = [
                drawn[number][int(which * len(drawn[number]))].block(place, corrections[number])
                for number, (which, place) in zip(numbers, rng.random((_TASKS, 2)).tolist(), strict=True)
            ]
            trainer.step(batch_of(parts))
    return trainer.averaged


def _chances(drawn: list[list[Drawn]], shares: NDArray) -> tuple[NDArray, Floats]:
    """A task whose truth is partly chance would drown those in which every error counts, so a high loss counts less.

    Tasks are drawn by their shares alone, but for those that are solved, which are drawn seldom and weighted up.
    """
    losses = np.array([runs[-1].loss if runs else np.inf for runs in drawn])
    chances = shares * np.sqrt(np.minimum(losses + 0.03, 0.3)) * np.isfinite(losses)
    evened = shares / np.sqrt(losses + 0.05) / np.maximum(losses / _HOPELESS_LOSS, 1) ** 0.5
    chances, evened = chances / chances.sum(), evened / evened.sum()
    return chances, (evened / (chances + 1e-12)).astype(np.float32)
