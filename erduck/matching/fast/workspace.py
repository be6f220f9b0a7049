"""A task made ready for the fast matcher: its records, its candidate pairs, and a sample of them to learn from.

Nothing here depends on the networks' weights.
"""

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly, text_buffers
from erduck.filtering.join import indexes_a
from erduck.matching.fast.candidates import find_candidates
from erduck.matching.fast.compare import Comparer, Comparisons
from erduck.matching.fast.features import PROFILE
from erduck.matching.fast.neighbours import Neighbours
from erduck.matching.fast.pooling import PairSample, profile_fields
from erduck.options import Options
from erduck.pairs import Pairs, Scored, concatenate
from erduck.profiles import Task
from erduck.profiles.records import encode
from erduck.profiles.statistics import TermStats
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats, Ints

_SAMPLE_PAIRS, _SAMPLE_CELLS = 20_000, 200_000
_RANDOM_PAIRS = 500
_LEAST_WORTH = 0.3


class Workspace:
    """Pairs are positions in the task's cells, the lower first."""

    def __init__(
        self,
        task: Task,
        options: Options,
        sample_pairs: int = _SAMPLE_PAIRS,
        stats: TermStats | None = None,
        known: TermStats | None = None,
    ) -> None:
        stage("finding candidates")
        self.task = task
        self.records, self.stats = encode(task, stats, known)
        self.comparer = Comparer(self.records, self.records)
        self.profile = profile_fields(task, self.records, self.stats, np.full(len(task.fields), bool(options.columns)))
        a, b = range(task.a_count), range(task.b_start, len(task.cells))
        self.queries, self.indexed = (b, a) if is_a_indexed(task, options) else (a, b)
        self.candidates = find_candidates(self.records, self.queries, self.indexed, worth_of(self.profile), options)
        if task.within:  # equal rows are matches too, and show which fields agree in one
            copied = np.flatnonzero(task.copies > 1).astype(np.int32)
            self.candidates = concatenate(self.candidates, Scored(copied, copied, np.ones(len(copied), np.float32)))
        self.sampled, ends, seeds = self._sample(sample_pairs)
        self.compared = self.compare(self.candidates.take(self.sampled).pairs)
        self.sample = PairSample(ends, seeds, self.compared.fields, self.comparer(self._random_pairs()).fields)

    def compare(self, pairs: Pairs) -> Comparisons:
        parts = in_chunks(
            lambda start, stop: self.comparer(pairs.take(slice(start, stop))), len(pairs.a), self.comparer.chunk
        )
        return Comparisons(*map(np.concatenate, zip(*parts, strict=True)))

    def _sample(self, most: int) -> tuple[NDArray, Ints, int]:
        """The best candidates of some indexed records: their positions, each end's number as a seed, and the seeds."""
        found, count = self.candidates, len(self.task.cells)
        most = min(most, _SAMPLE_CELLS // (len(self.task.fields) + 1))
        share = most / max(len(found.a), 1) / (1 + self.task.within * (len(found.a) > most))
        seeds = self.indexed.start + evenly(len(self.indexed), max(int(share * len(self.indexed)), most // 24, 1))
        number = np.full(count, -1, np.int32)
        number[seeds] = np.arange(len(seeds))
        sampled = np.flatnonzero((number[found.a] >= 0) | (number[found.b] >= 0))
        if len(sampled) > most:
            lists = Neighbours.of(count, found.take(sampled).pairs, found.score[sampled])
            sampled = sampled[np.unique(lists.pairs[np.repeat(number >= 0, np.diff(lists.starts))])]
        a, b = found.take(sampled).pairs
        return sampled, np.stack([number[a], np.where(a == b, np.int32(-1), number[b])], axis=1), len(seeds)

    def _random_pairs(self) -> Pairs:
        turns = np.arange(min(_RANDOM_PAIRS, self.comparer.chunk * 4, len(self.queries) * len(self.indexed) // 8))
        # Multiples of two irrational numbers cover the square of all pairs evenly.
        x, y = (
            (side.start + turns * stride % 1 * len(side)).astype(np.int32)
            for side, stride in ((self.queries, 0.7548776662466927), (self.indexed, 0.5698402909980532))
        )
        return Pairs(x[x != y], y[x != y])


def worth_of(profile: Floats) -> NDArray:
    """How well each field could tell records apart on its own: a name can, and a price or a description cannot."""
    of = dict(zip(PROFILE, profile.T, strict=True))
    worth = of["rarity"] * np.sqrt(of["filled"]) * (1 - of["one_sided"]) * (1 - 0.7 * of["quantity"])
    worth *= np.minimum(1, 2.5 * of["letters"]) * np.minimum(1, 3.5 * (1 - of["letters"]))
    return worth - _LEAST_WORTH


def is_a_indexed(task: Task, options: Options) -> bool:
    """By default the fewer records are indexed, and the others query."""
    a, b = task.a_count, task.b_count
    if task.within:
        return False
    if a != b or options.index in ("a", "b"):
        return indexes_a(options.index or "smaller", a, b)
    # Between equals their contents decide, so that swapping the tables changes nothing.
    lengths = np.append(np.diff(text_buffers(task.values)[1]), 0)
    first, second = (lengths[task.cells[side][evenly(a, 2000)]].sum(axis=1).tolist() for side in task.sides)
    return bool(first < second)
