"""Tasks that teach the context network when a table's best pairs are matches, although none of them is sure."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.generators.world import World
from erduck.pairs import Pairs
from erduck.tables import Table
from training.invented import invented
from training.reshaping import of_rows, with_fewer_matches
from training.tasks import Labelled, from_entities

Rng = np.random.Generator

_ADDRESS = re.compile(r"\d\w?,? \w{3,} \w+")


def without_matches(task: Labelled, rows: int, kinds: tuple[str, ...], rng: Rng) -> Labelled:
    """One row of each entity, in some of the columns: in one table, in two, or beside a table of other things."""
    task = with_fewer_matches(task, 0, rng)
    task = of_rows(task, np.sort(rng.permutation(len(task.entities()))[:rows]))
    table = task.a if task.b is None or len(task.a) > len(task.b) else task.b
    style, columns = rng.choice(["one", "two", "other"], p=[0.4, 0.4, 0.2]), table.columns
    if columns.num_columns > 3 and rng.random() < 0.6:
        columns = columns.select(np.sort(rng.permutation(columns.num_columns)[: rng.integers(2, 5)]).tolist())
    columns = _distinct(columns)
    if style == "one":
        return replace(
            task, a=Table("t", columns), b=None, matches=None, clusters=np.arange(len(columns), dtype=np.int32)
        )
    half, none = len(columns) // 2, Pairs(*np.empty((2, 0), np.int32))
    other = invented(rng.choice(kinds), rows, int(rng.integers(1 << 30))).a if style == "other" else None
    b = other or Table("b", columns.slice(half))
    return replace(task, a=Table("a", columns if other else columns.slice(0, half)), b=b, matches=none, clusters=None)


def with_a_stock_word(task: Labelled, rng: Rng) -> Labelled:
    """Two sources of the same rows, of which one adds the same word to each. So no match is written alike."""
    table = _distinct(with_fewer_matches(task, 0, rng).a.columns)
    world = World(f"stock {rng.integers(1 << 30)}")
    a, b = _overlapping(len(table), (0.15, 0.7), rng)
    form = world.choice(["{0} {1}", "{0} {1}", "{1} {0}"]).format("{}", world.word() + world.word())
    texts = pa.array([text and form.format(text) for text in table.column(0).take(b).to_pylist()], pa.string())
    first, second = table.take(a), table.take(b).set_column(0, table.column_names[0], texts)
    return _linked_or_stacked(task, first, second, np.append(a, b), 0.4, rng)


def with_slipped_copies(task: Labelled, rng: Rng) -> Labelled | None:
    """Some rows come again, often with a key dropped or doubled in any value. None if too few columns could vouch."""
    table = _distinct(with_fewer_matches(task, 0, rng).a.columns)
    columns, count = table.to_pydict(), len(table)
    if sum(len({*values}) > 0.6 * count for values in columns.values()) < 3:
        return None
    a, b = _overlapping(count, (0.1, 0.8), rng)
    first, second = ({name: [values[row] for row in rows] for name, values in columns.items()} for rows in (a, b))
    for row in np.flatnonzero(rng.random(len(b)) < rng.choice([0.05, 0.2, 0.5, 0.8])):
        values = second[rng.choice([*second])]
        if len(text := values[row] or "") > 4:
            at = rng.integers(len(text))
            values[row] = text[:at] + text[at] * rng.choice([0, 2]) + text[at + 1 :]
    a_table, b_table = (pa.Table.from_pydict(side, table.schema) for side in (first, second))
    return _linked_or_stacked(task, a_table, b_table, np.append(a, b), 0.4, rng)


def sharing_addresses(task: Labelled, rng: Rng) -> Labelled | None:
    """Nothing matches, but some rows have another row's address and nothing else of it. None if no column holds one."""
    table = with_fewer_matches(task, 0, rng).a.columns
    columns = table.to_pydict()
    homes = [
        name for name, own in columns.items() if np.mean([bool(_ADDRESS.search(text or "")) for text in own]) > 0.6
    ]
    if not homes or len(columns) < 2 or len(table) < 20:
        return None
    half, own, tail = len(table) // 2, columns[homes[0]], rng.choice(["", "", " {}"])
    for row in np.flatnonzero(rng.random(half) < rng.choice([0.02, 0.05, 0.1, 0.3])):
        own[half + row] = own[row] and own[row] + tail.format(rng.integers(10_000, 99_999))
    names = [*columns][: max([*columns].index(homes[0]), 1)]  # a name comes first, and says what the row is
    kept = dict.fromkeys([*names, homes[0], *(name for name in columns if rng.random() < 0.5)])
    table = pa.table({name: pa.array(columns[name], pa.string()) for name in kept})
    if len(kept) < 2:
        return None
    return _linked_or_stacked(task, table[:half], table[half:], np.arange(len(table)), 0.65, rng)


def _distinct(table: pa.Table) -> pa.Table:
    """Equal rows would be one entity."""
    return table.group_by(table.column_names, use_threads=False).aggregate([])


def _overlapping(count: int, shares: tuple[float, float], rng: Rng) -> tuple[NDArray, NDArray]:
    """The rows of two sources. The share that both have is drawn from that range."""
    order, shared = rng.permutation(count), int(count * rng.uniform(*shares))
    return order[: (count + shared) // 2], order[(count - shared) // 2 :]


def _linked_or_stacked(
    task: Labelled, a: pa.Table, b: pa.Table, entities: NDArray, link_chance: float, rng: Rng
) -> Labelled:
    is_link = rng.random() < link_chance
    tables = (Table("a", a), Table("b", b)) if is_link else (Table("t", pa.concat_tables([a, b])), None)
    return replace(from_entities(task.name, *tables, entities), family=task.family)
