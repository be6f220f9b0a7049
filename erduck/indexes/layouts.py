"""How a table of queries is read against an index: which of its columns go with each field, and what judges them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from erduck.errors import ErduckError
from erduck.indexes.segments import Layout
from erduck.indexes.stored import StoredIndex
from erduck.matching.fast.fitting import fit_look_ups, fit_unseen_look_ups, fit_without_idle
from erduck.matching.fast.model import judge
from erduck.matching.fast.network import default_weights
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.pairs import Labels, Pairs
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import level_correction
from erduck.profiles.alignment import align, find_column
from erduck.profiles.columns import Column, Reading, column_names, joined, read_again, read_columns, shown_notation
from erduck.profiles.composites import with_composites
from erduck.profiles.preparation import declared_kinds, named_columns
from erduck.profiles.schema import Schema, read_task
from erduck.profiles.spelling import alternatives
from erduck.store import digest
from erduck.tables import Flags, Floats, Table

_ALIGNED_ROWS, _PROFILED_ROWS = 20_000, 2_000


def layout_key(queries: Table, pins: dict[str, str] | None) -> str:
    return digest([sorted(queries.columns.column_names), pins])


def layout_from_sample(index: StoredIndex, queries: Table, stored: Table, labels: Labels | None) -> Layout:
    paired = schema = pair_columns(index, queries, stored, index.options.align)[0]
    weights, options = default_weights(), replace(index.options, index=None)

    def workspace_without(idle: Flags) -> Workspace:
        nonlocal schema
        readings = [None if is_idle else reading for reading, is_idle in zip(paired.readings, idle, strict=True)]
        schema = paired._replace(readings=readings) if any(readings) else paired
        return Workspace(read_task((schema, queries), (index.model.schema, stored)), options, stats=index.model.stats)

    named = named_columns(options)
    is_free = [
        asked is not None and named.isdisjoint(map(str.lower, column_names(asked) + column_names(kept)))
        for asked, kept in zip(paired.readings, index.model.schema.readings, strict=True)
    ]
    space, fields = fit_without_idle(workspace_without, np.array(is_free, np.bool_), weights)
    frozen, judged = fit_look_ups(space, fields, weights)

    def score(pairs: Pairs) -> Floats:
        asked = judge(frozen.model, space.comparer, Pairs(pairs.a, pairs.b + np.int32(space.task.b_start)))
        return frozen.in_look_ups().query_scores(asked, judged)

    return Layout(schema, frozen.taught(level_correction(score, record_labels(space.task, labels))), 0)


def layout_on_first_use(index: StoredIndex, queries: Table, pins: dict[str, str] | None) -> tuple[Layout, bool]:
    """With no sample. Returns also whether the queries showed enough for the pairing to be worth keeping."""
    own, sample = index.model.schema, index.sample(_PROFILED_ROWS)
    schema, guessed, is_settled = pair_columns(index, queries, index.sample(_ALIGNED_ROWS), pins)
    present = own._replace(readings=[asked and kept for asked, kept in zip(schema.readings, own.readings, strict=True)])
    task = read_task((present, index.sample(_PROFILED_ROWS // 2)), (own, sample))
    space = Workspace(task, Options(columns=index.options.columns, k=1, budget=80), stats=index.model.stats)
    frozen = fit_unseen_look_ups(space, index.facts.fitted_rows, default_weights())
    return Layout(schema, frozen, len(queries) * guessed), is_settled


class Pairing(NamedTuple):
    schema: Schema
    is_guessed: bool  # from values, where no name or pin decided
    is_settled: bool  # no column was empty, ambiguous or like another


def pair_columns(index: StoredIndex, queries: Table, stored: Table, pins: dict[str, str] | None) -> Pairing:
    """Columns go together as the user pinned them, then by equal names, and then as they would in a link."""
    own, kinds = index.model.schema, declared_kinds(index.options)
    pinned = [
        (find_column(queries, left, "align"), find_column(stored.with_others(), right, "align"))
        for left, right in (pins or {}).items()
    ]
    twins = {name.lower(): name for name in queries.columns.column_names if name not in dict(pinned)}
    twins = {name: twin for name, twin in twins.items() if name not in {right.lower() for _, right in pinned}}
    plain = read_columns(queries, kinds)
    by_name = {column.name.lower(): column for column in plain}
    readings = [reading and _twin(reading, twins, by_name, queries) for reading in own.readings]
    named = {source for reading in readings for source in _sources(reading)}
    named |= {twins.get(name.lower(), "") for name in index.facts.other_columns}
    named |= {twins.get(reading.source.lower(), "") for reading in (*own.exact, *own.rules) if reading}
    rest = [column for column in plain if column.source not in named]
    if any(len(column.values) for column in rest):
        filled = with_composites([c for c in plain if len(c.values) and (c in rest or _is_paired(c, readings))], kinds)
        for number, columns in _aligned(filled, own.columns(stored), pinned):
            is_free = [column.sources.isdisjoint(named) for column in columns]
            taken = [c for c, free in zip(columns, is_free, strict=True) if free or _is_paired(c, [readings[number]])]
            if any(is_free) and (readings[number] is None or len(taken) > sum(is_free)):
                column = joined(taken)
                readings[number] = _in_notation_of(
                    own.readings[number], by_name.get(column.name.lower(), column), queries
                )
    if own.names and not any(readings) and all(len(column.values) for column in plain):
        raise ErduckError(
            f"No column of '{queries.name}' holds what the index {index.name!r} does ({', '.join(own.names[:30])}). "
            "Pair them with align :=."
        )
    twins |= {right.lower(): left for left, right in pinned}
    twins |= {
        kept.source.lower(): asked.source
        for asked, kept in zip(readings, own.readings, strict=True)
        if asked and kept and not asked.parts and not kept.parts
    }
    paired = {column_names(kept): asked for asked, kept in zip(readings, own.readings, strict=True)}

    def ruled(kept: Reading) -> Reading | None:
        reading = _twin(kept, twins, by_name, queries) or paired.get(column_names(kept))
        return reading and reading._replace(keeps_case=kept.keeps_case, longest_code=kept.longest_code)

    exact = [ruled(kept) or _refuse(kept, queries) for kept in own.exact]
    rules = [
        kept and (ruled(kept) or (None if rule == "once_per" else _refuse(kept, queries)))
        for kept, (rule, _) in zip(own.rules, index.options.rule_columns(), strict=True)
    ]
    is_settled = all(len(column.values) for column in rest) and not any(
        column.other_reading for column in plain if column.kind == "date"
    )
    is_settled &= len({(*column.values[:3].to_pylist(),) for column in rest}) == len(rest)
    is_guessed = any(column.source not in dict(pinned) for column in rest)
    return Pairing(own._replace(readings=readings, exact=exact, rules=rules), is_guessed, is_settled)


def _aligned(
    asked: list[Column], fields: list[Column], pins: list[tuple[str, str]]
) -> Iterator[tuple[int, list[Column]]]:
    """Each field's number, with the queries' columns that hold the same. A full name goes with both of its halves."""
    numbers = {field.name: number for number, field in enumerate(fields)}
    for group in align(asked, [field for field in fields if len(field.values)], pins):
        yield from ((numbers[field.name], group.a) for field in group.b)


def _is_paired(column: Column, readings: list[Reading | None]) -> bool:
    return any(not column.sources.isdisjoint(_sources(reading)) for reading in readings)


def _sources(reading: Reading | None) -> set[str]:
    return set() if reading is None else {reading.source}.union(*map(_sources, reading.parts))


def _twin(kept: Reading, twins: dict[str, str], columns: dict[str, Column], queries: Table) -> Reading | None:
    """The same reading of the queries' columns of the same names, if they have them all."""
    if kept.parts:
        parts = [part for own in kept.parts if (part := _twin(own, twins, columns, queries))]
        return kept._replace(parts=tuple(parts), source=parts[0].source) if len(parts) == len(kept.parts) else None
    if (source := twins.get(kept.source.lower())) is None:
        return None
    name = source + kept.name.removeprefix(kept.source)
    if (column := columns.get(name.lower())) is None:
        return kept._replace(name=name, source=source)
    return _in_notation_of(kept, column, queries)


def _in_notation_of(kept: Reading | None, column: Column, queries: Table) -> Reading:
    """A few queries say little about their notation, so they have the index's unless their values contradict it."""
    own = column.reading
    if kept is None or kept.parts or own.parts:
        return own
    alike = kept._replace(name=own.name, source=own.source, is_nested=own.is_nested)
    is_same_kind = own.kind == kept.kind or {own.kind, kept.kind} == {"code", "quantity"}
    if not is_same_kind or own.notation == kept.notation:
        return alike
    if kept.notation in alternatives(own.notation):
        return alike._replace(notation=shown_notation(queries, own) or kept.notation)
    if column.other_reading:
        return alike
    return alike if read_again(queries, alike).texts().equals(column.texts()) else own


def _refuse(kept: Reading, queries: Table) -> NoReturn:
    raise ErduckError(
        f"The index has a rule on the column '{kept.source}', which '{queries.name}' does not have. "
        "If it has another name there, give both with align :=."
    )
