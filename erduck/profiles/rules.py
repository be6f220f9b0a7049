"""Reads the rules that the user gave, as a value for each row."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import take
from erduck.errors import ErduckError
from erduck.hashing import hash_texts
from erduck.options import Options
from erduck.profiles.alignment import settle_readings
from erduck.profiles.columns import Column, Reading, column_names, joined, read_columns
from erduck.profiles.composites import read_as, with_composites
from erduck.profiles.fillers import find_fillers, without_evidence
from erduck.profiles.keys import as_keys, keys_of, without_spaces
from erduck.profiles.positions import EARTH_RADIUS, in_space, read_degrees
from erduck.profiles.preparation import common_codes, declared_kinds, distinct_rows, key_codes, without_fields
from erduck.profiles.spelling import magnitudes
from erduck.profiles.task import Field, Rule, Task
from erduck.runtime import notify
from erduck.tables import Ints, Table

_NAMED_FILLERS = 5
_ROUNDING = 1e-9  # 0.4 - 0.1 is a little more than 0.3
_CONTRADICTIONS = [("once_per", "agree"), ("once_per", "identify"), ("once_per", "exact")]


def with_rules(tables: list[Table], task: Task, options: Options) -> Task:
    """The task with its rules, and without the `once_per` columns, in which matches are known to differ."""
    if not options.rule_columns() and not options.columns:
        return task
    named = [*options.rule_columns(), *(("exact", name) for name in options.exact or ())]
    places = {name: _names_in(tables, task.fields, options, option, name) for option, name in named}
    for (one, name), (other, other_name) in product(named, named):
        if (one, other) in _CONTRADICTIONS and places[name] == places[other_name]:
            raise ErduckError(
                f"{one} := ['{name}'] contradicts {other} := ['{other_name}']: "
                "an entity's rows cannot both differ and agree in a column. Remove one of them."
            )
    readings = [_readings(option, tables, places[name], options) for option, name in options.rule_columns()]
    varying = {column for option, name in named if option == "once_per" for side in places[name] for column in side}
    varies = np.array([varying.issuperset(field.a_columns + field.b_columns) for field in task.fields], np.bool_)
    if varies.any() and not varies.all():
        task = without_fields(task, varies, "once_per says that an entity's rows differ in it")
    return under_rules(tables, task, options, readings)


def under_rules(
    tables: list[Table],
    task: Task,
    options: Options,
    readings: Sequence[Sequence[Reading | None]],
    fillers: Sequence[Sequence[int]] = (),
    finds_fillers: bool = True,
) -> Task:
    """`readings` are by rule and table, and the known `fillers` by rule.

    Unless it finds further ones, no row's value depends on the other rows.
    """
    rules = [_rule(*named, tables, own, options) for named, own in zip(options.rule_columns(), readings, strict=True)]
    for at, rule in enumerate(rules):
        if rule.joins:
            names, had_value = {name for reading in readings[at] for name in column_names(reading)}, rule.codes >= 0
            found = _fillers(task, rule, names) if finds_fillers else []
            rule = _without_fillers(rule, sorted({*found, *(fillers[at] if fillers else ())}))
            task = without_evidence(task, had_value & (rule.codes < 0), names) if rule.fillers else task
        rules[at] = rule if not finds_fillers and len(tables) == 2 else rule._replace(keys=None)
    if task.fields and any(rule.fillers for rule in rules):  # records that differed only in a filler are one
        task = without_fields(task, np.zeros(len(task.fields), np.bool_), "")
    if options.columns:
        rules.append(_equal_rows(task))
    if options.exact:  # rows of different groups are never one
        sides = [(task.a_records, task.a_groups), (task.b_records, task.b_groups)][: len(tables)]
        groups = np.concatenate([np.append(groups, -1)[records] for records, groups in sides]).astype(np.int32)
        rules = [_in_groups(rule, groups) if rule.joins else rule for rule in rules]
    return replace(task, rules=tuple(rules))


def fillers_of(task: Task) -> list[list[int]]:
    """By rule, the hashes of the values that identify nobody."""
    return [[*rule.fillers] for rule in task.rules if rule.option != "columns"]


def _names_in(
    tables: list[Table], fields: list[Field], options: Options, option: str, name: str
) -> list[tuple[str, ...]]:
    """A column's names in each table: the same, or those of the columns that it is compared with."""
    known = [{column.lower(): column for column in table.with_others().columns.column_names} for table in tables]
    for own, field in product(range(len(tables)), fields):  # the parts of nested columns
        known[own] |= {column.lower(): column for column in (field.a_columns, field.b_columns)[own]}
    twins: list[tuple[tuple[str, ...], ...]] = [((a,), (b,)) for a, b in (options.align or {}).items()]
    twins += [((name,), (name,))]
    twins += [(field.a_columns, field.b_columns) for field in fields if field.a_columns and field.b_columns]
    for twin in twins:
        lowered = [[column.lower() for column in side] for side in twin]
        if any(name.lower() in side for side in lowered) and all(
            set(side) <= own.keys() for side, own in zip(lowered, known, strict=False)
        ):
            return [tuple(own[column] for column in side) for side, own in zip(lowered, known, strict=False)]
    found: list[tuple[str, ...]] = [(own[name.lower()],) if name.lower() in own else () for own in known]
    if option == "once_per" and any(found):
        return found
    lacking = tables[found.index(())]
    advice = (
        "If it has another name there, give both with align :=."
        if any(found)
        else f"Its columns are: {', '.join([*known[0].values()][:30])}."
    )
    raise ErduckError(f"{option} := names the column '{name}', which '{lacking.name}' does not have. {advice}")


def _readings(
    option: str, tables: list[Table], places: list[tuple[str, ...]], options: Options
) -> list[Reading | None]:
    sides = [_column(table, names, options, option == "near") for table, names in zip(tables, places, strict=True)]
    if len(sides) == 2 and sides[0] and sides[1]:
        sides = [side[0] for side in settle_readings([sides[0]], [sides[1]])]
    readings = [side.reading if side else None for side in sides]
    return readings if option == "near" else as_keys(readings, tables)


def _rule(option: str, name: str, tables: list[Table], readings: Sequence[Reading | None], options: Options) -> Rule:
    sides = [own and read_as(table.with_others(), own) for table, own in zip(tables, readings, strict=True)]
    sizes = [*map(len, tables)]
    if option == "near":
        return _near(name, sides, sizes, options)._replace(readings=readings)
    cleaned, values = common_codes([side and without_spaces(side) for side in sides], sizes)
    keys = keys_of(cleaned, tables, readings)
    rule = _renumbered(Rule(option, name, cleaned, values, readings=readings, keys=keys), key_codes(keys))
    points = np.where(rule.codes < 0, np.nan, rule.codes)[:, None]
    return rule._replace(points=points, limit=-1 if option == "once_per" else 0)


def _fillers(task: Task, rule: Rule, columns: set[str]) -> list[int]:
    found = find_fillers(task, rule.codes, columns)
    if len(found):
        counts = np.bincount(rule.codes + 1)[found + 1]
        named = np.argsort(-counts, kind="stable")[:_NAMED_FILLERS]
        values = ", ".join(f"{rule.values[found[at]].as_py()[:40]!r} ({counts[at]:,} rows)" for at in named)
        notify(
            f"identify := passes over {values}{' and others' * (len(found) > len(named))} in '{rule.column}': "
            "far more rows share such a value than the column's others, and they are otherwise unlike"
        )
    return hash_texts(take(rule.values, found)).tolist()


def _without_fillers(rule: Rule, fillers: Sequence[int]) -> Rule:
    assert rule.keys
    is_filler = np.append(np.isin(hash_texts(rule.values), fillers), False)[rule.codes]
    codes, cleaned = (np.where(is_filler, np.int32(-1), own) for own in (rule.codes, rule.keys.cleaned))
    return rule._replace(codes=codes, keys=rule.keys._replace(cleaned=cleaned), fillers=tuple(fillers))


def _near(name: str, sides: list[Column | None], sizes: list[int], options: Options) -> Rule:
    option, (codes, values) = "near", common_codes(sides, sizes)
    kinds, limit = {side.kind for side in sides if side and len(side.values)}, float((options.near or {})[name])
    if kinds == {"position"}:
        points = in_space(*read_degrees(take(values, codes)))
        return Rule(
            option, name, codes, values, points, 2 * EARTH_RADIUS * np.sin(min(limit / EARTH_RADIUS, np.pi) / 2)
        )
    if not (kinds == {"date"} or kinds <= {"code", "quantity"}):
        raise ErduckError(
            f"near := needs numbers, dates or coordinates, but '{name}' was read as {' and '.join(sorted(kinds))}. "
            "Cast the column, or say what it holds with kinds :=."
        )
    points = np.append(magnitudes(values, "date" if "date" in kinds else "code"), np.nan)[codes]
    return Rule(option, name, codes, values, points[:, None], limit * (1 + _ROUNDING))


def _column(table: Table, names: tuple[str, ...], options: Options, as_whole: bool) -> Column | None:
    """With `as_whole`, a part of a position or of a date stands for all of it."""
    whole, kinds = table.with_others(), declared_kinds(options)
    if not as_whole:
        sources = [c for c in whole.columns.column_names if any(f"{name}.".startswith(f"{c}.") for name in names)]
        whole = replace(whole, columns=whole.columns.select(sources))
    columns = read_columns(whole, kinds)
    if as_whole:
        columns = with_composites(columns, kinds)
    chosen = {c.name: c for name in names for c in columns if name in c.names or name in c.sources}
    placed = [column for column in chosen.values() if column.kind == "position"]
    return joined(placed[:1] or [*chosen.values()]) if chosen else None


def _equal_rows(task: Task) -> Rule:
    """What `columns :=` promises. A row with a gap is left to the matcher, since NULL equals nothing."""
    shared = [number for number, field in enumerate(task.fields) if field.a_columns and field.b_columns]
    cells = task.cells[:, shared]
    codes = np.where(
        (cells >= 0).all(axis=1) & bool(shared), distinct_rows([*np.ascontiguousarray(cells.T)], len(cells)), -1
    )
    rows = [
        np.append(codes[side], -1)[records]
        for side, records in zip(task.sides, (task.a_records, task.b_records), strict=False)
    ]
    return Rule("columns", "", np.concatenate(rows).astype(np.int32), pa.nulls(0, pa.large_string()))


def _in_groups(rule: Rule, groups: NDArray) -> Rule:
    def divided(codes: Ints) -> Ints:
        return np.where((codes < 0) | (groups < 0), np.int32(-1), distinct_rows([codes, groups], len(groups)))

    keys = rule.keys and rule.keys._replace(cleaned=divided(rule.keys.cleaned))
    return _renumbered(rule._replace(keys=keys), divided(rule.codes))


def _renumbered(rule: Rule, codes: Ints) -> Rule:
    """With codes that part some of its values further."""
    if codes is rule.codes:
        return rule
    value_of = np.full(codes.max(initial=-1) + 2, -1)
    value_of[codes] = rule.codes if len(rule.values) else -1
    return rule._replace(codes=codes, values=take(rule.values, value_of[:-1]))
