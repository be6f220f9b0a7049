"""The tasks that the fast matcher is trained on, with their candidates found and compared."""

import zlib
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.generators import DOMAINS
from erduck.matching.fast.compare import Comparer
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.runtime import Run, running
from erduck.tables import Floats, Table
from training.added_columns import with_added_columns
from training.damage import degraded, with_derived_columns, with_look_alikes
from training.invented import KINDS, invented
from training.reshaping import random_variant, with_few_queries
from training.strangers import sharing_addresses, with_a_stock_word, with_slipped_copies, without_matches
from training.tasks import Labelled
from training.twins import with_near_twins

_FAVOURED = {
    "households": 7,
    "firms": 4,
    "people": 3,
    "histories": 3,
    "addresses": 3,
    "catalogue": 4,
    "works": 2,
    "namesakes": 1.5,
    "statements": 1.5,
    "payments": 1.5,
    "offers": 2.5,
    "streets": 1.5,
    "places": 1.5,
    "spellings": 0.7,
}  # the commonest tables, and the most varied
_FRAGILE = (
    "addresses",
    "catalogue",
    "categories",
    "sizes",
    "histories",
    "offers",
    "invoices",
    "spellings",
    "streets",
)  # damage would leave nothing to tell entities apart by
_OF_CATEGORIES = ("categories", "catalogue", "payments")  # a further one would look like part of the entity
_SIZES = ((3, 12), (12, 80), (80, 700), (700, 4000), (10_000, 80_000))  # rows of an invented task
_SIZE_CHANCES = (0.4, 0.1, 0.44, 0.056, 0.004)
_TWIN_SIZES, _TWIN_WEIGHT = ((4, 12), (80, 500)), 1.3
_IN_ANY_SCRIPT, _FIRST_IDEOGRAPH = ("households", "namesakes"), 0x3400
_STRANGER_WEIGHT, _STOCK_WORDS = 3.0, {"catalogue": 10, "sizes": 1, "works": 1, "firms": 1}
_SPARSE = {"statements": 6, "firms": 7, "works": 5, "households": 3, "companies": 3, "films": 2, "watch_lists": 2}
_WITH_ADDRESSES = {"households": 3, "firms": 2, "people": 1, "companies": 1}
_FRESH = {"streets": 160, "offers": 70, "rosters": 40, "histories": 150, "households": 110, "films": 80}
_SLIPPED, _FRESH_WEIGHT = {"people": 120, "households": 160, "companies": 40}, 4
_LARGE, _LARGE_ROWS, LARGE_WEIGHT = {"organisations": 24, "products": 14}, (3_000, 40_000), 30
_WHOLE_TASK_WEIGHT = 6
_SAMPLE_PAIRS = 5_000  # fewer than a job takes, so that a pass over thousands of tasks is quick


class Example(NamedTuple):
    truth: Labelled  # without its rows
    space: Workspace
    weight: float  # beside the other examples of its family
    is_real: bool  # people decided its truth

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
    found = [_example(task, _WHOLE_TASK_WEIGHT, True)]
    for _ in range(variants):
        # A handful of real rows would have no near misses, and teach that whatever is alike matches.
        found.append(_example(random_variant(task, _between(200, 4000, rng), rng), 1, True))
    return [example for example in found if example]


def twin_examples(task: Labelled, count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng([seed, zlib.crc32(task.name.encode()), 1])
    sizes = (_between(*_TWIN_SIZES[int(rng.random() < 0.75)], rng) for _ in range(count))
    tasks = (with_near_twins(task, rows, int(rng.integers(1 << 30))) for rows in sizes)
    return [example for twins in tasks if twins and (example := _example(twins, _TWIN_WEIGHT))]


def invented_examples(kind: str, count: int, seed: int) -> list[Example]:
    rng, found = np.random.default_rng([seed, KINDS.index(kind)]), []
    for _ in range(round(count * _FAVOURED.get(kind, 1) / (1.5 if kind in DOMAINS else 1))):
        rows = _between(*_SIZES[rng.choice(len(_SIZES), p=_SIZE_CHANCES)], rng)
        # Damage would make matches look like relatives, so a damaged task has none.
        is_damaged = rows > 100 and kind not in _FRAGILE and rng.random() < 0.2
        task = invented(kind, rows, int(rng.integers(1 << 30)), has_relatives=not is_damaged)
        task = degraded(task, rng) if is_damaged else task
        task = with_look_alikes(task, rng) if rows > 100 and rng.random() < 0.06 else task
        task = with_derived_columns(task, rng) if rng.random() < 0.06 else task
        if 60 < rows < 10_000 and not task.declared and kind not in _OF_CATEGORIES and rng.random() < 0.2:
            task = with_added_columns(task, rng)
        found.append(_example(task, 10 if rows > 10_000 else 1))
    return [example for example in found if example]


def stranger_examples(task: Labelled, count: int, seed: int) -> list[Example]:
    """Nothing matches in them. That is certain, so they count as invented."""
    rng = np.random.default_rng([seed, zlib.crc32(task.name.encode()), 2])
    tasks = (without_matches(task, _between(30, 2500, rng), DOMAINS, rng) for _ in range(count))
    return [example for strangers in tasks if (example := _example(strangers, _STRANGER_WEIGHT))]


def unsure_examples(kind: str, count: int, seed: int) -> list[Example]:
    """Invented tasks with no match, or with none that is written alike."""
    rng, found = np.random.default_rng([seed, KINDS.index(kind), 1]), []
    for _ in range(count):
        task = invented(kind, _between(60, 2500, rng), int(rng.integers(1 << 30)), has_relatives=False)
        found += stranger_examples(task, 1, seed) if kind not in _FRAGILE or kind == "addresses" else []
    for _ in range(count * _STOCK_WORDS.get(kind, 0)):
        task = invented(kind, _between(60, 600, rng), int(rng.integers(1 << 30)))
        found.append(None if task.declared else _example(with_a_stock_word(task, rng), _STRANGER_WEIGHT))
    return [example for example in found if example]


def sparse_examples(kind: str, count: int, seed: int) -> list[Example]:
    """Invented tasks with next to nothing to pool: a handful of rows, or a few of them against a long list."""
    rng, found = np.random.default_rng([seed, KINDS.index(kind), 2]), []
    for number in range(count * _SPARSE.get(kind, 0)):
        is_tiny = number % 12 > 0
        task = invented(kind, _between(*((4, 10) if is_tiny else (400, 2500)), rng), int(rng.integers(1 << 30)))
        task = task if is_tiny else with_few_queries(task, rng, int(rng.integers(3, 10)))
        found.append(_example(task, 1 if is_tiny else 4) if is_tiny or task.b is not None else None)
    return [example for example in found if example]


def neighbour_examples(kind: str, count: int, seed: int) -> list[Example]:
    rng, found = np.random.default_rng([seed, KINDS.index(kind), 3]), []
    for _ in range(count * _WITH_ADDRESSES.get(kind, 0)):
        task = sharing_addresses(invented(kind, _between(150, 1500, rng), int(rng.integers(1 << 30)), False), rng)
        found.append(task and _example(task, _STRANGER_WEIGHT))
    return [example for example in found if example]


def fresh_examples(kind: str, seed: int) -> list[Example]:
    """Invented tasks that the pair network has not learned from, so that it errs in them as it will for users."""
    rng, found = np.random.default_rng([seed, KINDS.index(kind), 4]), []
    for _ in range(_FRESH.get(kind, 40 * (kind in DOMAINS))):
        task = invented(kind, _between(300, 1800, rng), int(rng.integers(1 << 30)))
        task = with_added_columns(task, rng) if kind in DOMAINS and rng.random() < 0.3 else task
        found.append(_example(task, _FRESH_WEIGHT))
    for _ in range(_SLIPPED.get(kind, 0)):
        task = with_slipped_copies(invented(kind, _between(200, 1000, rng), int(rng.integers(1 << 30)), False), rng)
        found.append(task and _example(task, _FRESH_WEIGHT))
    return [example for example in found if example]


def large_examples(kind: str, seed: int) -> list[Example]:
    """Most invented tasks are small and most real ones large, so without these a task's size would say how lax to be.

    Half are searched as thinly as a far larger table would be.
    """
    rng, found = np.random.default_rng([seed, KINDS.index(kind), 5]), []
    for _ in range(_LARGE.get(kind, 8 if kind in DOMAINS else 2)):
        task = invented(kind, _between(*_LARGE_ROWS, rng), int(rng.integers(1 << 30)))
        found.append(_example(task, LARGE_WEIGHT, budget=_between(80, 400, rng) if rng.random() < 0.5 else None))
    return [example for example in found if example]


def attention(examples: list[Example], real_share: float, without: Container[str] = ()) -> NDArray[np.float64]:
    """Each example's share of the training. A real family counts for more with more tasks, but not in proportion."""
    tasks_in = Counter(family for family, _ in {(example.truth.family, example.truth.name) for example in examples})
    families, is_real = (
        [example.truth.family for example in examples],
        np.array([example.is_real for example in examples]),
    )
    shares = np.array(
        [example.weight * (family not in without) for example, family in zip(examples, families, strict=True)],
        np.float64,
    )
    shares /= np.array([tasks_in[family] for family in families]) ** (0.4 * is_real)
    for chosen, share in ((is_real, real_share), (~is_real, 1 - real_share)):
        shares[chosen] *= share / max(shares[chosen].sum(), 1e-9)
    return shares


def _between(low: int, high: int, rng: np.random.Generator) -> int:
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def is_decidable(truth: Labelled, space: Workspace) -> bool:
    """An invented truth would teach nonsense if it rests on a column that was left out, or on garbled ideographs."""
    kind = truth.family.removeprefix("invented ")
    if kind in DOMAINS or kind not in KINDS:
        return True
    is_lost = any(not left.column.startswith("extra") and "empty" not in left.reason for left in space.task.ignored)
    return not is_lost and (kind in _IN_ANY_SCRIPT or space.records.letters.max(initial=0) < _FIRST_IDEOGRAPH)


def _example(truth: Labelled, weight: float, is_real: bool = False, budget: int | None = None) -> Example | None:
    if not len(truth.a) or (truth.b is not None and not len(truth.b)):
        return None
    names = [name for table in (truth.a, truth.b) if table is not None for name in table.columns.column_names]
    options = Options(columns=names if truth.declared else None, budget=budget)
    with running(Run(threads=1)):
        space = Workspace(
            prepare(truth.a, truth.b, options), options, _SAMPLE_PAIRS * (3 if weight >= _WHOLE_TASK_WEIGHT else 1)
        )
    if not len(space.sampled) or not is_decidable(truth, space):
        return None
    del space.stats  # thousands of these would fill the memory
    if len(space.sampled) == len(space.candidates.a) and not space.task.within:  # nothing is left to compare
        space.records = space.records._replace(gram_rarity=space.records.gram_rarity[:0].copy())
        space.comparer = Comparer(space.records, space.records)
    space.task = replace(space.task, values=space.task.values[:0])
    a, b = (None if table is None else Table("", table.columns.select([])) for table in (truth.a, truth.b))
    return Example(replace(truth, a=a, b=b), space, weight, is_real)


def dealt_families(examples: list[Example], count: int, rng: np.random.Generator) -> list[list[str]]:
    """The real families, dealt at random."""
    families = rng.permutation(sorted({example.truth.family for example in examples if example.is_real})).tolist()
    return [families[group::count] for group in range(count)]
