"""The steps of the whole job, one function each."""

from typing import Literal

import numpy as np
import pyarrow as pa

from erduck.arrays import contiguous, to_numpy
from erduck.bridge.call import Call
from erduck.bridge.declarations import (
    B_OR_A,
    JOIN_OPTIONS,
    LABELS,
    MATCHER_OPTIONS,
    PAIRS,
    A,
    Result,
    RowOf,
    table_function,
)
from erduck.bridge.ids import ranks
from erduck.bridge.inputs import ListingInput
from erduck.bridge.parameters import Listing, Option, Records
from erduck.errors import ErduckError
from erduck.pairs import Scored
from erduck.tables import Floats, Ints

SCORES = Listing("scores", "A table of `a_id, b_id, score`.", ("a_id", "b_id", "score"))


@table_function(
    "er_knn_join",
    "The paper's q-gram kNN join, exact unless budget is given. At most k rows per query row, ties broken by id: "
    "a_id, b_id, similarity, rank.",
    "SELECT a_id, b_id, round(similarity, 2) AS similarity, rank FROM er_knn_join('crm', 'billing', k := 1, q := 3)",
    [A, B_OR_A, *JOIN_OPTIONS, "align", "exact"],
    {"a": RowOf("a"), "b": RowOf("b"), "score": "DOUBLE", "rank": "BIGINT"},
)
def knn_join(call: Call) -> Result:
    from erduck.pipeline import join_rows

    neighbours, rank = join_rows(call.table("a"), call.optional_table("b"), call.options)
    return {**neighbours._asdict(), "rank": rank}


@table_function(
    "er_score",
    "Gives each pair the probability of a match that er_link gives it: a_id, b_id, score.",
    "WITH candidates AS (FROM er_knn_join('crm', 'billing', k := 1, q := 3))\n"
    "SELECT a_id, b_id, round(score, 2) AS score FROM er_score('crm', 'billing', 'candidates')",
    [A, B_OR_A, PAIRS, LABELS, *MATCHER_OPTIONS],
    {"a": RowOf("a"), "b": RowOf("b"), "score": "DOUBLE"},
)
def score(call: Call) -> Result:
    from erduck import pipeline

    b, pairs, labels = call.optional_table("b"), call.pairs(), call.labels()
    known = None if labels is None else pipeline.read_labels(labels, within=b is None)
    return {**pairs._asdict(), "score": pipeline.score(call.table("a"), b, pairs, call.options, known)}


@table_function(
    "er_cluster",
    "Turns scored pairs into one-to-one links: a_id, b_id, score.",
    "WITH scores(a_id, b_id, score) AS (VALUES (1, 'x', 0.9), (1, 'y', 0.8), (2, 'y', 0.7), (3, 'z', 0.2))\n"
    "FROM er_cluster('scores')",
    [
        SCORES,
        Option(
            "method", Literal["umc", "ec"], "umc", "Unique mapping (best pair first) or exact (mutual best) clustering."
        ),
        "threshold",
    ],
    {"a": RowOf("scores"), "b": RowOf("scores"), "score": "DOUBLE"},
)
def cluster(call: Call) -> Result:
    from erduck.clustering import cluster_links

    scores = call.listing("scores")
    a, b = _numbered(scores, "a_id"), _numbered(scores, "b_id")
    links = cluster_links(_without_unscored(Scored(a, b, _scores(scores))), call["method"], call.options.threshold)
    return {"a": _some_row_of(a)[links.a], "b": _some_row_of(b)[links.b], "score": links.score}


@table_function(
    "er_entities",
    "Turns scored pairs of one table's rows into entities. A row per input row: id, entity_id, score.",
    "WITH candidates AS (FROM er_knn_join('customers', k := 2, q := 3)),\n"
    "     scores AS (FROM er_score('customers', pairs := 'candidates'))\n"
    "SELECT id, entity_id FROM er_entities('customers', 'scores')",
    [
        Records("t", "The table.", evidence=False),
        SCORES,
        Option("method", Literal["average", "components"], "average", "Average linkage, or connected components."),
        "threshold",
        Option(
            "reach",
            int,
            None,
            "The k of the search that made the pairs: average linkage expects no more per row.",
            1,
            2**31 - 1,
        ),
    ],
    {"row": RowOf("t"), "entity_id": "BIGINT", "score": "DOUBLE"},
)
def entities(call: Call) -> Result:
    from erduck.clustering import cluster_entities

    records, scores = call.records("t"), call.listing("scores")
    scored = Scored(scores.rows_in(records, "a_id"), scores.rows_in(records, "b_id"), _scores(scores))
    found = cluster_entities(
        records.count, _without_unscored(scored), call["method"], call.options.threshold, call["reach"]
    )
    return {"row": np.arange(records.count), **found._asdict()}


def _scores(scores: ListingInput) -> Floats:
    return to_numpy(scores.cast("score", pa.float64()), missing=np.nan)


def _without_unscored(scored: Scored) -> Scored:
    return scored.take(~np.isnan(scored.score))


def _numbered(scores: ListingInput, column: str) -> Ints:
    ids = contiguous(scores.texts[column])
    if ids.null_count:
        raise ErduckError(
            f"The column {column} of '{scores.name}' holds a NULL. Leave out the rows that are not pairs."
        )
    return ranks(ids, scores.types[column])


def _some_row_of(numbers: Ints) -> Ints:
    rows = np.empty(len(numbers), np.int32)
    rows[numbers] = np.arange(len(numbers))
    return rows
