"""Saved models: fit one, list them and drop them."""

from typing import Any

from erduck.bridge.call import Call
from erduck.bridge.declarations import (
    B_OR_A,
    DROPPED_COLUMNS,
    LABELS,
    NAME,
    OVERWRITE,
    A,
    Result,
    RowOf,
    for_sources,
    table_function,
)
from erduck.bridge.sources import NAMES, SOURCE_LABELS, TABLES, SourceRows, read_answers
from erduck.options import RULES

_FIT_OPTIONS = (OVERWRITE, "exact", "kinds", *RULES, "cluster", "k", "q", "metric", "budget")
_FITTED: dict[str, RowOf | str] = {"name": "VARCHAR", "fields": "VARCHAR", "relation": "VARCHAR"}
_LISTED: dict[str, RowOf | str] = {
    **dict.fromkeys(["name", "matcher", "train_on", "base_model"], "VARCHAR"),
    **dict.fromkeys(["max_length", "pairs", "epochs"], "BIGINT"),
    "validation_loss": "DOUBLE",
}


@for_sources("er_fit", [NAME, TABLES, NAMES, SOURCE_LABELS, *_FIT_OPTIONS], _FITTED)
@table_function(
    "er_fit",
    "Fits the fast matcher as er_link would; or er_dedupe, if b is left out; or er_resolve, given a list of tables. It "
    "saves what it learned, with a sample of the rows, for matcher := name. One row: name, fields, relation.",
    "CALL er_fit('customers_2026', 'crm', 'billing')",
    [NAME, A, B_OR_A, LABELS, "relation", "align", "index", *_FIT_OPTIONS],
    _FITTED,
)
def fit(call: Call) -> Result:
    from erduck.pipeline.saving import save_model

    is_list = "tables" in call.function.parameters
    if is_list:
        tables = [source.table for source in SourceRows(call).sources]
    else:
        tables = [call.table(side) for side in "ab" if call[side] is not None]
    saved = save_model(call["name"], tables, is_list, call.options, read_answers(call, "labels"), call["overwrite"])
    return {
        "name": [call["name"].lower()],
        "fields": [", ".join(saved.schemas[0].names)],
        "relation": [saved.relation if len(saved.schemas) == 2 else None],
    }


@table_function(
    "er_models",
    "Lists the saved models, those that er_link trained too: name, matcher, train_on (library entries, or the tables "
    "of er_fit), and for a deep model base_model, max_length, pairs, epochs, validation_loss.",
    "SELECT name, matcher, train_on FROM er_models()",
    [],
    _LISTED,
)
def list_models(call: Call) -> Result:
    from erduck.matching.catalogue import STORE

    rows = STORE.each(_listed)
    return {column: [row.get(column) for row in rows] for column in _LISTED}


def _listed(name: str) -> dict[str, Any] | None:
    from erduck.matching.deep.catalogue import find_model
    from erduck.pipeline.model_files import find_facts

    if deep := find_model(name):
        return vars(deep.recipe) | {
            "name": name,
            "train_on": ", ".join(deep.recipe.train_on),
            "pairs": deep.pairs,
            "epochs": len(deep.losses),
            "validation_loss": min(deep.validation_losses),
        }
    fast = find_facts(name)
    return None if fast is None else {"name": name, "matcher": "fast", "train_on": ", ".join(fast.description.names)}


@table_function(
    "er_model_drop",
    "Removes a saved model, if it is there: name, dropped.",
    "CALL er_model_drop('customers_2026')",
    [NAME],
    DROPPED_COLUMNS,
)
def model_drop(call: Call) -> Result:
    from erduck.matching.catalogue import STORE

    return {"name": [call["name"]], "dropped": [STORE.drop(call["name"])]}
