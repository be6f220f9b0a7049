"""er_resolve: entities over any number of sources."""

from dataclasses import replace

import pyarrow as pa

from erduck.bridge.call import Call
from erduck.bridge.declarations import DEDUPE_OPTIONS, PREVIOUS, Result, table_function
from erduck.bridge.sources import NAMES, SOURCE_LABELS, TABLES, SourceRows


@table_function(
    "er_resolve",
    "Finds the entities of any number of tables, which need not share columns or id types. A row per input row: "
    "source, id (as text), entity_id, score, and previous_id if previous is given.",
    "SELECT source, id, entity_id FROM er_resolve(['crm', 'billing'])",
    [
        TABLES,
        NAMES,
        "threshold",
        "clustering",
        SOURCE_LABELS,
        replace(PREVIOUS, columns=("source", "id", "entity_id")),
        "inertia",
        *DEDUPE_OPTIONS,
    ],
    {"source": "VARCHAR", "id": "VARCHAR", "entity_id": "BIGINT", "score": "DOUBLE", "previous_id": "BIGINT"},
)
def resolve(call: Call) -> Result:
    from erduck import pipeline

    rows, previous = SourceRows(call), None
    labels = None if (given := rows.labels()) is None else pipeline.read_labels(given, within=True)
    if call["previous"] is not None:
        listing = call.listing("previous")
        row, name = rows.find("previous", listing.texts["source"], listing.texts["id"])
        previous = pipeline.read_previous(
            pa.table({"row": row, "id": name, "entity_id": listing.cast("entity_id", pa.int64())})
        )
    entities = pipeline.resolve([source.table for source in rows.sources], call.options, labels, previous)
    count = len(entities.entity_id)
    return {
        "source": rows.source_names(),
        "id": rows.ids(),
        **entities._asdict(),
        "previous_id": pa.nulls(count, pa.int64()) if previous is None else previous.by_row(count),
    }
