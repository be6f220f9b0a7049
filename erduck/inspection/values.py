"""The user's own values for each field, to show beside a decision."""

import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, encode, join_texts, take, text_scalar, to_arrow
from erduck.profiles import nested
from erduck.tables import Ints, Table


def field_values(table: Table, columns: tuple[str, ...], rows: Ints) -> pa.Array:
    """The rows' values in a field's columns, joined by spaces."""
    parts = [_column_values(table, name, rows) for name in columns]
    if len(parts) <= 1:
        return parts[0] if parts else pa.nulls(len(rows), pa.large_string())
    texts = join_texts(parts)
    return pc.if_else(pc.equal(texts, text_scalar("")), pa.nulls(len(rows), pa.large_string()), texts)


def _column_values(table: Table, name: str, rows: Ints) -> pa.Array:
    names = table.columns.column_names
    if name in names:
        return as_text(table.columns[name].take(to_arrow(rows)))
    # A part of a nested column is named by its path.
    source = max((column for column in names if name.startswith(f"{column}.")), key=len)
    codes, values = encode(table.columns[source])
    return as_text(take(nested.unfold(source, as_text(values))[name], codes[rows]))
