"""Stacks tables with different columns into one."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, encode, text_scalar
from erduck.errors import ErduckError
from erduck.options import RULES, Options
from erduck.profiles.alignment import align, find_column
from erduck.profiles.columns import Column, joined, read_columns
from erduck.profiles.numbers import MARKS
from erduck.profiles.preparation import declared_kinds, named_columns, unique_names
from erduck.profiles.relevance import reasons_to_ignore
from erduck.tables import Table


def stack(tables: list[Table]) -> Table:
    return stack_with_options(tables, Options())[0]


def stack_with_options(tables: list[Table], options: Options) -> tuple[Table, Options]:
    """The tables' rows in order, cleaned, with the columns that hold the same thing under one name.

    The options come back with those names. The `exact` columns are put together by name and keep their values.
    """
    by_name = {name.lower(): name for name in options.exact or []}
    kinds, named = declared_kinds(options), named_columns(options)
    read = [[c for c in read_columns(table, kinds) if c.source.lower() not in by_name] for table in tables]
    stacked: list[Column] = []
    places: list[dict[Column, str]] = []  # by table: the stacked column that each of its columns went to
    rows = 0
    for number, table in enumerate(tables):
        reasons = reasons_to_ignore(read[number], read[number - 1] if number else read[min(1, len(read) - 1)])
        kept = [c for c, why in zip(read[number], reasons, strict=True) if not why or c.source.lower() in named]
        groups = align(stacked, [column for column in kept or read[number] if len(column.values)], [])
        stacked = _uniquely_named([_append(*group, rows, len(table)) for group in groups], {*by_name.values()})
        above = {column.name: whole.name for group, whole in zip(groups, stacked, strict=True) for column in group.a}
        below = {column: whole.name for group, whole in zip(groups, stacked, strict=True) for column in group.b}
        places = [*({column: above[home] for column, home in own.items()} for own in places), below]
        rows += len(table)
    homes = {column.name.lower(): home for own in reversed(places) for column, home in own.items()}
    keys = {
        homes.get(name.lower()) for name in [*(name for _, name in options.rule_columns()), *(options.columns or ())]
    }
    columns = {
        name: pa.chunked_array([_named(table, lowered) for table in tables]) for lowered, name in by_name.items()
    }
    columns |= {c.name: _as_given(c, tables, places) if c.name in keys else c.texts() for c in stacked}
    columns = columns or {"nothing": pa.nulls(rows, pa.large_string())}
    others = {
        name: _by_name(tables, option, name)
        for option, name in options.rule_columns()
        if name.lower() not in homes and name.lower() not in by_name
    }
    whole = Table(
        ", ".join(table.name for table in tables),
        _table(columns),
        others=_table(others) if others else None,
        ids=_ids(tables),
    )
    return whole, _renamed(options, homes)


def _as_given(stacked: Column, tables: list[Table], places: list[dict[Column, str]]) -> pa.Array:
    """A rule's keys keep the details that cleaning drops. Dates and amounts need each table's own notation."""
    texts, parts = stacked.texts(), []
    for table, own in zip(tables, places, strict=True):
        columns = [column.reading for column, home in own.items() if home == stacked.name]
        is_plain = len(columns) == 1 and columns[0].kind in ("text", "code") and not columns[0].is_nested
        is_plain = is_plain and columns[0].notation != MARKS[1]
        parts.append(as_text(table.columns[columns[0].source]) if is_plain else texts[: len(table)])
        texts = texts[len(table) :]
    return pa.concat_arrays(parts)


def _renamed(options: Options, homes: dict[str, str]) -> Options:
    changes: dict[str, Any] = {}
    for option in (*RULES, "kinds", "columns"):
        if given := getattr(options, option):
            names = [homes.get(name.lower(), name) for name in given]
            changes[option] = dict(zip(names, given.values(), strict=True)) if isinstance(given, dict) else names
    return replace(options, **changes)


def _uniquely_named(columns: list[Column], taken: set[str]) -> list[Column]:
    names = unique_names([column.name for column in columns], taken)
    return [replace(column, name=name, source=name) for column, name in zip(columns, names, strict=True)]


def _by_name(tables: list[Table], option: str, name: str) -> pa.ChunkedArray:
    """A rule's column that is no evidence. If no table has a column `source`, that is the table's number."""
    wholes = [table.with_others() for table in tables]
    has = [name.lower() in map(str.lower, table.columns.column_names) for table in wholes]
    if not any(has) and name.lower() == "source":
        return pa.chunked_array(
            [pa.repeat(text_scalar(f"table {number}"), len(table)) for number, table in enumerate(tables)]
        )
    if not any(has):
        raise ErduckError(f"{option} := names the column '{name}', which none of the tables has.")
    return pa.chunked_array(
        [
            _named(table, name) if found else pa.nulls(len(table), pa.large_string())
            for table, found in zip(wholes, has, strict=True)
        ]
    )


def _ids(tables: list[Table]) -> pa.Array | None:
    if any(table.ids is None for table in tables):
        return None
    return pa.concat_arrays(
        [pc.binary_join_element_wise(text_scalar(t.name), as_text(t.ids), text_scalar(": ")) for t in tables]
    )


def _table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays([*columns.values()], [*columns])


def _append(above: list[Column], below: list[Column], above_rows: int, below_rows: int) -> Column:
    parts = [
        joined(columns).texts() if columns else pa.nulls(rows, pa.large_string())
        for columns, rows in ((above, above_rows), (below, below_rows))
    ]
    first = joined(above or below)
    codes, values = encode(pa.concat_arrays(parts))
    return Column(first.name, first.source, codes, values, first.kind)


def _named(table: Table, lowered: str) -> pa.Array:
    return as_text(table.columns[find_column(table, lowered, "exact")])
