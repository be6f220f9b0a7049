"""Making an index, adding rows to it and removing them. Each is one atomic change."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import as_text, to_arrow, to_flags
from erduck.errors import ErduckError
from erduck.hashing import digest_of_rows, hash_texts
from erduck.indexes.adoption import adopt
from erduck.indexes.entities import updated_states
from erduck.indexes.files import STORE, Facts, Writer, find_facts, writing
from erduck.indexes.fitting import fitted, forget_opened, open_index, put_segment, put_states
from erduck.indexes.receipts import Changed, recalled, with_receipt
from erduck.indexes.ruling import under_other_fillers, updated_fillers
from erduck.indexes.segments import NO_ENTITY, REPLACED, Derived
from erduck.indexes.stored import ID, StoredIndex, as_rows, as_table, live_rows
from erduck.indexes.teaching import Teaching, without_rows
from erduck.options import Options
from erduck.pipeline.saved import SavedModel
from erduck.profiles.columns import read_again
from erduck.store import digest
from erduck.tables import Table

_MOST_SEGMENTS = 6
_QUICK_FIT = 1_000  # rows; a model of fewer is cheap to fit again, and may have missed a column


class Source(NamedTuple):
    """A table, and what its columns say about it."""

    table: Table
    id_column: str | None
    id_type: str
    columns: list[str]


def create(name: str, source: Source, options: Options, teaching: Teaching, entities: bool, overwrite: bool) -> Facts:
    table, queries = source.table, teaching.queries
    if teaching.labels is not None and queries is None and not entities:
        raise ErduckError("labels := needs queries :=, whose rows its a_id names, or entities := true.")
    rows, (sample, labels) = as_rows(table), teaching.as_stored()
    model = _saved_model(options, teaching)
    given, parts = options.given(), [None if own is None else digest_of_rows(own) for own in (rows, sample, labels)]
    content = digest([given, entities, *parts, *([model.facts.source] if model else [])])
    others = [column for column in source.columns if column not in table.types]
    facts = Facts(given, source.id_column, source.id_type, table.types, others, entities, content)
    with writing(name) as writer:
        if not overwrite and (stored := find_facts(name)):
            if stored.source != content:
                raise ErduckError(
                    f"The index {name!r} has other rows or options. Change its rows with er_index_add, or pass "
                    "overwrite := true to replace it."
                )
            return stored
        if queries is not None and sample is not None:
            facts = facts._replace(queries=writer.put_rows("queries", sample), query_types=queries.types)
        if labels is not None:
            facts = facts._replace(labels=writer.put_rows("labels", labels))
        writer.commit(facts := fitted(writer, facts, rows, None, model and adopt(model, table, entities)))
    forget_opened()
    return facts


def _saved_model(options: Options, teaching: Teaching) -> SavedModel | None:
    if options.matcher == Options.matcher:
        return None
    if not (model := SavedModel.named(options.matcher)):
        raise ErduckError(f"An index needs a model from er_fit as its matcher :=, and {options.matcher!r} is none.")
    if teaching.queries is not None or teaching.labels is not None:
        raise ErduckError("With matcher :=, an index learns nothing. Pass the queries and the labels to er_fit.")
    return model


def add(name: str, source: Source) -> Changed:
    with writing(name) as writer:
        return _add(writer, open_index(name, writer), source)


def remove(name: str, ids: pa.Array) -> Changed:
    """`ids` are distinct and in order."""
    with writing(name) as writer:
        return _remove(writer, open_index(name, writer), as_text(ids))


def _add(writer: Writer, index: StoredIndex, source: Source) -> Changed:
    rows = _conformed(index, source)
    call, old = digest(["add", digest_of_rows(rows)]), index.find(rows[ID])
    differs = old < 0
    differs[old >= 0] = ~_equal(rows.filter(to_arrow(old >= 0)), index.rows(old[old >= 0]))
    if not differs.any():
        return recalled(writer, index.facts, call, as_text(rows[ID]))
    notations = _notations_with(index, as_table(source.table.name, rows, index.facts.types))
    rows, old, states, schema = rows.filter(to_arrow(differs)), old[differs], index.states.copy(), index.model.schema
    inherited = np.where(old < 0, NO_ENTITY, np.append(states, 0)[old])
    states[old[old >= 0]] = REPLACED
    facts = _with_states(writer, index, states)._replace(
        rows=index.facts.rows + int((old < 0).sum()), notations=notations
    )
    is_misread = schema.in_notations(notations).plain_readings() != schema.plain_readings()
    if is_misread or facts.rows >= 2 * facts.fitted_rows or facts.fitted_rows < _QUICK_FIT:
        kept, kept_states = live_rows(index.name, facts, facts.segments)
        all_rows, all_states = pa.concat_tables([kept, rows]), np.append(kept_states, inherited)
        facts = fitted(writer, facts, all_rows, all_states, index.model.adopted)
    else:
        derived = Derived.of(index.model, as_table(index.name, rows, facts.types))
        facts = facts._replace(segments=(*facts.segments, put_segment(writer, rows, inherited, derived)))
    facts, changed = _settled(writer, index, facts, len(rows), inherited)
    return _committed(writer, with_receipt(writer, facts, call, changed, changed.id[:0]), changed)


def _remove(writer: Writer, index: StoredIndex, ids: pa.Array) -> Changed:
    """Every segment that has one of the rows, even in a replaced version, is written again without it."""
    _require_ids(index)
    call, versions, states = (
        digest(["remove", digest(hash_texts(ids).tobytes())]),
        np.sort(index.with_keys(ids).b),
        index.states.copy(),
    )
    if not len(versions):
        return recalled(writer, index.facts, call, ids)
    gone = versions[states[versions] != REPLACED]
    removed = Changed.of(index.rows(gone)[ID], np.full(len(gone), NO_ENTITY), states[gone])
    states[versions] = REPLACED
    facts = _with_states(writer, index, states)._replace(rows=index.facts.rows - len(gone))
    facts = without_rows(writer, index, facts, index.table(versions))
    if facts.rows < max(facts.fitted_rows // 2, _QUICK_FIT):
        facts = fitted(writer, facts, *live_rows(index.name, facts, facts.segments), index.model.adopted)
    else:
        for at in np.unique(np.searchsorted(index.row_starts, versions, "right") - 1):
            facts = _merged(writer, index, facts, slice(at, at + 1))
    facts, others = _settled(writer, index, facts, 0, index.states[gone])
    changed = Changed(*map(pa.concat_arrays, zip(removed, others, strict=True)))
    return _committed(writer, with_receipt(writer, facts, call, changed, ids), changed)


def drop(name: str) -> bool:
    forget_opened()
    return STORE.drop(name)


def _committed(writer: Writer, facts: Facts, changed: Changed) -> Changed:
    writer.commit(facts)
    forget_opened()
    return changed


def _notations_with(index: StoredIndex, table: Table) -> dict[str, str]:
    """Stored values are read as they always were, so new ones must not contradict what those have shown."""
    schema, known = index.model.schema, index.facts.notations
    shown = schema.shown_notations(table)
    columns = (own.plain_readings() for own in (schema, schema.in_notations(shown)))
    for usual, own in zip(*columns, strict=True):
        if own.name in known and own != usual:
            texts = (read_again(table.with_others(), reading).texts() for reading in (usual, own))
            if not next(texts).equals(next(texts)):
                raise ErduckError(
                    f"'{table.name}' writes '{own.name}' as {own.notation}, and the index {index.name!r} as "
                    f"{usual.notation}. Cast the column to a date or a number."
                )
    return shown | known


def _settled(
    writer: Writer, before: StoredIndex, facts: Facts, added: int, vacated: NDArray[np.int64]
) -> tuple[Facts, Changed]:
    """The last `added` rows are new. Settle the entities, and merge small segments if there are many."""
    index = StoredIndex(writer.name, facts := facts._replace(source="", revision=facts.revision + 1))
    states, count = index.states, int(index.row_starts[-1])
    new_rows = np.arange(count - added, count, dtype=np.int32)
    if facts.model == before.facts.model:
        index.facts = facts = facts._replace(fillers=updated_fillers(index, new_rows))
    if facts.has_entities:
        states = updated_states(index, new_rows, np.append(vacated, states[under_other_fillers(index, before)]))
        facts = _with_states(writer, index, states)
    rows = np.flatnonzero((states != index.states) | (np.arange(count) >= count - added))
    changed = Changed.of(index.rows(rows)[ID], states[rows], index.states[rows])
    if len(facts.segments) > _MOST_SEGMENTS:
        sizes = np.diff(index.row_starts)
        # From the first that is no larger than all after it together, so that a row is seldom written again.
        first = np.argmax(np.append(sizes[:-2] <= count - index.row_starts[1:-2], True))
        facts = _merged(writer, index, facts, slice(first, None))
    return facts, changed


def _with_states(writer: Writer, index: StoredIndex, states: NDArray[np.int64]) -> Facts:
    segments = [
        files if np.array_equal(own, segment.states) else files | {"states": put_states(writer, own)}
        for files, segment, own in zip(
            index.facts.segments, index.segments, np.split(states, index.row_starts[1:-1]), strict=True
        )
    ]
    return index.facts._replace(segments=tuple(segments))


def _merged(writer: Writer, index: StoredIndex, facts: Facts, span: slice) -> Facts:
    rows, states = live_rows(index.name, facts, facts.segments[span])
    segments = [*facts.segments]
    segments[span] = [put_segment(writer, rows, states, Derived.of(index.model, as_table("", rows, facts.types)))]
    return facts._replace(segments=tuple(segments))


def _require_ids(index: StoredIndex) -> None:
    if index.facts.id_column is None:
        raise ErduckError(
            f"The rows of the index {index.name!r} are only numbered, so none can be added or removed. Make it again "
            "from a table with an id column."
        )


def _conformed(index: StoredIndex, source: Source) -> pa.Table:
    """The rows with the index's own columns."""
    _require_ids(index)
    facts, given, name = index.facts, as_rows(source.table), source.table.name
    if (source.id_column or "").lower() != str(facts.id_column).lower():
        raise ErduckError(
            f"The ids of the index {index.name!r} are in the column '{facts.id_column}'. Give '{name}' that column, "
            f"and pass id := '{facts.id_column}'."
        )
    places = {column.lower(): place for place, column in enumerate(given.column_names)}
    places.setdefault(str(facts.id_column).lower(), 0)
    wanted = index.segments[0].rows.column_names
    known = {column.lower() for column in (*wanted, *facts.other_columns)}
    for column in (column for column in wanted if column.lower() not in places):
        raise ErduckError(f"'{name}' lacks the column '{column}' of the index {index.name!r}. Add it, even as NULL.")
    for column in (column for column in source.columns if column.lower() not in known):
        raise ErduckError(
            f"The index {index.name!r} has no column '{column}'. Leave it out of '{name}', or make the index again."
        )
    return given.select([places[column.lower()] for column in wanted]).rename_columns(wanted)


def _equal(rows: pa.Table, others: pa.Table) -> NDArray[np.bool_]:
    equal = np.ones(len(rows), np.bool_)
    for x, y in zip(rows.columns, others.columns, strict=True):
        equal &= to_flags(pc.equal(x, y)) | to_flags(pc.and_(x.is_null(), y.is_null()))
    return equal
