"""The parameters of a task that labels can teach, and how each pair's log-odds depend on them.

Every matcher has a level and two slopes. The fast matcher also has a few parameters for each field (what matters in
it), for each table (how far a record's other pairs count against this one, hence the relation and the width of
clusters), and for the pair as a whole. Small networks say what each parameter means; `python -m training.episodes`
taught them to make the most of a few labels. Each parameter has a standard normal prior.
"""

import functools
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import affine, by_weight, logit
from erduck.matching.protocol import CERTAIN, Matcher, Traits
from erduck.pairs import Scored
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats

WEIGHTS = Path(__file__).with_name("sensitivity.npz")
SHIFT, SLOPE = 1.5, 0.35  # how far the log-odds may be off before any label is seen: overall, and per unit of log-odds

_SAMPLE, _CHUNK = 1_000, 2_048
_kept: WeakKeyDictionary[Matcher, "Sensitivities"] = WeakKeyDictionary()


class Sensitivities:
    """Of one matcher's pairs. Those of its open candidates are computed once, for all the rounds of a review."""

    def __init__(self, matcher: Matcher, weights: dict[str, Floats], centre: Floats | None = None) -> None:
        stage("learning from labels")
        self.weights, self.centre = weights, np.zeros(1, np.float32) if centre is None else centre
        found = matcher.candidates()
        self.open = np.flatnonzero(abs(logit(found.score)) < CERTAIN)
        found = found.take(self.open)
        self.of_open = self.of(matcher, found)
        if centre is None and len(found.a):  # so that only the level moves all the doubtful pairs together
            self.centre = self.of_open[by_weight(found.score * (1 - found.score), _SAMPLE)].mean(axis=0)
            self.centre[:3] = 0
            self.of_open -= self.centre

    def of(self, matcher: Matcher, scored: Scored) -> Floats:
        """Pair by parameter."""

        def part(start: int, stop: int) -> Floats:
            some, explainer = scored.take(slice(start, stop)), matcher.explainer
            learned = _from_traits(self.weights, explainer.traits(some.pairs)) if explainer else []
            return np.hstack([of_level(logit(some.score)), *learned], dtype=np.float32) - self.centre

        return np.concatenate(in_chunks(part, len(scored.a), _CHUNK))


def sensitivities_of(matcher: Matcher) -> Sensitivities:
    if matcher not in _kept:
        _kept[matcher] = Sensitivities(matcher, shipped_weights())
    return _kept[matcher]


def of_level(odds: NDArray) -> NDArray:
    """Each side has its own slope, or doubts about sure matches would raise the hopeless pairs."""
    return np.column_stack([np.full(len(odds), SHIFT), SLOPE * np.clip(odds, 0, 6), SLOPE * np.clip(odds, -6, 0)])


@functools.cache
def shipped_weights() -> dict[str, Floats]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return dict(stored)


def _from_traits(weights: dict[str, Floats], traits: Traits) -> list[Floats]:
    columns = []
    for name, members in traits._asdict().items():
        for member in members.swapaxes(0, 1):
            columns.append(affine(weights[f"{name}_output"], np.tanh(affine(weights[f"{name}_hidden"], member))))
    return columns
