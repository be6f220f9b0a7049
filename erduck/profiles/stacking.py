"""Stacks tables with different columns into one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, encode, offsets_of, text_scalar
from erduck.errors import ErduckError
from erduck.options import RULES, Options
from erduck.profiles.alignment import align, find_column
from erduck.profiles.columns import Column, Reading, column_names, joined, read_columns
from erduck.profiles.composites import read_as
from erduck.profiles.numbers import MARKS
from erduck.profiles.preparation import declared_kinds, named_columns, unique_names
from erduck.profiles.relevance import reasons_to_ignore
from erduck.profiles.schema import Schema
from erduck.tables import Table


class Source(NamedTuple):
    """Where one table's part of each stacked column comes from."""

    cleaned: Schema  # for a column that has no reading in it, see `given`
    given: Sequence[str | int | None]  # a column's name, to take it as it is; the table's number; or nothing

    def sources(self) -> list[str]:
        return [*dict.fromkeys([*self.cleaned.sources(), *(name for name in self.given if isinstance(name, str))])]

    def adapted(self, table: Table, number: int) -> "Source":
        whole = table.with_others()
        given = [
            find_column(whole, own, "matcher") if isinstance(own, str) else own if own is None else number
            for own in self.given
        ]
        return Source(self.cleaned.adapted(table), given)


class Stacking(NamedTuple):
    """How tables are stacked, fixed once."""

    sources: Sequence[Source]
    evidence: int  # so many of the stacked columns; only rules read the rest
    homes: Sequence[tuple[str, str]]  # the tables' columns in lower case, each with the stacked one that it went to


def stack(tables: list[Table]) -> Table:
    return plan_stack(tables, Options())[0]


def plan_stack(tables: list[Table], options: Options) -> tuple[Table, Stacking]:
    """The tables' rows in order, cleaned, with the columns that hold the same thing under one name.

    The `exact` columns are put together by name and keep their values.
    """
    by_name = {name.lower(): name for name in options.exact or []}
    columns, readings, homes = _aligned(tables, options, by_name)
    keys = {
        homes.get(name.lower()) for name in [*(name for _, name in options.rule_columns()), *(options.columns or ())]
    }
    given: dict[str, Sequence[str | int | None]] = {
        name: [find_column(table, name, "exact") for table in tables] for name in by_name.values()
    }
    given |= {c.name: [_as_given(own.get(c.name)) if c.name in keys else None for own in readings] for c in columns}
    given = given or {"nothing": [None] * len(tables)}
    evidence = len(given)
    for option, name in options.rule_columns():
        if name.lower() not in homes and name.lower() not in by_name:
            given[name] = _by_name(tables, option, name)
    sources = []
    for number, own in enumerate(readings):
        taken = [parts[number] for parts in given.values()]
        cleaned = [None if part else own.get(name) for name, part in zip(given, taken, strict=True)]
        sources.append(Source(Schema([*given], ["text"] * len(given), cleaned, (), ()), taken))
    stacking = Stacking(sources, evidence, [*homes.items()])
    return stacked(tables, stacking, {column.name: column for column in columns}), stacking


def stacked(tables: Sequence[Table], stacking: Stacking, cleaned: dict[str, Column] | None = None) -> Table:
    """`cleaned` has the stacked columns that were read while planning."""
    starts, names = offsets_of(np.array([*map(len, tables)])), stacking.sources[0].cleaned.names

    def part(at: int, number: int) -> pa.Array:
        table, source = tables[number], stacking.sources[number]
        reading, given = source.cleaned.readings[at], source.given[at]
        if reading and cleaned:
            return cleaned[names[at]].texts(np.arange(starts[number], starts[number + 1]))
        if reading:
            return read_as(table, reading).texts()
        if isinstance(given, int):
            return pa.repeat(text_scalar(f"table {given}"), len(table))
        return pa.nulls(len(table), pa.large_string()) if given is None else table.with_others().columns[given]

    arrays = [pa.concat_arrays([as_text(part(at, n)) for n in range(len(tables))]) for at in range(len(names))]
    whole = pa.Table.from_arrays(arrays, [*names])
    evidence, others = (whole.select(own) for own in (range(stacking.evidence), range(stacking.evidence, len(names))))
    name = ", ".join(table.name for table in tables)
    return Table(name, evidence, others=others if others.num_columns else None, ids=_ids(tables))


def in_stack(options: Options, stacking: Stacking) -> Options:
    """With the stacked columns' names."""
    changes: dict[str, Any] = {}
    homes = dict(stacking.homes)
    for option in (*RULES, "kinds", "columns"):
        if given := getattr(options, option):
            names = [homes.get(name.lower(), name) for name in given]
            changes[option] = dict(zip(names, given.values(), strict=True)) if isinstance(given, dict) else names
    return replace(options, **changes)


def _aligned(
    tables: list[Table], options: Options, by_name: dict[str, str]
) -> tuple[list[Column], list[dict[str, Reading]], dict[str, str]]:
    """The stacked columns; by table, how its part of each was read; and where each of the tables' columns went."""
    kinds, named = declared_kinds(options), named_columns(options)
    read = [[c for c in read_columns(table, kinds) if c.source.lower() not in by_name] for table in tables]
    columns: list[Column] = []
    readings: list[dict[str, Reading]] = []
    rows = 0
    for number, table in enumerate(tables):
        reasons = reasons_to_ignore(read[number], read[number - 1] if number else read[min(1, len(read) - 1)])
        kept = [c for c, why in zip(read[number], reasons, strict=True) if not why or c.source.lower() in named]
        groups = align(columns, [column for column in kept or read[number] if len(column.values)], [])
        sides = [[joined(side) if side else None for side in group] for group in groups]
        columns = _uniquely_named([_append(own[0], own[1], rows, len(table)) for own in sides], {*by_name.values()})
        above, below = ({c.name: own[at] for c, own in zip(columns, sides, strict=True)} for at in range(2))
        readings = [
            {name: part for name, whole in above.items() if whole and (part := _part_of(whole.reading, own))}
            for own in readings
        ]
        readings.append({name: column.reading for name, column in below.items() if column})
        rows += len(table)
    homes = {
        name.lower(): home for own in reversed(readings) for home, part in own.items() for name in column_names(part)
    }
    return columns, readings, homes


def _part_of(whole: Reading, own: dict[str, Reading]) -> Reading | None:
    """One table's part of some stacked columns that are joined."""
    parts = tuple(own[name] for name in column_names(whole) if name in own)
    return whole._replace(parts=parts) if len(parts) > 1 else next(iter(parts), None)


def _as_given(reading: Reading | None) -> str | None:
    """A rule's keys keep the details that cleaning drops. Dates and amounts need each table's own notation."""
    if reading is None or reading.parts or reading.is_nested or reading.notation == MARKS[1]:
        return None
    return reading.source if reading.kind in ("text", "code") else None


def _uniquely_named(columns: list[Column], taken: set[str]) -> list[Column]:
    names = unique_names([column.name for column in columns], taken)
    return [
        replace(column, name=name, source=name, reading=Reading(name, name))
        for column, name in zip(columns, names, strict=True)
    ]


def _by_name(tables: list[Table], option: str, name: str) -> Sequence[str | int | None]:
    """A rule's column that is no evidence. If no table has a column `source`, that is the table's number."""
    known = [{own.lower(): own for own in table.with_others().columns.column_names} for table in tables]
    if any(found := [own.get(name.lower()) for own in known]):
        return found
    if name.lower() == "source":
        return range(len(tables))
    raise ErduckError(f"{option} := names the column '{name}', which none of the tables has.")


def _ids(tables: Sequence[Table]) -> pa.Array | None:
    if any(table.ids is None for table in tables):
        return None
    return pa.concat_arrays(
        [pc.binary_join_element_wise(text_scalar(t.name), as_text(t.ids), text_scalar(": ")) for t in tables]
    )


def _append(above: Column | None, below: Column | None, above_rows: int, below_rows: int) -> Column:
    parts = [
        column.texts() if column else pa.nulls(rows, pa.large_string())
        for column, rows in ((above, above_rows), (below, below_rows))
    ]
    first = above or below
    assert first
    return Column(first.name, first.source, *encode(pa.concat_arrays(parts)), first.kind)
