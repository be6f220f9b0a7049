"""How a table's columns become fields, fixed once, so that any further rows are read alike and each on its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from erduck.arrays import join_texts, text_array
from erduck.hashing import hash_texts
from erduck.profiles.alignment import Group
from erduck.profiles.columns import (
    Column,
    Reading,
    column_names,
    plain_readings,
    read_again,
    shown_notation,
)
from erduck.profiles.composites import read_as
from erduck.profiles.keys import Keys, keys_of, without_spaces
from erduck.profiles.preparation import (
    Merged,
    common_codes,
    distinct_rows,
    key_codes,
    merge,
    task_of,
    told_apart_as_keys,
)
from erduck.profiles.spelling import Kind, alternatives
from erduck.profiles.task import Field, Task
from erduck.runtime import parallel_map
from erduck.tables import Ints, Table


class Schema(NamedTuple):
    names: Sequence[str]
    kinds: Sequence[Kind]
    readings: Sequence[Reading | None]  # None where the table lacks the field
    exact: Sequence[Reading]
    rules: Sequence[Reading | None]  # in the order of `Options.rule_columns`

    @classmethod
    def of(cls, task: Task, side: int = 0) -> "Schema":
        """How one of a task's tables was read."""
        return cls(
            [field.name for field in task.fields],
            [field.kind for field in task.fields],
            [field.readings[side] for field in task.fields],
            [readings[side] for readings in task.exact],
            [rule.readings[side] for rule in task.rules if rule.option != "columns"],
        )

    def plain_readings(self) -> list[Reading]:
        return [own for reading in (*self.readings, *self.exact, *self.rules) for own in plain_readings(reading)]

    def sources(self) -> list[str]:
        """The table's columns that it reads."""
        return [*dict.fromkeys(reading.source for reading in self.plain_readings())]

    def in_notations(self, notations: dict[str, str]) -> "Schema":
        """With another order of day and month, or decimal mark, for the columns of those names."""

        def changed(reading: Reading) -> Reading:
            known = notations.get(reading.name, "")
            return reading._replace(notation=known) if known in alternatives(reading.notation) else reading

        return self._with_each(changed)

    def adapted(self, table: Table) -> "Schema":
        """For a table that has its columns, perhaps in other letter case or in a notation that their values show."""
        schema = self.named_as_in(table)
        return schema.in_notations(schema.shown_notations(table))

    def named_as_in(self, table: Table) -> "Schema":
        names = {name.lower(): name for name in table.with_others().columns.column_names}

        def renamed(reading: Reading) -> Reading:
            source = names[reading.source.lower()]
            return reading._replace(name=source + reading.name.removeprefix(reading.source), source=source)

        return self._with_each(renamed)

    def _with_each(self, change: Callable[[Reading], Reading]) -> "Schema":
        def changed(reading: Reading) -> Reading:
            return reading._replace(parts=tuple(map(changed, reading.parts))) if reading.parts else change(reading)

        readings, rules = ([reading and changed(reading) for reading in own] for own in (self.readings, self.rules))
        return self._replace(readings=readings, exact=[*map(changed, self.exact)], rules=rules)

    def shown_notations(self, table: Table) -> dict[str, str]:
        """By column, where the table's values leave no doubt."""
        readings, whole = {reading.name: reading for reading in self.plain_readings()}, table.with_others()
        return {name: shown for name, reading in readings.items() if (shown := shown_notation(whole, reading))}

    def columns(self, table: Table) -> list[Column]:
        def column(number: int) -> Column:
            reading = self.readings[number]
            missing = Column("", "", np.full(len(table), -1, np.int32), text_array([]))
            return replace(missing if reading is None else read_as(table, reading), kind=self.kinds[number])

        return parallel_map(column, range(len(self.names)))

    def exact_columns(self, table: Table) -> list[Column]:
        return [without_spaces(read_again(table, reading, keeps_placeholders=True)) for reading in self.exact]

    def rule_texts(self, table: Table, rule: int) -> pa.Array:
        """Cleaned, and empty where a row has no value."""
        reading = self.rules[rule]
        assert reading
        return join_texts([without_spaces(read_as(table.with_others(), reading)).texts()])

    def groups(self, table: Table) -> Ints:
        """A hash of each row's values in the `exact` columns."""
        hashes = np.zeros(len(table), np.int64)
        for column in self.exact_columns(table):
            hashes = 31 * hashes + np.append(hash_texts(column.values), 0)[column.codes]
        return (hashes & 0x7FFFFFFF).astype(np.int32)


def exact_keys(*sides: tuple[Schema, Table]) -> list[Keys]:
    """By `exact` column, for the tables' rows in order."""
    tables, columns = [table for _, table in sides], [schema.exact_columns(table) for schema, table in sides]
    return [
        keys_of(common_codes([*own], [*map(len, tables)])[0], tables, [column.reading for column in own])
        for own in zip(*columns, strict=True)
    ]


def rule_readings(*schemas: Schema) -> list[tuple[Reading | None, ...]]:
    """By rule and table."""
    return [*zip(*(schema.rules for schema in schemas), strict=True)]


def read_task(*sides: tuple[Schema, Table], by_hash: bool = True, as_keys: bool = False) -> Task:
    """One table or two, each by its own schema of the same fields.

    `by_hash` numbers the `exact` groups alike in every batch, but then some different ones get the same number.
    """
    sizes, columns = [len(table) for _, table in sides], [schema.columns(table) for schema, table in sides]

    def field(number: int) -> Merged:
        readings = tuple(schema.readings[number] for schema, _ in sides)
        group = Group([columns[0][number]], [own[number] for own in columns[1:]])
        if as_keys and all(reading and not reading.parts for reading in readings):
            group = told_apart_as_keys(group, [table for _, table in sides])
        merged, names = merge(group, sizes), (column_names(readings[0]), column_names(readings[-1]))
        return merged._replace(field=Field(sides[0][0].names[number], *names, merged.field.kind, readings))

    if by_hash:
        groups = np.concatenate([schema.groups(table) for schema, table in sides])
    else:
        groups = distinct_rows([*map(key_codes, exact_keys(*sides))], sum(sizes))
    return task_of(parallel_map(field, range(len(columns[0]))), sizes, groups, [])
