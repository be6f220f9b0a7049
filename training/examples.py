"""The tasks that the fast matcher is trained on, with their candidates found and compared."""

import zlib
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.profiles import prepare
from erduck.runtime import Run, running
from erduck.tables import Floats, Pairs, Table
from training.invented import KINDS, invented
from training.reshaping import random_variant
from training.tasks import Labelled

_REAL_SHARE = 0.55  # of the training's attention
_FAVOURED = {"households": 3, "firms": 2, "people": 2, "histories": 1.5}  # the commonest tables, and the most varied
_WHOLE_TASK_WEIGHT = 4


class Example(NamedTuple):
    truth: Labelled  # without its rows
    space: Workspace
    weight: float  # beside the other examples of its family

    def matches(self, pairs: Pairs) -> Floats:
        """Whether each pair of records is a match: 1, 0, or a share if their rows differ."""
        task = self.space.task
        copies, true = task.copies.astype(np.int64), self.truth.true_rows(task, pairs)
        x, y = copies[pairs.a], copies[pairs.b]
        if not task.within:
            return np.minimum(true / np.minimum(x, y), 1).astype(np.float32)
        # Nothing could tell complete rows that are equal apart, and users expect them to be one entity.
        complete = (pairs.a == pairs.b) & (task.cells[pairs.a] >= 0).all(axis=1)
        return np.maximum(true / np.where(pairs.a == pairs.b, x * (x - 1) // 2, x * y), complete).astype(np.float32)


def real_examples(task: Labelled, variants: int, seed: int) -> list[Example]:
    rng = np.random.default_rng([seed, zlib.crc32(task.name.encode())])
    found = [_example(task, _WHOLE_TASK_WEIGHT)]
    for _ in range(variants):
        rows = _rows(rng, small=0.2, most=6000)
        found.append(_example(random_variant(task, rows, rng), 1 if rows > 100 else 0.5))
    return [example for example in found if example]


def invented_examples(kind: str, count: int, seed: int) -> list[Example]:
    rng, found = np.random.default_rng([seed, KINDS.index(kind)]), []
    for _ in range(round(count * _FAVOURED.get(kind, 1))):
        rows = _rows(rng, small=0.55, most=20_000 if rng.random() < 0.08 else 3000)
        found.append(_example(invented(kind, rows, int(rng.integers(1 << 30))), 1 if rows > 100 else 0.5))
    return [example for example in found if example]


def attention(examples: list[Example]) -> np.ndarray:
    """Each example's share of the training. A real family of several tasks counts for more, but not in proportion."""
    names = {(example.truth.family, example.truth.name) for example in examples}
    tasks_in = Counter(family for family, _ in names)
    is_real = np.array([not example.truth.family.startswith("invented") for example in examples])
    shares = np.array([example.weight / tasks_in[example.truth.family] ** (0.4 * real) for example, real in zip(examples, is_real, strict=True)])
    for chosen, share in ((is_real, _REAL_SHARE), (~is_real, 1 - _REAL_SHARE)):
        shares[chosen] *= share / max(shares[chosen].sum(), 1e-9)
    return shares / shares.sum()


def _rows(rng: np.random.Generator, small: float, most: int) -> int:
    low, high = ((2, 20) if rng.random() < 0.7 else (20, 200)) if rng.random() < small else (200, most)
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def _example(truth: Labelled, weight: float) -> Example | None:
    if not len(truth.a) or (truth.b is not None and not len(truth.b)):
        return None
    names = [name for table in (truth.a, truth.b) if table is not None for name in table.columns.column_names]
    options = Options(columns=names if truth.declared else None)
    with running(Run(threads=1)):
        space = Workspace(prepare(truth.a, truth.b, options), options)
    if not len(space.sampled):
        return None
    del space.stats  # thousands of these would fill the memory
    space.task = replace(space.task, values=space.task.values[:0])
    a, b = (None if table is None else Table("", table.columns.select([])) for table in (truth.a, truth.b))
    return Example(replace(truth, a=a, b=b), space, weight)
