"""The tasks that the fast matcher is trained on, with their candidates found and compared."""

import zlib
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erduck.matching.fast.compare import Comparer
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.profiles import prepare
from erduck.runtime import Run, running
from erduck.tables import Floats, Pairs, Table
from training.damage import degraded, with_derived_columns, with_look_alikes
from training.invented import KINDS, invented
from training.reshaping import random_variant
from training.tasks import Labelled

_REAL_SHARE = 0.6  # of the training's attention
_FAVOURED = {"households": 5, "firms": 3, "people": 1.5, "histories": 1.5, "addresses": 1.5, "catalogue": 1.5, "works": 1.5}  # the commonest tables, and the most varied
_FRAGILE = ("addresses", "catalogue", "categories", "sizes", "histories")  # damage would leave nothing to tell entities apart by
_WHOLE_TASK_WEIGHT = 6
_SAMPLE_PAIRS = 6_000  # fewer than a job takes, so that thousands of tasks fit in memory


class Example(NamedTuple):
    truth: Labelled  # without its rows
    space: Workspace
    weight: float  # beside the other examples of its family

    @property
    def is_real(self) -> bool:
        return not self.truth.family.startswith("invented")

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
        rows = _rows(rng, small=0.15, most=4000)
        found.append(_example(random_variant(task, rows, rng), 1 if rows > 100 else 0.5))
    return [example for example in found if example]


def invented_examples(kind: str, count: int, seed: int) -> list[Example]:
    rng, found = np.random.default_rng([seed, KINDS.index(kind)]), []
    for _ in range(round(count * _FAVOURED.get(kind, 1))):
        rows = _rows(rng, small=0.5, most=int(rng.choice([700, 4000, 20_000], p=[0.87, 0.12, 0.01])))
        # Damage would make matches look like relatives, so a damaged task has none.
        is_damaged = rows > 100 and kind not in _FRAGILE and rng.random() < 0.2
        task = invented(kind, rows, int(rng.integers(1 << 30)), has_relatives=not is_damaged)
        task = degraded(task, rng) if is_damaged else task
        task = with_look_alikes(task, rng) if rows > 100 and rng.random() < 0.06 else task
        task = with_derived_columns(task, rng) if rng.random() < 0.06 else task
        found.append(_example(task, 1 if rows > 100 else 0.5))
    return [example for example in found if example]


def attention(examples: list[Example]) -> np.ndarray:
    """Each example's share of the training. A real family of several tasks counts for more, but not in proportion."""
    names = {(example.truth.family, example.truth.name) for example in examples}
    tasks_in = Counter(family for family, _ in names)
    is_real = np.array([example.is_real for example in examples])
    shares = np.array([example.weight / tasks_in[example.truth.family] ** (0.4 * real) for example, real in zip(examples, is_real, strict=True)])
    for chosen, share in ((is_real, _REAL_SHARE), (~is_real, 1 - _REAL_SHARE)):
        shares[chosen] *= share / max(shares[chosen].sum(), 1e-9)
    return shares / shares.sum()


def _rows(rng: np.random.Generator, small: float, most: int) -> int:
    low, high = ((3, 16) if rng.random() < 0.7 else (20, 200)) if rng.random() < small else (200, most)
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def _example(truth: Labelled, weight: float) -> Example | None:
    if not len(truth.a) or (truth.b is not None and not len(truth.b)):
        return None
    names = [name for table in (truth.a, truth.b) if table is not None for name in table.columns.column_names]
    options = Options(columns=names if truth.declared else None)
    with running(Run(threads=1)):
        space = Workspace(prepare(truth.a, truth.b, options), options, _SAMPLE_PAIRS * (3 if weight > 1 else 1))
    if not len(space.sampled):
        return None
    del space.stats  # thousands of these would fill the memory
    if len(space.sampled) == len(space.candidates.a) and not space.task.within:  # nothing is left to compare
        space.records = space.records._replace(gram_rarity=space.records.gram_rarity[:0].copy())
        space.comparer = Comparer(space.records, space.records)
    space.task = replace(space.task, values=space.task.values[:0])
    a, b = (None if table is None else Table("", table.columns.select([])) for table in (truth.a, truth.b))
    return Example(replace(truth, a=a, b=b), space, weight)
