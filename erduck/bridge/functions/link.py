"""The whole job: er_link and er_dedupe."""

import numpy as np
import pyarrow as pa

from erduck.bridge.call import Call
from erduck.bridge.declarations import (
    DEDUPE_OPTIONS,
    LABELS,
    MATCHER_OPTIONS,
    PREVIOUS,
    A,
    B,
    Result,
    RowOf,
    table_function,
)
from erduck.bridge.parameters import Records
from erduck.pairs import Scored
from erduck.tables import Ints


@table_function(
    "er_link",
    "Links two tables with no labels. A row per match: a_id, b_id, score, and the two rows as the structs a and b.",
    "SELECT a_id, b_id, round(score, 2) AS score, a.name, b.company FROM er_link('crm', 'billing')",
    [A, B, "threshold", "keep", "clustering", LABELS, *MATCHER_OPTIONS],
    {"a": RowOf("a"), "b": RowOf("b"), "score": "DOUBLE"},
)
def link(call: Call) -> Result:
    from erduck import pipeline

    a, b, labels = call.table("a"), call.table("b"), call.labels()
    known = None if labels is None else pipeline.read_labels(labels, within=False)
    links = pipeline.link(a, b, call.options, known)
    return _with_unmatched(links, len(a), len(b), call.options.keep)._asdict()


def _with_unmatched(links: Scored, a_count: int, b_count: int, keep: str) -> Scored:
    """The links, then the kept rows of a that have none, then those of b."""

    def unmatched(side: str, rows: Ints, count: int) -> Ints:
        return (
            np.flatnonzero(np.bincount(rows, minlength=count) == 0).astype(np.int32)
            if keep in (side, "all")
            else rows[:0]
        )

    a, b = unmatched("a", links.a, a_count), unmatched("b", links.b, b_count)
    return Scored(
        np.concatenate([links.a, a, np.full_like(b, -1)]),
        np.concatenate([links.b, np.full_like(a, -1), b]),
        np.concatenate([links.score, np.full(len(a) + len(b), np.nan, np.float32)]),
    )


@table_function(
    "er_dedupe",
    "Finds the duplicates in one table with no labels. A row per input row: id, entity_id, score (its best with "
    "another row of the entity, NULL for a single row), the row as the struct record, and previous_id if previous is "
    "given.",
    "SELECT id, entity_id, record.name FROM er_dedupe('customers')",
    [
        Records("t", "The table."),
        "threshold",
        "clustering",
        LABELS,
        PREVIOUS,
        "inertia",
        *DEDUPE_OPTIONS,
    ],
    {"row": RowOf("t"), "entity_id": "BIGINT", "score": "DOUBLE", "previous_id": "BIGINT"},
)
def dedupe(call: Call) -> Result:
    from erduck import pipeline

    table, labels, earlier = call.table("t"), call.labels("t", "t"), call.previous("t")
    known = None if labels is None else pipeline.read_labels(labels, within=True)
    previous = None if earlier is None else pipeline.read_previous(earlier)
    entities = pipeline.dedupe(table, call.options, known, previous)
    previous_ids = pa.nulls(len(table), pa.int64()) if previous is None else previous.by_row(len(table))
    return {"row": np.arange(len(table)), **entities._asdict(), "previous_id": previous_ids}
