"""er_resolve: entities over any number of sources."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, offsets_of, take, text_array, text_scalar, to_arrow, to_numpy
from erduck.bridge.call import Call
from erduck.bridge.declarations import LABELS, MATCHER_OPTIONS, PREVIOUS, Result, table_function
from erduck.bridge.parameters import Option, Sources, shown
from erduck.errors import ErduckError


class _Rows:
    """The sources' rows, numbered through the sources in order."""

    def __init__(self, call: Call) -> None:
        self.sources = call.sources("tables")
        names = call["names"] or [source.name for source in self.sources]
        if len(names) != len(self.sources):
            raise ErduckError(
                f"names must give one name per table: it has {len(names)} for {len(self.sources)} tables."
            )
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ErduckError(f"Two sources are called {shown(repeated[0])}. Tell them apart with names := [...].")
        self.names = text_array(names)
        self.counts = np.array([len(source.table) for source in self.sources])

    def find(self, option: str, names: pa.ChunkedArray, ids: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
        """The row of each source name and id (NULL if there is none), and the two as one text for messages."""
        numbers, rows = to_numpy(pc.index_in(as_text(names), value_set=self.names)), np.full(len(ids), -1)
        for number, (source, start) in enumerate(zip(self.sources, offsets_of(self.counts), strict=False)):
            source.require_ids(option)
            here = np.flatnonzero(numbers == number)
            found = source.find(ids.take(to_arrow(here)))
            rows[here] = np.where(found < 0, -1, found + start)
        return to_arrow(rows, rows < 0), pc.binary_join_element_wise(as_text(names), as_text(ids), text_scalar(": "))


@table_function(
    "er_resolve",
    "Finds the entities of any number of tables, which need not share columns or id types. A row per input row: "
    "source, id (as text), entity_id, score, and previous_id if previous is given.",
    "SELECT source, id, entity_id FROM er_resolve(['crm', 'billing'])",
    [
        Sources("tables", "A list of table names."),
        Option("names", list[str], None, "The source name of each table, in order. By default, the table's name."),
        "threshold",
        "clustering",
        replace(
            LABELS,
            about="A table of `a_source, a_id, b_source, b_id, is_match`: always obeyed, and learned from.",
            columns=("a_source", "a_id", "b_source", "b_id", "is_match"),
        ),
        replace(PREVIOUS, columns=("source", "id", "entity_id")),
        "inertia",
        *(name for name in MATCHER_OPTIONS if name not in ("relation", "align", "index")),
    ],
    {"source": "VARCHAR", "id": "VARCHAR", "entity_id": "BIGINT", "score": "DOUBLE", "previous_id": "BIGINT"},
)
def resolve(call: Call) -> Result:
    from erduck import pipeline

    rows, labels, previous = _Rows(call), None, None
    if call["labels"] is not None:
        listing = call.listing("labels")
        columns = {"is_match": listing.cast("is_match", pa.bool_())}
        for side in "ab":
            found = rows.find("labels", listing.texts[f"{side}_source"], listing.texts[f"{side}_id"])
            columns[side], columns[f"{side}_id"] = found
        labels = pipeline.read_labels(pa.table(columns), within=True)
    if call["previous"] is not None:
        listing = call.listing("previous")
        row, name = rows.find("previous", listing.texts["source"], listing.texts["id"])
        previous = pipeline.read_previous(
            pa.table({"row": row, "id": name, "entity_id": listing.cast("entity_id", pa.int64())})
        )
    entities = pipeline.resolve([source.table for source in rows.sources], call.options, labels, previous)
    count = len(entities.entity_id)
    return {
        "source": take(rows.names, np.repeat(np.arange(len(rows.counts)), rows.counts)),
        "id": pa.concat_arrays([as_text(source.ids) for source in rows.sources]),
        **entities._asdict(),
        "previous_id": pa.nulls(count, pa.int64()) if previous is None else previous.by_row(count),
    }
