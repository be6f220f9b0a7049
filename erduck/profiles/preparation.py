"""Turns input tables into a task: clean, drop what says nothing, align, and collapse equal rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import encode, offsets_of, renumber, text_array, to_arrow, to_flags
from erduck.errors import ErduckError
from erduck.options import Options
from erduck.profiles.alignment import Group, align, find_column, settle_readings
from erduck.profiles.columns import Column, Reading, is_binary, joined, read_columns, read_exactly
from erduck.profiles.composites import with_composites
from erduck.profiles.contacts import pool_contacts
from erduck.profiles.keys import Keys, as_keys, keys_of, marked_apart, without_spaces
from erduck.profiles.relevance import is_constant, reasons_to_ignore
from erduck.profiles.spelling import KINDS, Kind
from erduck.profiles.task import Field, Ignored, Side, Task
from erduck.runtime import in_chunks, parallel_map, stage
from erduck.spilling import spilled
from erduck.tables import Flags, Ints, Table

SIDES: tuple[Side, Side] = ("a", "b")


class Merged(NamedTuple):
    field: Field
    codes: Ints  # for a's rows, then b's
    values: pa.Array


def prepare(a: Table, b: Table | None, options: Options) -> Task:
    stage("cleaning")
    tables = [a] if b is None else [a, b]
    sizes = [len(table) for table in tables]
    groups, ignored = _field_groups(tables, options)
    if options.columns:
        groups = [told_apart_as_keys(group, tables) for group in groups]
    merged = sorted(parallel_map(lambda group: merge(group, sizes), groups), key=_by_content)
    row_groups, exact = exact_groups(tables, groups, options)
    return replace(task_of(merged, sizes, row_groups, ignored), exact=exact)


def task_of(merged: list[Merged], sizes: list[int], row_groups: Ints, ignored: list[Ignored]) -> Task:
    """`sizes` are the rows of each table."""
    starts = offsets_of(np.array([len(field.values) for field in merged], np.int64))
    spans = [slice(0, sizes[0]), slice(sizes[0], None)][: len(sizes)]
    sides = parallel_map(lambda span: _collapse([field.codes[span] for field in merged], row_groups[span]), spans)
    firsts = np.concatenate([rows + span.start for span, (_, rows) in zip(spans, sides, strict=True)])
    cells = np.empty((len(firsts), len(merged)), np.int32)

    def fill(start: int, stop: int) -> None:
        for number, field in enumerate(merged):
            codes = field.codes[firsts[start:stop]]
            cells[start:stop, number] = np.where(codes < 0, codes, codes + np.int32(starts[number]))

    in_chunks(fill, len(firsts), 30_000)
    values = spilled(pa.concat_arrays([text_array([]), *(field.values for field in merged)]))
    a_groups, b_groups = (row_groups[spans[side]][sides[side][1]] for side in (0, -1))
    names = unique_names([field.field.name for field in merged], set())
    fields = [field.field._replace(name=name) for field, name in zip(merged, names, strict=True)]
    within = len(sizes) == 1
    return Task(within, fields, ignored, values, starts, cells, sides[0][0], sides[-1][0], a_groups, b_groups)


def cleaned_texts(table: Table) -> pa.Table:
    """Every row's cleaned values, with no column left out or moved."""
    texts = [column.texts() for column in read_columns(table)] or [pa.nulls(len(table), pa.large_string())]
    return pa.Table.from_arrays(texts, [str(number) for number in range(len(texts))])


def _field_groups(tables: list[Table], options: Options) -> tuple[list[Group], list[Ignored]]:
    """The columns of each field, and the columns that are left out."""
    kinds = declared_kinds(options)
    read = [with_composites(read_columns(table, kinds), kinds) for table in tables]
    _check_named(kinds, read)
    pinned = {name.lower() for pair in (options.align or {}).items() for name in pair}
    named = named_columns(options)
    kept, ignored = [], []
    for number, (side, table, columns) in enumerate(zip(SIDES, tables, read, strict=False)):
        ignored += [Ignored(side, name, "it is binary") for name, kind in table.types.items() if is_binary(kind)]
        others = read[1 - number] if len(read) == 2 else []
        reasons = [
            None if not named.isdisjoint(map(str.lower, column.sources)) and len(column.values) else why
            for column, why in zip(columns, reasons_to_ignore(columns, others), strict=True)
        ]
        if all(reasons):  # such a column is then what the user wants compared
            reasons = [None if len(column.values) else why for column, why in zip(columns, reasons, strict=True)]
        ignored += [
            Ignored(side, name, why) for c, why in zip(columns, reasons, strict=True) if why for name in c.names
        ]
        kept.append([column for column, why in zip(columns, reasons, strict=True) if not why])
    if len(tables) == 1:
        groups = [Group([column], []) for column in kept[0]]
    else:
        pins = [
            (find_column(tables[0], left, "align"), find_column(tables[1], right, "align"))
            for left, right in (options.align or {}).items()
        ]
        groups = align(kept[0], kept[1], pins)
    if not pinned:
        groups = pool_contacts(groups)
    constant = [is_constant(group.a + group.b) for group in groups]
    if all(constant):
        return groups, ignored
    for group in (group for group, drop in zip(groups, constant, strict=True) if drop):
        for side, columns in zip(SIDES, group, strict=True):
            ignored += [Ignored(side, column.name, "it has one value throughout") for column in columns]
    return [group for group, drop in zip(groups, constant, strict=True) if not drop], ignored


def told_apart_as_keys(group: Group, tables: list[Table]) -> Group:
    """Rows that are equal in all of `columns :=` will be one entity, so they must be equal as keys."""
    if any(len(columns) != 1 for columns in group[: len(tables)]):
        return group
    columns, sizes = group.a + group.b, [*map(len, tables)]
    readings = as_keys([column.reading for column in columns], tables)
    distinctions = keys_of(common_codes([*columns], sizes)[0], tables, readings).distinctions()
    if not distinctions.any():
        return group
    marked = [*map(marked_apart, columns, np.split(distinctions, sizes[:-1]))]
    return Group(marked[:1], marked[1:])


def named_columns(options: Options) -> set[str]:
    """The columns that the user asked to have compared, in lower case. They are never left out."""
    aligned = [name for pair in (options.align or {}).items() for name in pair]
    ruled = [name for _, name in options.rule_columns()]
    return {name.lower() for name in [*aligned, *ruled, *(options.columns or ()), *(options.kinds or ())]}


def is_free(task: Task, options: Options) -> Flags:
    """By field: whether it may be left out."""
    named = named_columns(options)
    return np.array([named.isdisjoint(map(str.lower, f.a_columns + f.b_columns)) for f in task.fields], np.bool_)


def declared_kinds(options: Options) -> dict[str, Kind]:
    known = {str(kind): kind for kind in KINDS}
    for name, kind in (options.kinds or {}).items():
        if kind.lower() not in known:
            raise ErduckError(f"kinds := says that '{name}' holds '{kind}', but the kinds are: {', '.join(KINDS)}.")
    return {name.lower(): known[kind.lower()] for name, kind in (options.kinds or {}).items()}


def _check_named(kinds: dict[str, Kind], read: list[list[Column]]) -> None:
    names = [name for columns in read for column in columns for name in column.names]
    for name in sorted(kinds.keys() - {name.lower() for name in names}):
        known = ", ".join([*dict.fromkeys(names)][:30])
        raise ErduckError(f"kinds := names the column '{name}', but the columns compared are: {known}.")


def without_fields(task: Task, dropped: Flags, reason: str) -> Task:
    """The task as it would be without those fields' columns. Records that have become equal are one."""
    kept, starts = np.flatnonzero(~dropped), task.value_starts
    new_starts = offsets_of(np.diff(starts)[kept])
    cells = task.cells[:, kept]
    cells = np.where(cells < 0, cells, cells + (new_starts[:-1] - starts[kept]).astype(np.int32))
    spans = task.sides
    sides = [_collapse([*np.ascontiguousarray(cells[span].T)], task.groups[span]) for span in spans]
    ignored = [
        Ignored(side, column, reason)
        for number in np.flatnonzero(dropped)
        for side, columns in zip(SIDES[: len(spans)], task.fields[number][1:3], strict=False)
        for column in columns
    ]
    return Task(
        task.within,
        [task.fields[number] for number in kept],
        task.ignored + ignored,
        pa.concat_arrays([task.values[starts[number] : starts[number + 1]] for number in kept]),
        new_starts,
        np.ascontiguousarray(
            np.concatenate([cells[span][firsts] for span, (_, firsts) in zip(spans, sides, strict=True)])
        ),
        renumber(task.a_records, sides[0][0]),
        renumber(task.b_records, sides[-1][0]),
        task.a_groups[sides[0][1]],
        task.b_groups[sides[-1][1]],
        task.rules,
        task.exact,
    )


def merge(group: Group, sizes: list[int]) -> Merged:
    """One dictionary for a field's values on both sides."""
    sides = [joined(columns) if columns else None for columns in group[: len(sizes)]]
    present = [column for column in sides if column]
    codes, values = common_codes(sides, sizes)
    kinds = {column.kind for column in present}
    precedence: tuple[Kind, ...] = ("aliases", "text", "position", "date", "quantity", "code")
    a_names, b_names = (tuple(name for column in columns for name in column.names) for columns in group)
    kind = next(kind for kind in precedence if kind in kinds)
    readings = tuple(side.reading if side else None for side in sides)
    field = Field(present[0].name, a_names, b_names if len(sizes) == 2 else a_names, kind, readings)
    return Merged(field, codes, values)


def common_codes(sides: list[Column | None], sizes: list[int]) -> tuple[Ints, pa.Array]:
    if len(sides) == 1 and sides[0]:
        return sides[0].codes, sides[0].values
    common, values = encode(pa.concat_arrays([text_array([]), *(column.values for column in sides if column)]))
    codes = []
    for column, size in zip(sides, sizes, strict=True):
        codes.append(renumber(column.codes, common[: len(column.values)]) if column else np.full(size, -1, np.int32))
        common = common[len(column.values) if column else 0 :]
    return np.concatenate(codes), values


def _by_content(merged: Merged) -> tuple[int, int, int, str]:
    """An order for the fields that the order of the columns cannot change."""
    return -len(merged.values), -merged.values.nbytes, int((merged.codes < 0).sum()), merged.field.name.lower()


def unique_names(names: list[str], taken: set[str]) -> list[str]:
    unique = []
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        unique.append(name)
    return unique


def exact_groups(tables: list[Table], groups: list[Group], options: Options) -> tuple[Ints, list[list[Reading]]]:
    """A number for each row of the tables, equal where all the `exact` columns agree; and how those were read."""
    sizes = [len(table) for table in tables]
    codes, exact = [], []
    for name in options.exact or []:
        columns = [read_exactly(*place) for place in zip(tables, _twins(name, tables, groups, options), strict=True)]
        if len(columns) == 2:
            columns = [side[0] for side in settle_readings(columns[:1], columns[1:])]
        readings = as_keys([column.reading for column in columns], tables)
        codes.append(key_codes(keys_of(common_codes([*map(without_spaces, columns)], sizes)[0], tables, readings)))
        exact.append([reading for reading in readings if reading])
    return distinct_rows(codes, sum(sizes)) if codes else np.zeros(sum(sizes), np.int32), exact


def key_codes(keys: Keys) -> Ints:
    """Equal numbers for the rows with the same key, and -1 for those with none."""
    distinctions = keys.distinctions()
    if not distinctions.any():
        return keys.cleaned
    codes = distinct_rows([keys.cleaned, encode(to_arrow(distinctions))[0]], len(distinctions))
    return np.where(keys.cleaned < 0, np.int32(-1), codes)


def _twins(name: str, tables: list[Table], groups: list[Group], options: Options) -> list[str]:
    """An `exact` column's name in each table: the same, or that of the column aligned with it."""
    names = [{column.lower(): column for column in table.columns.column_names} for table in tables]
    pairs = [*(options.align or {}).items(), (name, name)]
    pairs += [(group.a[0].source, group.b[0].source) for group in groups if len(group.a) == len(group.b) == 1]
    for pair in pairs:
        lowered = [twin.lower() for twin in pair]
        if name.lower() in lowered and all(twin in known for twin, known in zip(lowered, names, strict=False)):
            return [known[twin] for twin, known in zip(lowered, names, strict=False)]
    lacking = next(table for table, known in zip(tables, names, strict=True) if name.lower() not in known)
    raise ErduckError(
        f"exact := names the column '{name}', which '{lacking.name}' does not have. "
        "If it has another name there, give both with align :=."
    )


def distinct_rows(codes: list[Ints], count: int) -> Ints:
    """Equal numbers for rows with equal codes, in order of appearance."""
    hashes = np.zeros(count, np.uint64)
    for column in codes:
        hashes += column.view(np.uint32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(31)
    ordered = np.sort(hashes)  # far quicker than a hash table, where most rows are distinct
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    copies = np.flatnonzero(to_flags(pc.is_in(to_arrow(hashes), to_arrow(repeated))))
    copied = encode(to_arrow(hashes[copies]))[0]
    first = np.arange(count, dtype=np.int32)
    first[copies] = copies[_first_appearances(copied)][copied]
    return (np.cumsum(first == np.arange(count), dtype=np.int32) - 1)[first]


def _first_appearances(numbers: Ints) -> Ints:
    """For numbers that were given in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1)).astype(np.int32)


def _collapse(codes: list[Ints], groups: Ints) -> tuple[Ints, Ints]:
    """Each row's record, and each record's first row."""
    has_evidence = np.zeros(len(groups), np.bool_)
    for column in codes:
        has_evidence |= column >= 0
    distinct = distinct_rows([*codes, groups], len(groups))
    firsts = _first_appearances(distinct)
    kept = has_evidence[firsts]
    return renumber(distinct, np.where(kept, np.cumsum(kept) - 1, -1)), firsts[kept]
