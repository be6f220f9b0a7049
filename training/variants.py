"""Makes many training tasks from few: other sizes, overlaps, duplicate rates and columns, and the other kind of job."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import join_texts
from erduck.clustering import cluster_entities
from erduck.generators import DOMAINS, dedupe_task, in_ideographs, link_task
from erduck.profiles import stack
from erduck.tables import Pairs, Scored, Table
from training.tasks import Labelled

Rng = np.random.Generator
_MOST_ROWS = 9_000


def resampled(task: Labelled, count: int, rng: Rng) -> list[Labelled]:
    """The task itself, the task cut down if it is large, that with a tenth of its matches, and random variants."""
    entities = _entities(task)
    in_b = np.arange(len(entities)) >= len(task.a)
    variants = [replace(task, weight=2)] if len(entities) > _MOST_ROWS else []
    for number in range(count):
        rows = _some_entities(entities, _MOST_ROWS if number < 3 else _size(rng), in_b, rng)
        if number:
            rows = _fewer_duplicates(rows, entities, 0.1 if number == 1 else _share_kept(rng), rng)
        variant = _of_rows(task, rows)
        if number > 1 and rng.random() < 0.4:
            if variant.b is None:
                variant = _split(task, rows, entities, rng)
            else:
                variant = Labelled("", task.family, stack([variant.a, variant.b]), clusters=entities[rows])
        variant = replace(variant, name=f"{task.name} {number}", weight={0: 4, 1: 2}.get(number, 1))
        change = rng.random() if number > 1 else 1
        variants.append(
            _fewer_columns(variant, rng) if change < 0.2 else _one_column(variant) if change < 0.4 else variant
        )
    return variants


def sparse(task: Labelled, rng: Rng) -> Labelled:
    """The whole task, less the rows that make up nine in ten of its links or clusters."""
    entities = _entities(task)
    return _of_rows(task, _fewer_duplicates(np.arange(len(entities)), entities, 0.1, rng))


def generated(count: int, rng: Rng) -> list[Labelled]:
    """Tasks of ordinary size, twice as many tiny ones, since a first try is tiny, and a few large ones."""
    plan = [(domain, _size(rng) // 2 + 15) for domain in [*DOMAINS, "people", "products"] * count]
    plan += [(domain, int(rng.integers(2, 15))) for domain, _ in plan * 2]
    large = [
        (domain, int(rng.integers(8_000, 40_000))) for domain in ["people"] * (count // 2) + ["companies", "products"]
    ]
    return [replace(_generate(*size, rng), weight=3 if size in large else 1) for size in plan + large]


def _generate(domain: str, rows: int, rng: Rng) -> Labelled:
    seed, noise = int(rng.integers(1 << 30)), rng.choice([0.3, 1, 1, 2])
    share = _share_kept(rng) * rng.uniform(0.5, 1) if rows >= 15 else rng.uniform(0, 1)
    crowding = {"relatives": rng.uniform(0.6, 0.95)} if rng.random() < 0.3 else {}
    script = in_ideographs if rng.random() < 0.1 else lambda table: table
    name, family = f"{domain} {seed}", f"generated {domain}"
    if rng.random() < 0.5:
        a, b, matches = link_task(domain, rows, seed, share, noise, **crowding)
        return Labelled(name, family, Table("a", script(a)), Table("b", script(b)), matches)
    largest = int(rng.choice([2, 3, 5, 20]))
    table, clusters = dedupe_task(domain, 2 * rows, seed, share * (1 - 1 / largest), largest, noise, **crowding)
    return Labelled(name, family, Table("t", script(table)), clusters=clusters)


def _size(rng: Rng) -> int:
    return int(np.exp(rng.uniform(*np.log((5, 200) if rng.random() < 0.3 else (300, 6000)))))


def _share_kept(rng: Rng) -> float:
    return float(rng.choice([1, 0.7, 0.4, 0.1, 0], p=[0.4, 0.15, 0.15, 0.2, 0.1]))


def _entities(task: Labelled) -> NDArray:
    """Each row's entity, for a's rows and then b's."""
    if task.b is None or task.matches is None:
        return np.unique(np.asarray(task.clusters), return_inverse=True)[1].astype(np.int32)
    links = Scored(task.matches.a, task.matches.b + len(task.a), np.ones(len(task.matches.a), np.float32))
    return cluster_entities(len(task.a) + len(task.b), links, "components", 0.5).entity_id.astype(np.int32)


def _some_entities(entities: NDArray, rows: int, in_b: NDArray, rng: Rng) -> NDArray:
    """About so many rows, in whole entities. The larger table's unmatched rows go first."""
    sizes = np.bincount(entities)
    spare = np.zeros(len(sizes), np.bool_)
    spare[entities[in_b == (in_b.mean() > 0.5)]] = in_b.any()
    chance = rng.random(len(sizes)) * np.where(spare & (sizes == 1), rng.choice([1, 3, 10]), 1)
    order = np.argsort(chance)
    return np.flatnonzero(np.isin(entities, order[np.cumsum(sizes[order]) - sizes[order] < rows]))


def _fewer_duplicates(rows: NDArray, entities: NDArray, kept: float, rng: Rng) -> NDArray:
    """All but a share of the entities keep one row only."""
    shuffled = rng.permutation(rows)
    lone = shuffled[np.unique(entities[shuffled], return_index=True)[1]]
    whole = rng.random(entities.max() + 1) < kept
    return np.union1d(lone, rows[whole[entities[rows]]])


def _of_rows(task: Labelled, rows: NDArray) -> Labelled:
    """`rows` are in order, and b's follow a's."""
    if task.b is None or task.matches is None:
        return replace(task, a=_rows(task.a, rows), clusters=np.asarray(task.clusters)[rows])
    a, b = rows[rows < len(task.a)], rows[rows >= len(task.a)] - len(task.a)
    kept = np.isin(task.matches.a, a) & np.isin(task.matches.b, b)
    matches = Pairs(np.searchsorted(a, task.matches.a[kept]), np.searchsorted(b, task.matches.b[kept]))
    return replace(task, a=_rows(task.a, a), b=_rows(task.b, b), matches=matches)


def _split(task: Labelled, rows: NDArray, entities: NDArray, rng: Rng) -> Labelled:
    """A link task from a table with duplicates: one row of an entity goes to a, and one or all the others to b."""
    rows = rng.permutation(rows)
    first = np.isin(np.arange(len(rows)), np.unique(entities[rows], return_index=True)[1])
    alone = np.bincount(entities[rows])[entities[rows]] == 1
    in_a = first & (rng.random(len(rows)) < np.where(alone, 0.5, 0.9))
    a, b = rows[in_a], rows[~in_a]
    if rng.random() < 0.65:
        b = b[np.unique(entities[b], return_index=True)[1]]
    place = np.full(entities.max() + 1, -1, np.int32)
    place[entities[a]] = np.arange(len(a))
    matched = np.flatnonzero(place[entities[b]] >= 0).astype(np.int32)
    return Labelled("", task.family, _rows(task.a, a), _rows(task.a, b), Pairs(place[entities[b[matched]]], matched))


def _fewer_columns(task: Labelled, rng: Rng) -> Labelled:
    names = task.a.columns.column_names
    gone = [name for name in names[1:] if rng.random() < 0.35]

    def without(table: Table) -> Table:
        return Table(table.name, table.columns.select([n for n in table.columns.column_names if n not in gone]))

    return replace(task, a=without(task.a), b=None if task.b is None else without(task.b))


def _one_column(task: Labelled) -> Labelled:
    def joined(table: Table) -> Table:
        return Table(table.name, pa.table({"text": join_texts(table.columns.columns, ", ")}))

    return replace(task, a=joined(task.a), b=None if task.b is None else joined(task.b))


def _rows(table: Table, rows: NDArray) -> Table:
    return Table(table.name, table.columns.take(pa.array(rows, pa.int64())))
