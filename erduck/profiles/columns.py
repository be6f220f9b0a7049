"""Reads a table's columns into clean, dictionary-encoded evidence. All cleaning works on distinct values."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import as_text, encode, join_texts, renumber, take, text_scalar, to_flags
from erduck.errors import ErduckError
from erduck.profiles import nested
from erduck.profiles.folding import fold, is_placeholder
from erduck.profiles.patterns import Sample
from erduck.profiles.spelling import Kind, alternatives, evident_notation, respell, rewrite
from erduck.runtime import parallel_map
from erduck.tables import Ints, Table

MOST_VALUE_BYTES = 16_000_000


class Reading(NamedTuple):
    """How a column was read, so that further rows can be read in the same way."""

    name: str
    source: str
    kind: Kind = "text"
    notation: str = "text"  # with `parts`: what stands between them
    parts: "tuple[Reading, ...]" = ()
    is_nested: bool = False
    keeps_case: bool = False  # as a rule's key
    longest_code: int = 0  # a word of at most so many letters is a value, even if it looks like a placeholder


_UNREAD = Reading("", "")


@dataclass(frozen=True, eq=False)
class Column:
    name: str  # a part of a nested column is named by its path
    source: str  # the table's column that it came from
    codes: Ints  # each row's position in `values`; -1 if it has no value
    values: pa.Array
    kind: Kind = "text"
    other_reading: "Column | None" = None  # month first, or a decimal comma, if the values allow that too
    parts: "tuple[Column, ...]" = ()  # of a position or a date that the table keeps in several columns
    reading: Reading = _UNREAD
    was_distinct: bool = False  # before cleaning, each row had a value of its own

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts or [self])

    @property
    def sources(self) -> set[str]:
        return {part.source for part in self.parts or [self]}

    def texts(self, rows: NDArray | None = None) -> pa.Array:
        return take(self.values, self.codes if rows is None else self.codes[rows])

    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def rewritten(self, values: pa.Array) -> "Column":
        """With each value replaced; values that became equal are merged, and NULL means no value."""
        if values is self.values:
            return self
        codes, distinct = encode(values)
        return replace(self, codes=renumber(self.codes, codes), values=distinct)


def column_names(reading: Reading | None) -> tuple[str, ...]:
    return tuple(part.name for part in plain_readings(reading))


def plain_readings(reading: Reading | None) -> list[Reading]:
    """Those of the single columns that it is made of."""
    if reading is None:
        return []
    return [own for part in reading.parts for own in plain_readings(part)] or [reading]


def is_binary(sql_type: str) -> bool:
    """Bytes and embedding vectors have a text form, but it has no words."""
    return bool(re.fullmatch(r"BLOB(\[\d*\])*|(FLOAT|DOUBLE)\[\d{2,}\]", sql_type))


def read_columns(table: Table, kinds: dict[str, Kind] | None = None) -> list[Column]:
    """`kinds` has what the user said of columns, by their names in lower case."""
    names = [name for name in table.columns.column_names if not is_binary(table.types.get(name, ""))]
    return [column for parts in parallel_map(lambda name: _read(table, name, kinds or {}), names) for column in parts]


def read_exactly(table: Table, name: str) -> Column:
    """A column that must agree. 'NA' may be a country or a tenant, so only an empty value counts as NULL."""
    column = _encoded(table, name)
    return _respelled(column.rewritten(_without_empty(fold(column.values))), None, table.notations.get(name))


def read_again(table: Table, reading: Reading, keeps_placeholders: bool = False) -> Column:
    """One column, as it was once read. No row's value depends on the other rows."""
    column = _encoded(table, reading.source)
    values = column.values
    if reading.is_nested and len(values):
        parts = nested.unfold(reading.source, values, lambda _, items: _plain(items))
        values = parts.get(reading.name, pa.nulls(len(values), values.type))
    column = column.rewritten(
        _without_empty(fold(values)) if keeps_placeholders else _plain(values, reading.longest_code)
    )
    column = column.rewritten(rewrite(column.values, reading.notation))
    column = column if reading.kind == "text" or keeps_placeholders else _without_placeholders(column)
    return replace(column, name=reading.name, kind=reading.kind, reading=reading)


def shown_notation(table: Table, reading: Reading) -> str | None:
    """The order of day and month, or the decimal mark, if the column's own values leave no doubt."""
    if not alternatives(reading.notation):
        return None
    return evident_notation(
        read_again(table, reading._replace(kind="text", notation="as given")).values, reading.notation
    )


def joined(columns: list[Column], separator: str | None = None) -> Column:
    """Several columns as one, for comparing with a table that keeps them together."""
    if len(columns) == 1:
        return columns[0]
    # Aliases and contacts stand in for each other, so they stay apart as the items of a list.
    separator = separator or ("; " if any(map(_is_list, columns)) else " ")
    codes, values = encode(_without_empty(join_texts([column.texts() for column in columns], separator)))
    kinds = {column.kind for column in columns}
    one_each = np.sum([column.codes >= 0 for column in columns], axis=0).max(initial=0) <= 1
    kind = kinds.pop() if one_each and len(kinds) == 1 else "text"
    name, source = " + ".join(column.name for column in columns), columns[0].source
    reading = Reading(name, source, kind, separator, tuple(column.reading for column in columns))
    return Column(name, source, codes, values, kind, reading=reading)


def _is_list(column: Column) -> bool:
    return column.kind == "aliases" or Sample(column.values).share(r"[;|@]|^\d{7,}$") > 0.2


def _encoded(table: Table, name: str) -> Column:
    codes, values = encode(table.columns[name])
    values = as_text(values)
    longest = pc.max(pc.binary_length(values)).as_py() or 0
    if longest > MOST_VALUE_BYTES:
        raise ErduckError(
            f"Column '{name}' of '{table.name}' holds a value of {longest:,} bytes, and the limit is "
            f"{MOST_VALUE_BYTES:,}. Shorten it with left(), or leave the column out with exclude :=."
        )
    return Column(name, name, codes, values, reading=Reading(name, name), was_distinct=len(values) == len(codes))


def _read(table: Table, name: str, kinds: dict[str, Kind]) -> list[Column]:
    column = _encoded(table, name)
    if not nested.holds_json(column.values):
        return [_cleaned(column, column.values, kinds.get(name.lower()), table.notations.get(name))]
    parts = nested.unfold(name, column.values, _cleaned_items)
    return [
        _cleaned(
            replace(column, name=path, reading=Reading(path, name, is_nested=True), was_distinct=False),
            part,
            kinds.get(path.lower()),
            table.notations.get(path),
        )
        for path, part in parts.items()
    ]


def _cleaned_items(name: str, items: pa.Array) -> pa.Array:
    codes, values = encode(items)
    return _cleaned(Column(name, name, codes, values), values).texts()


def _cleaned(column: Column, values: pa.Array, kind: Kind | None = None, notation: str | None = None) -> Column:
    column = _respelled(column.rewritten(_plain(values)), kind, notation)
    if column.kind == "text":
        return column
    other = column.other_reading and _without_placeholders(column.other_reading)
    return replace(_without_placeholders(column), other_reading=other)


def _plain(values: pa.Array, longest_code: int = 0) -> pa.Array:
    folded = fold(pc.coalesce(as_text(values), text_scalar("")))
    unwanted = is_placeholder(folded)
    if longest_code:
        unwanted = pc.and_not(unwanted, pc.match_substring_regex(folded, f"^[a-z]{{1,{longest_code}}}$"))
    return _without(folded, unwanted)


def _without_empty(values: pa.Array) -> pa.Array:
    return _without(values, pc.match_like(values, ""))


def _without_placeholders(column: Column) -> Column:
    return column.rewritten(_without(column.values, is_placeholder(column.values)))


def _respelled(column: Column, kind: Kind | None, known: str | None) -> Column:
    kind, readings = respell(column.name, column.values, column.counts(), kind)
    if known and known in alternatives(next(iter(readings))):
        readings = {known: rewrite(column.values, known)}
    first, *others = (
        replace(column.rewritten(values), kind=kind, reading=column.reading._replace(kind=kind, notation=notation))
        for notation, values in readings.items()
    )
    return replace(first, other_reading=others[0] if others else None)


def _without(values: pa.Array, unwanted: pa.Array) -> pa.Array:
    if not to_flags(unwanted).any():
        return values
    return pc.if_else(unwanted, pa.nulls(len(values), values.type), values)
