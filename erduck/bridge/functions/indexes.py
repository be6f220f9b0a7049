"""Stored indexes: fit a table once, then look rows up in it, add them and remove them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from erduck.arrays import as_text, json_objects, take, to_arrow
from erduck.bridge.call import Call
from erduck.bridge.declarations import DROPPED_COLUMNS, LABELS, NAME, OVERWRITE, Result, RowOf, table_function
from erduck.bridge.ids import in_id_order, keys
from erduck.bridge.parameters import Option, Records
from erduck.errors import ErduckError
from erduck.options import RULES
from erduck.runtime import current

if TYPE_CHECKING:
    from erduck.indexes.changes import Source

_ROWS_FOR_THREADS = 200  # for fewer, starting threads takes longer than the work
_CHANGED: dict[str, RowOf | str] = {"id": "VARCHAR", "entity_id": "BIGINT", "previous_id": "BIGINT"}


@table_function(
    "er_index",
    "Fits a table once and stores it, for er_lookup, er_index_add and er_index_remove: name, rows.",
    "CALL er_index('clients', 'customers', entities := true)",
    [
        NAME,
        Records("t", "The table. A copy of its rows is stored."),
        Records("queries", "Rows like those that will be looked up, to fit on.", "query_id", required=False),
        replace(LABELS, about="A table of `a_id, b_id, is_match`. a_id is of `queries` if given, and else of t."),
        Option("entities", bool, False, "Also deduplicate t, and keep its entities up to date."),
        OVERWRITE,
        *("threshold", "clustering", "inertia", "align", "exact", "kinds", *RULES, "budget", "matcher"),
    ],
    {"name": "VARCHAR", "rows": "BIGINT"},
)
def index(call: Call) -> Result:
    from erduck.indexes.changes import create
    from erduck.indexes.teaching import Teaching

    queries = call.optional_table("queries")
    teaching = Teaching(queries, call.labels("t" if queries is None else "queries", "t"))
    facts = create(call["name"], _source(call), call.options, teaching, call["entities"], call["overwrite"])
    return {"name": [call["name"].lower()], "rows": np.array([facts.rows])}


@table_function(
    "er_lookup",
    "For each row, its best matches in a stored index: a_id, b_id (as text), score, rank, the row as the struct a, "
    "and the stored row as the map b.",
    "WITH typed AS (SELECT 'Margaret Elison' AS name, DATE '1971-04-09' AS born)\n"
    "SELECT b_id, rank, b.name FROM er_lookup('typed', 'clients', k := 2)",
    [
        Records("t", "The rows to look up.", chooses_columns=False),
        NAME,
        Option("k", int, 1, "Most stored rows for each row of t.", 1, 10_000),
        "threshold",
        Option("keep", Literal["matched", "a"], "matched", "`a` also lists the rows with no match, with NULLs."),
        "align",
    ],
    {"a": RowOf("t"), "b_id": "VARCHAR", "score": "DOUBLE", "rank": "BIGINT", "b": "VARCHAR"},
)
def lookup(call: Call) -> Result:
    from erduck.indexes.lookup import LookUp
    from erduck.indexes.stored import ID

    queries = call.table("t")
    if len(queries) < _ROWS_FOR_THREADS:
        current().threads = 1
    search = LookUp(call["name"], queries, call.options.align)
    (a, b, score), rank = search.best(call["k"], call.options.threshold)
    stored, places = search.index.rows(b), np.arange(len(a))
    if call["keep"] == "a":
        alone = np.flatnonzero(np.bincount(a, minlength=len(queries)) == 0)
        order = np.argsort(np.append(a, alone), kind="stable")
        a, places = np.append(a, alone)[order].astype(np.int32), np.append(places, np.full(len(alone), -1))[order]
    id_column = search.index.facts.id_column
    shown = stored.rename_columns([str(id_column), *stored.column_names[1:]])
    shown = shown.remove_column(0) if id_column is None or id_column in stored.column_names else shown
    found = {"b_id": stored[ID].combine_chunks(), "score": to_arrow(score), "rank": to_arrow(rank)}
    return {"a": a} | {name: take(values, places) for name, values in (found | {"b": json_objects(shown)}).items()}


@table_function(
    "er_index_add",
    "Adds rows to an index, or replaces those with the same id. A row for each that is new or changed, or whose entity "
    "changed: id (as text), entity_id, previous_id.",
    "WITH arrivals(id, name, email, city, born) AS (\n"
    "    VALUES (7, 'Priya Ramann', 'priya.raman@example.net', 'Cardiff', DATE '1994-11-27'))\n"
    "FROM er_index_add('clients', 'arrivals')",
    [NAME, Records("t", "The rows, with the index's columns.", chooses_columns=False)],
    _CHANGED,
)
def index_add(call: Call) -> Result:
    from erduck.indexes.changes import add

    return add(call["name"], _source(call))._asdict()


@table_function(
    "er_index_remove",
    "Removes rows from an index, and their values from the disk. A row for each, and for any other whose entity "
    "changed: id (as text), entity_id, previous_id.",
    "WITH leavers AS (SELECT 6 AS id) FROM er_index_remove('clients', 'leavers')",
    [
        NAME,
        Records(
            "t",
            "A table with the ids to remove, under the index's name for them.",
            evidence=False,
            chooses_columns=False,
        ),
    ],
    _CHANGED,
)
def index_remove(call: Call) -> Result:
    from erduck.indexes.changes import remove
    from erduck.indexes.files import read_facts

    records, wanted = call.records("t"), read_facts(call["name"]).id_column
    if call["id"] is not None or wanted is None:
        records.require_ids("er_index_remove")
        return remove(call["name"], records.ids)._asdict()
    # A column that merely looks like an id may number something else.
    column = next((column for column in records.columns if column.name.lower() == wanted.lower()), None)
    if column is None:
        raise ErduckError(
            f"The ids of the index {call['name']!r} are in the column '{wanted}', which '{records.name}' lacks. "
            f"{records.list_columns()} If one of them holds those ids, name it with id := 'column'."
        )
    ids = keys(as_text(records.table.with_others().columns[column.name]), column.type)
    return remove(call["name"], ids.drop_null().unique().sort())._asdict()


@table_function(
    "er_index_entities",
    "The entities of an index that was made with entities := true: id (as text), entity_id.",
    "FROM er_index_entities('clients')",
    [NAME],
    {"id": "VARCHAR", "entity_id": "BIGINT"},
)
def index_entities(call: Call) -> Result:
    from erduck.indexes.fitting import open_index
    from erduck.indexes.segments import REPLACED
    from erduck.indexes.stored import ID

    stored = open_index(call["name"])
    if not stored.facts.has_entities:
        raise ErduckError(f"The index {call['name']!r} has no entities. Make it again with entities := true.")
    live = np.flatnonzero(stored.states != REPLACED)
    ids = take(pa.concat_arrays([segment.rows[ID].combine_chunks() for segment in stored.segments]), live)
    try:
        order = in_id_order(ids, stored.facts.id_type)[0]
    except pa.ArrowInvalid:  # ids of another type have been added
        order = in_id_order(ids, "VARCHAR")[0]
    order = np.arange(len(live)) if order is None else order
    return {"id": take(ids, order), "entity_id": stored.states[live[order]]}


@table_function(
    "er_indexes",
    "Lists the stored indexes: name, rows, entities (whether it keeps them), columns, segments.",
    "SELECT name, rows, entities FROM er_indexes()",
    [],
    {"name": "VARCHAR", "rows": "BIGINT", "entities": "BOOLEAN", "columns": "VARCHAR", "segments": "BIGINT"},
)
def indexes(call: Call) -> Result:
    from erduck.indexes.files import STORE, find_facts

    found = STORE.each(lambda name: (facts := find_facts(name)) and (name, facts))
    return {
        "name": [name for name, _ in found],
        "rows": [facts.rows for _, facts in found],
        "entities": [facts.has_entities for _, facts in found],
        "columns": [", ".join(facts.types) for _, facts in found],
        "segments": [len(facts.segments) for _, facts in found],
    }


@table_function(
    "er_index_drop",
    "Removes a stored index, if it is there: name, dropped.",
    "CALL er_index_drop('clients')",
    [NAME],
    DROPPED_COLUMNS,
)
def index_drop(call: Call) -> Result:
    from erduck.indexes.changes import drop

    return {"name": [call["name"]], "dropped": [drop(call["name"])]}


def _source(call: Call) -> "Source":
    from erduck.indexes.changes import Source

    records = call.records("t")
    name, kind = (records.id_column.name, records.id_column.type) if records.id_column else (None, "BIGINT")
    return Source(records.table, name, kind, [column.name for column in records.columns])
