"""A task made ready for the fast matcher: its evidence, which side queries, and how to compare any pairs."""

from itertools import pairwise

import numpy as np

from erduck.arrays import text_buffers
from erduck.filtering.join import indexes_a
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.candidates import find_candidates
from erduck.matching.fast.comparison import compare
from erduck.matching.fast.evidence import gather
from erduck.matching.fast.sheet import Sheet
from erduck.options import Options
from erduck.profiles import Task
from erduck.runtime import stage
from erduck.tables import Pairs

_LETTERS_PER_CHUNK = 1_000_000
_STRANGERS = 3_000


class Workspace:
    def __init__(self, task: Task, options: Options) -> None:
        stage("finding candidates")
        self.task, self._options = task, options
        self.evidence, self._vocabulary = gather(task)
        self._a_queries = _a_queries(task, options)
        a, b = slice(0, task.a_count), slice(task.b_start, len(task.cells))
        self.sides = (a, b) if self._a_queries else (b, a)  # the querying records, then the indexed ones
        letters = np.diff(self.evidence.spans[:, layout.FIRST_LETTER])
        self._longest = sum(int(letters[start:stop].max(initial=0)) for start, stop in pairwise(task.value_starts))
        usual = (letters * self.evidence.values[:-1, layout.COUNT]).sum() / (len(task.cells) + 1)
        self.chunk = int(np.clip(_LETTERS_PER_CHUNK // (1 + usual), 2, 8192))  # pairs to compare at a time
        self.strangers = self.compare(self._random_pairs()).comparison.details

    def candidates(self) -> Pairs:
        return find_candidates(self.task, self.evidence, self._vocabulary, self._options, self._a_queries)

    def compare(self, pairs: Pairs) -> Sheet:
        unknown = np.zeros(len(pairs.a), np.float32)
        return Sheet(*pairs, compare(self.evidence, pairs, self._longest), unknown, unknown)

    def positions(self, records: Pairs) -> Pairs:
        """Pairs of each side's own record numbers as positions in the cells, in the order that a sheet has them."""
        a, b = records.a.astype(np.int32), (records.b + self.task.b_start).astype(np.int32)
        if self.task.within:
            return Pairs(np.minimum(a, b), np.maximum(a, b))
        return Pairs(a, b) if self._a_queries else Pairs(b, a)

    def records(self, positions: Pairs) -> Pairs:
        return Pairs(np.minimum(*positions), np.maximum(*positions) - np.int32(self.task.b_start))

    def _random_pairs(self) -> Pairs:
        count = min(_STRANGERS, self.chunk, self.task.a_count * self.task.b_count // 20)
        turns = np.arange(count)
        # Multiples of two irrational numbers cover the square of all pairs evenly.
        x, y = (
            (side.start + turns * stride % 1 * (side.stop - side.start)).astype(np.int32)
            for side, stride in zip(self.sides, (0.7548776662466927, 0.5698402909980532), strict=True)
        )
        return Pairs(x[x != y], y[x != y])


def _a_queries(task: Task, options: Options) -> bool:
    """The smaller table queries. Between equals their contents decide, so that swapping a and b changes nothing."""
    if task.within or options.index or task.a_count != task.b_count:
        return task.within or not indexes_a(options, task.a_count, task.b_count)
    lengths = np.append(np.diff(text_buffers(task.values)[1]), 0)
    a, b = (lengths[side].sum(axis=1) for side in np.split(task.cells, 2))
    return (int(a.sum()), a[:50].tolist()) <= (int(b.sum()), b[:50].tolist())
