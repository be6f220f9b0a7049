"""How a table's columns become fields, fixed once, so that any further rows are read alike and each on its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import join_texts, text_array
from erduck.hashing import hash_texts
from erduck.options import Options
from erduck.profiles.alignment import Group, find_column
from erduck.profiles.columns import Column, Reading, joined, read_again, read_columns, read_exactly
from erduck.profiles.composites import COORDINATES, DATE_PARTS, composite
from erduck.profiles.preparation import Merged, merge, task_of
from erduck.profiles.spelling import Kind
from erduck.profiles.task import Field, Task
from erduck.runtime import parallel_map
from erduck.tables import Ints, Table


class Schema(NamedTuple):
    names: Sequence[str]
    kinds: Sequence[Kind]
    readings: Sequence[Reading | None]  # None where the table lacks the field
    exact: Sequence[Reading]
    identifying: Sequence[Reading]  # the columns of `identify`

    @classmethod
    def of(cls, table: Table, task: Task, options: Options) -> "Schema":
        """From a table, and the task that it was prepared into."""
        exact = [read_exactly(table, find_column(table, name, "exact")).reading for name in options.exact or ()]
        whole, fields = table.with_others(), task.fields
        ruled = [find_column(whole, name, "identify") for name in options.identify or ()]
        keys = [read_columns(replace(whole, columns=whole.columns.select([name])))[0].reading for name in ruled]
        return cls([f.name for f in fields], [f.kind for f in fields], [f.reading for f in fields], exact, keys)

    def columns(self, table: Table) -> list[Column]:
        def column(number: int) -> Column:
            reading = self.readings[number]
            missing = Column("", "", np.full(len(table), -1, np.int32), text_array([]))
            return replace(missing if reading is None else _read(table, reading), kind=self.kinds[number])

        return parallel_map(column, range(len(self.names)))

    def exact_columns(self, table: Table) -> list[Column]:
        return [read_again(table, reading, keeps_placeholders=True) for reading in self.exact]

    def identifying_texts(self, table: Table) -> list[pa.Array]:
        """Empty where a row has no value."""
        texts = (read_again(table.with_others(), reading).texts() for reading in self.identifying)
        return [pc.replace_substring(join_texts([own]), " ", "") for own in texts]

    def groups(self, table: Table) -> Ints:
        """A hash of each row's values in the `exact` columns."""
        hashes = np.zeros(len(table), np.int64)
        for column in self.exact_columns(table):
            hashes = 31 * hashes + np.append(hash_texts(column.values), 0)[column.codes]
        return (hashes & 0x7FFFFFFF).astype(np.int32)


def read_task(*sides: tuple[Schema, Table]) -> Task:
    """One table or two, each by its own schema of the same fields."""
    sizes, columns = [len(table) for _, table in sides], [schema.columns(table) for schema, table in sides]

    def field(number: int) -> Merged:
        merged = merge(Group([columns[0][number]], [columns[-1][number]]), sizes)
        a_columns, b_columns = (column_names(sides[side][0].readings[number]) for side in (0, -1))
        return merged._replace(field=Field(sides[0][0].names[number], a_columns, b_columns, merged.field.kind))

    groups = np.concatenate([schema.groups(table) for schema, table in sides])
    return task_of(parallel_map(field, range(len(columns[0]))), sizes, groups, [])


def column_names(reading: Reading | None) -> tuple[str, ...]:
    if reading is None:
        return ()
    return tuple(name for part in reading.parts for name in column_names(part)) or (reading.name,)


def _read(table: Table, reading: Reading) -> Column:
    if not reading.parts:
        return read_again(table, reading)
    parts = [_read(table, part) for part in reading.parts]
    if reading.notation in (COORDINATES, DATE_PARTS):
        return composite(parts, reading.notation)
    return joined(parts, reading.notation)
