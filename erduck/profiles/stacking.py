"""Stacks tables with different columns into one."""

import pyarrow as pa

from erduck.arrays import as_text, encode
from erduck.profiles.alignment import align, find_column
from erduck.profiles.columns import Column, joined, read_columns
from erduck.profiles.relevance import reasons_to_ignore
from erduck.tables import Table


def stack(tables: list[Table], exact: list[str] | None = None) -> Table:
    """The tables' rows in order, cleaned, with the columns that hold the same thing under one name.

    The `exact` columns are put together by name and keep their values.
    """
    by_name = {name.lower(): name for name in exact or []}
    read = [[column for column in read_columns(table) if column.source.lower() not in by_name] for table in tables]
    stacked: list[Column] = []
    rows = 0
    for number, table in enumerate(tables):
        reasons = reasons_to_ignore(read[number], read[number - 1] if number else read[min(1, len(read) - 1)])
        kept = [column for column, why in zip(read[number], reasons, strict=True) if not why] or read[number]
        kept = [column for column in kept if len(column.values)]
        stacked = [_append(*group, rows, len(table)) for group in align(stacked, kept, [])]
        rows += len(table)
    columns = {
        name: pa.chunked_array([_named(table, lowered) for table in tables]) for lowered, name in by_name.items()
    }
    for column in stacked:
        name = column.name
        while name in columns:
            name += "_"
        columns[name] = column.texts()
    if not columns:
        columns["nothing"] = pa.nulls(rows, pa.large_string())
    return Table(", ".join(table.name for table in tables), pa.Table.from_arrays([*columns.values()], [*columns]))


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
