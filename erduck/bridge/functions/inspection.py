"""Checking a result without the truth."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from erduck.arrays import json_objects, take, to_arrow
from erduck.bridge.call import Call
from erduck.bridge.declarations import (
    B_OR_A,
    DEDUPE_OPTIONS,
    LABELS,
    MATCHER_OPTIONS,
    PAIRS,
    A,
    Result,
    RowOf,
    for_sources,
    table_function,
)
from erduck.bridge.parameters import Option, Parameter, shown
from erduck.bridge.sources import NAMES, SOURCE_LABELS, TABLES, SourceRows, read_answers
from erduck.errors import ErduckError
from erduck.options import Options
from erduck.pairs import Pairs, Scored

if TYPE_CHECKING:
    from erduck.matching.protocol import Matcher
    from erduck.pipeline.inputs import Inputs
    from erduck.profiles import Task

_LINK_OPTIONS = ("threshold", "clustering", LABELS, *MATCHER_OPTIONS)
_RESOLVE_OPTIONS: tuple[Parameter | str, ...] = (NAMES, "threshold", "clustering", SOURCE_LABELS, *DEDUPE_OPTIONS)
_QUALITY: dict[str, RowOf | str] = {
    **dict.fromkeys(["precision", "recall", "f1"], "DOUBLE"),
    "matches": "BIGINT",
    **dict.fromkeys(["precision_low", "precision_high", "recall_low", "recall_high"], "DOUBLE"),
}
_COUNT = Option("n", int, 20, "Most pairs to return.", 0, 2**31 - 1)
_PURPOSE = Option(
    "purpose", Literal["learn", "audit"], "learn", "`audit` draws a stratified random sample, for er_estimate."
)
_AUDIT = replace(LABELS, name="audit", about="The answers to `er_review(…, purpose := 'audit')`. They teach nothing.")
_PATH = Option("path", str, None, "The file to write. An earlier report there is replaced.", required=True)
_OVERWRITE = Option("overwrite", bool, False, "Replace the file even if it is not an erduck report.")


def _inputs(call: Call) -> "Inputs":
    """Two tables, one, or er_resolve's stacked into one."""
    from erduck.pipeline.inputs import Inputs

    labels = read_answers(call, "labels")
    if "tables" not in call.function.parameters:
        return Inputs.of(call.table("a"), call.optional_table("b"), call.options, labels)
    rows = SourceRows(call)
    named = [replace(own.table, name=name) for own, name in zip(rows.sources, rows.names.to_pylist(), strict=True)]
    return Inputs.stacked(named, call.options, labels)


def _fit(inputs: "Inputs") -> tuple["Task", "Matcher"]:
    from erduck.pipeline import fit

    return fit(*inputs, may_reuse=True)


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

    b, (task, matcher) = call.optional_table("b"), _fit(_inputs(call))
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
    [
        A,
        B_OR_A,
        PAIRS,
        *_LINK_OPTIONS,
        Option("lookup", str, None, "In place of b, the index that a was looked up in."),
    ],
    {"a": RowOf("a"), "b": RowOf("b")}
    | dict.fromkeys(["stored_id", "field", "a_value", "b_value"], "VARCHAR")
    | dict.fromkeys(["similarity", "effect", "score"], "DOUBLE"),
)
def explain(call: Call) -> Result:
    from erduck.inspection import explanation

    if call["lookup"] is not None:
        return _explain_look_up(call)
    a, b, options, labels = _inputs(call)
    terms = explanation.explain(a, b, call.pairs(), options, labels)
    return terms._asdict() | {"stored_id": pa.nulls(len(terms.a), pa.large_string())}


def _explain_look_up(call: Call) -> Result:
    from erduck.indexes.lookup import LookUp
    from erduck.inspection.explanation import explain_look_up

    given = [call[name] for name in ("b", "labels", "exclude")]
    if any(value is not None for value in given) or call.options != Options(align=call.options.align):
        raise ErduckError("With lookup :=, the index has the second table and the options. Pass only pairs and align.")
    search, listing = LookUp(call["lookup"], call.table("a"), call.options.align), call.listing("pairs")
    stored = search.index.find(listing.texts["b_id"])
    for row in np.flatnonzero(stored < 0):
        raise ErduckError(
            f"The column b_id of '{listing.name}' holds {shown(listing.texts['b_id'][int(row)].as_py())}, which is not "
            f"an id of the index {call['lookup']!r}."
        )
    terms, ids = explain_look_up(search, Pairs(listing.rows_in(call.records("a"), "a_id"), stored))
    return terms._asdict() | {"stored_id": ids, "b": terms.a}


@table_function(
    "er_review",
    "Picks the pairs whose labels would teach the most: a_id, b_id, is_match (NULL, for you to fill in), score, and "
    "the two rows as the structs a and b. Pairs that the labels settle are not asked again. Given a list of tables, "
    "it reviews er_resolve, and adds a_source and b_source.",
    "SELECT a_id, b_id, is_match, a.name, b.company FROM er_review('crm', 'billing', n := 2)",
    [
        *(A, B_OR_A, _COUNT, *_LINK_OPTIONS, _PURPOSE),
        Option("flat", bool, False, "For a spreadsheet: a text column for each column, and no cell that is a formula."),
    ],
    {"a": RowOf("a"), "b": RowOf("b"), "score": "DOUBLE"},
)
def review(call: Call) -> Result:
    return _reviewed(call, _inputs(call))._asdict()


@for_sources(
    "er_review",
    [TABLES, _COUNT, *_RESOLVE_OPTIONS, _PURPOSE],
    {**dict.fromkeys(["a_source", "a_id", "b_source", "b_id", "a", "b"], "VARCHAR"), "score": "DOUBLE"},
)
def review_sources(call: Call) -> Result:
    inputs, rows = _inputs(call), SourceRows(call)
    pairs = _reviewed(call, inputs)
    columns: dict[str, pa.Array] = {}
    for side, own in zip("ab", pairs.pairs, strict=True):
        columns |= {f"{side}_source": take(rows.source_names(), own), f"{side}_id": take(rows.ids(), own)}
        columns[side] = json_objects(inputs.a.columns.take(to_arrow(own)))
    return columns | {"score": pairs.score}


def _reviewed(call: Call, inputs: "Inputs") -> Scored:
    from erduck.inspection.review import audit_sample, review

    choose = audit_sample if call["purpose"] == "audit" else review
    return choose(*_fit(inputs), inputs.options, call["n"], inputs.labels)


@for_sources("er_estimate", [TABLES, *_RESOLVE_OPTIONS, replace(_AUDIT, columns=SOURCE_LABELS.columns)], _QUALITY)
@table_function(
    "er_estimate",
    "Estimates the quality of what er_link returns for the same options; or er_dedupe, if b is left out; or "
    "er_resolve, given a list of tables. One row, counted in pairs: precision, recall, f1, matches, precision_low, "
    "precision_high, recall_low, recall_high.",
    "SELECT matches, precision_low < precision_high AS has_range FROM er_estimate('crm', 'billing')",
    [A, B_OR_A, *_LINK_OPTIONS, _AUDIT],
    _QUALITY,
)
def estimate(call: Call) -> Result:
    from erduck.inspection.estimate import estimate

    inputs = _inputs(call)
    quality = estimate(*_fit(inputs), inputs.options, inputs.labels, read_answers(call, "audit"))
    return {name: [value] for name, value in quality._asdict().items()}


@for_sources("er_report", [TABLES, _PATH, _OVERWRITE, *_RESOLVE_OPTIONS], {"path": "VARCHAR", **_QUALITY})
@table_function(
    "er_report",
    "Writes one self-contained HTML page about the result that er_estimate describes. Run it with CALL. One row: path, "
    "and er_estimate's columns.",
    "CALL er_report('crm', 'billing', 'report.html')",
    [A, B_OR_A, _PATH, _OVERWRITE, *_LINK_OPTIONS],
    {"path": "VARCHAR", **_QUALITY},
)
def report(call: Call) -> Result:
    from erduck.inspection.report import write_report

    a, b, options, labels = _inputs(call)
    quality = write_report(a, b, Path(call["path"]).expanduser(), call["overwrite"], options, labels)
    return {"path": [call["path"]]} | {name: [value] for name, value in quality._asdict().items()}
