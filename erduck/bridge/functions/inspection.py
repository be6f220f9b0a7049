"""Checking a result without the truth."""

from pathlib import Path

from erduck.bridge.call import Call
from erduck.bridge.declarations import B_OR_A, LABELS, MATCHER_OPTIONS, PAIRS, A, Result, RowOf, table_function
from erduck.bridge.parameters import Option
from erduck.tables import Labels, Table

_LINK_OPTIONS = ("threshold", "clustering", LABELS, *MATCHER_OPTIONS)
_QUALITY: dict[str, RowOf | str] = {"precision": "DOUBLE", "recall": "DOUBLE", "f1": "DOUBLE", "matches": "BIGINT"}


@table_function(
    "er_columns",
    "Shows which columns were compared with which: field, a_column, b_column, kind, weight (the field's share of the "
    "evidence), ignored (the reason, for a column that was left out) and the relation between the tables.",
    "SELECT a_column, b_column, kind, round(weight, 2) AS weight, relation FROM er_columns('crm', 'billing')",
    [A, B_OR_A, *_LINK_OPTIONS],
    {
        **dict.fromkeys(["field", "a_column", "b_column", "kind", "ignored", "relation"], "VARCHAR"),
        "weight": "DOUBLE",
    },
)
def columns(call: Call) -> Result:
    from erduck.inspection.explanation import ColumnUse, column_uses
    from erduck.pipeline import fit

    a, b, labels = _inputs(call)
    task, matcher = fit(a, b, call.options, labels)
    uses = column_uses(task, matcher)
    for side in ("a",) if b is None else ("a", "b"):
        records = call.records(side)
        for column in records.columns:
            if column not in records.evidence:
                reason = "it is the id" if column == records.id_column else "it is not among the chosen columns"
                a_column, b_column = (column.name if b is None or side == own else None for own in "ab")
                uses.append(ColumnUse(None, a_column, b_column, ignored=reason))
    relation = None if b is None else matcher.relation()
    return {name: [getattr(use, name) for use in uses] for name in ColumnUse._fields} | {
        "relation": [relation] * len(uses)
    }


@table_function(
    "er_explain",
    "Splits each pair's score into effects that add up to its log-odds. A row per pair and compared field, and for "
    "(baseline) and (rivals): a_id, b_id, field, a_value, b_value, similarity, effect, score.",
    "WITH pairs(a_id, b_id) AS (VALUES (4, 'B-46'))\n"
    "SELECT field, a_value, b_value, round(effect, 1) AS effect FROM er_explain('crm', 'billing', 'pairs')",
    [A, B_OR_A, PAIRS, *_LINK_OPTIONS],
    {"a": RowOf("a"), "b": RowOf("b")}
    | dict.fromkeys(["field", "a_value", "b_value"], "VARCHAR")
    | dict.fromkeys(["similarity", "effect", "score"], "DOUBLE"),
)
def explain(call: Call) -> Result:
    from erduck.inspection import explanation

    a, b, labels = _inputs(call)
    return explanation.explain(a, b, call.pairs(), call.options, labels)._asdict()


@table_function(
    "er_review",
    "Picks the pairs whose labels would teach the most: a_id, b_id, is_match (NULL, for you to fill in), score, and "
    "the two rows as the structs a and b. Pairs that the labels settle are not asked again.",
    "SELECT a_id, b_id, is_match, a.name, b.company FROM er_review('crm', 'billing', n := 2)",
    [A, B_OR_A, Option("n", int, 20, "Most pairs to return.", 0, 2**31 - 1), *_LINK_OPTIONS],
    {"a": RowOf("a"), "b": RowOf("b"), "score": "DOUBLE"},
)
def review(call: Call) -> Result:
    from erduck.inspection.review import review
    from erduck.pipeline import fit

    a, b, labels = _inputs(call)
    return review(*fit(a, b, call.options, labels), call.options, call["n"], labels)._asdict()


@table_function(
    "er_estimate",
    "Estimates, without the truth, the quality of what er_link (or er_dedupe, if b is left out) returns for the same "
    "options. One row, counted in pairs: precision, recall, f1, matches.",
    "SELECT round(precision, 2) AS precision, round(recall, 2) AS recall, matches FROM er_estimate('crm', 'billing')",
    [A, B_OR_A, *_LINK_OPTIONS],
    _QUALITY,
)
def estimate(call: Call) -> Result:
    from erduck.inspection.estimate import estimate
    from erduck.pipeline import fit

    a, b, labels = _inputs(call)
    quality = estimate(*fit(a, b, call.options, labels), call.options, labels)
    return {name: [value] for name, value in quality._asdict().items()}


@table_function(
    "er_report",
    "Writes one self-contained HTML page about what er_link (or er_dedupe, if b is left out) returns for the same "
    "options. Run it with CALL. One row: path, and er_estimate's columns.",
    "CALL er_report('crm', 'billing', 'report.html')",
    [
        A,
        B_OR_A,
        Option("path", str, None, "The file to write. An earlier report there is replaced.", required=True),
        Option("overwrite", bool, False, "Replace the file even if it is not an erduck report."),
        *_LINK_OPTIONS,
    ],
    {"path": "VARCHAR", **_QUALITY},
)
def report(call: Call) -> Result:
    from erduck.inspection.report import Side, write_report

    a, b, labels = _inputs(call)
    sides = Side(a, call.records("a").ids), None if b is None else Side(b, call.records("b").ids)
    quality = write_report(*sides, Path(call["path"]).expanduser(), call["overwrite"], call.options, labels)
    return {"path": [call["path"]]} | {name: [value] for name, value in quality._asdict().items()}


def _inputs(call: Call) -> tuple[Table, Table | None, Labels | None]:
    from erduck.pipeline import read_labels

    b, labels = call.optional_table("b"), call.labels()
    return call.table("a"), b, None if labels is None else read_labels(labels, within=b is None)
