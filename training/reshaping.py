"""Makes many tasks from one: other sizes, overlaps, repeats and columns, and the other kind of job."""

import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import join_texts
from erduck.generators.world import World
from erduck.pairs import Pairs
from erduck.profiles import stack
from erduck.tables import Table
from training.added_columns import with_added_columns
from training.damage import degraded, with_derived_columns, with_look_alikes, with_values
from training.invented.attributes import noise_column
from training.tasks import Labelled, from_entities

Rng = np.random.Generator


def random_variant(task: Labelled, rows: int, rng: Rng) -> Labelled:
    is_other_job = rng.random() < (0.25 if task.b is None else 0.4)
    if rng.random() < (0.45 if (task.b is None) != is_other_job else 0.25):  # as most real tables, with few duplicates
        task = with_fewer_matches(task, rng.choice([0.5, 0.25, 0.1, 0.1, 0.05, 0.03]), rng)
    task = of_rows(task, _some_entities(task, rows, rng))
    if is_other_job:
        task = _as_link(task, rng) if task.b is None else _as_one_table(task)
    steps: list[tuple[float, Callable[[Labelled], Labelled]]] = [
        (0.08, lambda task: with_repeats(task, rng, int(rng.choice([2, 5, 20])), rows)),
        (0.07, lambda task: with_few_queries(task, rng, int(rng.choice([1, 3, 5, 10, 30])))),
        (0.25, lambda task: _with_fewer_columns(task, rng)),
        (0.2, lambda task: degraded(task, rng)),
        (0.12, lambda task: with_derived_columns(task, rng)),
        (0.06, lambda task: with_look_alikes(task, rng)),
        (0.08, _in_one_column),
        (0.42, lambda task: with_added_columns(task, rng)),
        (0.08, with_opaque_names),
    ]
    for chance, step in steps:
        task = step(task) if rng.random() < chance and len(task.a) else task
    return swapped(task) if rng.random() < 0.5 else task


def with_opaque_names(task: Labelled) -> Labelled:
    def renamed(table: Table, letter: str) -> Table:
        order = random.Random(letter).sample(range(table.columns.num_columns), table.columns.num_columns)
        return Table(table.name, table.columns.rename_columns([f"{letter}{number}" for number in order]))

    return replace(task, a=renamed(task.a, "x"), b=None if task.b is None else renamed(task.b, "y"))


def with_noise_columns(task: Labelled, rng: Rng, count: int = 3) -> Labelled:
    """Columns that have nothing to do with the entity, most often in both tables."""
    world, tables = World(f"noise {rng.integers(1 << 30)}"), [task.a, task.b]
    for number in range(count):
        draw, lacking = noise_column(world), world.choice([0, 1, None, None, None]) if task.b is not None else 1
        for side, table in enumerate(tables):
            if table is not None and side != lacking:
                values = pa.array([draw() for _ in range(len(table))], pa.string())
                tables[side] = Table(table.name, table.columns.append_column(f"extra_{number}", values))
    return replace(task, a=tables[0], b=tables[1])


def with_fewer_matches(task: Labelled, kept: float, rng: Rng) -> Labelled:
    """All but a share of the entities keep one row only."""
    entities = task.entities()
    shuffled = rng.permutation(len(entities))
    lone = shuffled[np.unique(entities[shuffled], return_index=True)[1]]
    whole = rng.random(entities.max(initial=0) + 1) < kept
    return of_rows(task, np.union1d(lone, np.flatnonzero(whole[entities])))


def with_repeats(task: Labelled, rng: Rng, times: int = 10, most_rows: int = 20_000) -> Labelled:
    """Some rows of the smaller table, each many times over, and often with a slip."""
    if task.b is not None and len(task.b) < len(task.a):
        return swapped(with_repeats(swapped(task), rng, times, most_rows))
    chosen = rng.permutation(len(task.a))[: max(most_rows // times, 1)]
    repeats = rng.geometric(1 / times, len(chosen)) if task.b is not None else rng.choice([1, 1, 1, times], len(chosen))
    rows = rng.permutation(np.repeat(chosen, repeats))
    a = _with_slips(_rows(task.a, rows), rng)
    if task.matches is None:
        return replace(task, a=a, clusters=np.asarray(task.clusters)[rows])
    matched = pa.table({"old": rows, "a": np.arange(len(rows))}).join(
        pa.table({"old": task.matches.a.astype(np.int64), "b": task.matches.b}),
        "old",
        join_type="inner",
        use_threads=False,
    )
    return replace(task, a=a, matches=Pairs(*(matched[side].to_numpy().astype(np.int32) for side in "ab")))


def with_few_queries(task: Labelled, rng: Rng, count: int = 5) -> Labelled:
    """A few rows of the smaller table, against all of the other."""
    if task.b is None:
        return task
    a, b = np.arange(len(task.a)), len(task.a) + np.arange(len(task.b))
    fewer, more = sorted([a, b], key=len)
    return of_rows(task, np.union1d(rng.permutation(fewer)[:count], more))


def buried(task: Labelled, rng: Rng, count: int = 300_000) -> Labelled:
    """Among rows that match nothing. Each of their values is one of the column's, with its rarer words made up."""
    world = World(f"burial {rng.integers(1 << 30)}")
    coined = pa.array([world.word() + world.word() for _ in range(count)])

    def padded(table: Table, rows: int) -> Table:
        columns = [
            pa.concat_arrays([c.combine_chunks(), _made_up(c.combine_chunks(), rows, coined, rng)])
            for c in table.columns.columns
        ]
        return Table(table.name, pa.Table.from_arrays(columns, table.columns.column_names))

    if task.b is not None:
        return replace(task, a=padded(task.a, count // 2), b=padded(task.b, count // 2))
    return replace(
        task,
        a=padded(task.a, count),
        clusters=np.append(task.entities(), len(task.a) + np.arange(count, dtype=np.int32)),
    )


def _made_up(column: pa.Array, rows: int, coined: pa.Array, rng: Rng) -> pa.Array:
    words = pc.split_pattern(pc.utf8_slice_codeunits(column, 0, 200), " ")
    known = pc.value_counts(words.flatten())
    common = known.field("values").filter(pc.greater(known.field("counts"), max(len(column) // 20, 3)))
    drawn = words.take(rng.integers(len(column), size=rows))
    flat = drawn.flatten()
    digits = pa.array(rng.integers(10**9, size=len(flat))).cast(pa.string())
    is_number = pc.match_substring_regex(flat, r"^[^a-zA-Z]*\d[^a-zA-Z]*$")
    for place in range(1, 5):  # keep a number's form, and draw its last digits
        fresh = pc.utf8_slice_codeunits(digits, place, place + 1)
        is_digit = pc.ascii_is_decimal(pc.utf8_slice_codeunits(flat, -place, -place + 1 or None))
        parts = (
            pc.utf8_slice_codeunits(flat, 0, -place),
            fresh,
            pc.utf8_slice_codeunits(flat, -place + 1) if place > 1 else "",
        )
        flat = pc.if_else(pc.and_not(is_digit, pc.is_in(flat, common)), pc.binary_join_element_wise(*parts, ""), flat)
    other = coined.take(rng.integers(len(coined), size=len(flat)))
    flat = pc.if_else(pc.or_(is_number, pc.is_in(flat, common)), flat, other)
    return pc.binary_join(pa.ListArray.from_arrays(drawn.offsets, flat, mask=drawn.is_null()), " ").cast(column.type)


def swapped(task: Labelled) -> Labelled:
    if task.b is None or task.matches is None:
        return task
    return replace(task, a=task.b, b=task.a, matches=Pairs(task.matches.b, task.matches.a))


def of_rows(task: Labelled, rows: NDArray) -> Labelled:
    """`rows` are in order, and b's follow a's."""
    if task.b is None or task.matches is None:
        return replace(task, a=_rows(task.a, rows), clusters=np.asarray(task.clusters)[rows])
    a, b = rows[rows < len(task.a)], rows[rows >= len(task.a)] - len(task.a)
    kept = task.matches.take(np.isin(task.matches.a, a) & np.isin(task.matches.b, b))
    matches = Pairs(np.searchsorted(a, kept.a).astype(np.int32), np.searchsorted(b, kept.b).astype(np.int32))
    return replace(task, a=_rows(task.a, a), b=_rows(task.b, b), matches=matches)


def _some_entities(task: Labelled, rows: int, rng: Rng) -> NDArray:
    """About so many rows, in whole entities: any, or those that sort together by some column and so look alike."""
    entities = task.entities()
    sizes, in_b = np.bincount(entities), np.arange(len(entities)) >= len(task.a)
    spare = np.zeros(len(sizes), np.bool_)
    spare[entities[in_b == (in_b.mean() > 0.5)]] = in_b.any()  # the larger table's unmatched rows go first
    chance = rng.random(len(sizes))
    if rng.random() < 0.4:
        firsts = [table.columns.column(0).combine_chunks() for table in (task.a, task.b) if table is not None]
        ranks = pc.rank(pc.utf8_lower(pa.concat_arrays(firsts)), tiebreaker="first").to_numpy() / len(entities)
        chance[entities] = (ranks + rng.random()) % 1
    order = np.argsort(chance * np.where(spare & (sizes == 1), rng.choice([1, 3, 10]), 1))
    return np.flatnonzero(np.isin(entities, order[np.cumsum(sizes[order]) - sizes[order] < rows]))


def _as_link(task: Labelled, rng: Rng) -> Labelled:
    """One row of an entity goes to a, and one or all of the others to b; or each row goes to either."""
    entities, rows = task.entities(), rng.permutation(len(task.a))
    first = np.isin(np.arange(len(rows)), np.unique(entities[rows], return_index=True)[1])
    alone = np.bincount(entities)[entities[rows]] == 1
    style = rng.choice(["one", "many", "any"], p=[0.45, 0.4, 0.15])
    in_a = rng.random(len(rows)) < (0.5 if style == "any" else first * np.where(alone, 0.5, 0.9))
    a, b = rows[in_a], rows[~in_a]
    if style == "one":
        b = b[np.unique(entities[b], return_index=True)[1]]
    return replace(
        from_entities(task.name, _rows(task.a, a), _rows(task.a, b), entities[np.append(a, b)]), family=task.family
    )


def _as_one_table(task: Labelled) -> Labelled:
    assert task.b is not None
    return Labelled(task.name, task.family, stack([task.a, task.b]), clusters=task.entities())


def _with_fewer_columns(task: Labelled, rng: Rng) -> Labelled:
    names = [name for table in (task.a, task.b) if table is not None for name in table.columns.column_names[1:]]
    share = rng.choice([0.3, 0.5, 0.9])
    gone = {name for name in dict.fromkeys(names) if rng.random() < share}

    def without(table: Table) -> Table:
        first, *others = table.columns.column_names
        return Table(table.name, table.columns.select([first, *(name for name in others if name not in gone)]))

    fewer = replace(task, a=without(task.a), b=None if task.b is None else without(task.b))
    return fewer if _says_what_a_row_is(fewer) else task


def _says_what_a_row_is(task: Labelled) -> bool:
    """Hardly any equal rows describe different things."""
    entities, start = task.entities(), 0
    for table in (table for table in (task.a, task.b) if table is not None):
        texts = join_texts(table.columns.columns).to_pylist()
        if len({*zip(texts, entities[start:], strict=False)}) > 1.03 * len(set(texts)):
            return False
        start = len(table)
    return True


def _in_one_column(task: Labelled) -> Labelled:
    def joined(table: Table) -> Table:
        return Table(table.name, pa.table({"text": join_texts(table.columns.columns, ", ").cast(pa.string())}))

    return replace(task, a=joined(task.a), b=None if task.b is None else joined(task.b))


def _with_slips(table: Table, rng: Rng) -> Table:
    """Half of the rows lose one letter from one of their values."""
    columns = [column.to_pylist() for column in table.columns.columns]
    for row in np.flatnonzero(rng.random(len(table)) < 0.5):
        column = columns[rng.integers(len(columns))]
        text = column[row] or ""
        at = int(rng.integers(1, max(len(text), 2)))
        if text[at - 1 : at + 2].isalpha() and len(text) > 4:
            column[row] = text[:at] + text[at + 1 :]
    return with_values(table, columns)


def _rows(table: Table, rows: NDArray) -> Table:
    return Table(table.name, table.columns.take(pa.array(rows, pa.int64())))
