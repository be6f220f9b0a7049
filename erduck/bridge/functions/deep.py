"""The paper's steps that use language models, with the library and the saved models behind them."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from erduck.bridge.call import Call
from erduck.bridge.declarations import (
    B_OR_A,
    DROPPED_COLUMNS,
    JOIN_OPTIONS,
    NAME,
    OVERWRITE,
    PAIRS,
    A,
    B,
    Result,
    RowOf,
    table_function,
)
from erduck.bridge.parameters import Listing, Option
from erduck.pairs import Pairs

if TYPE_CHECKING:
    from erduck.selection.library import Entry

MATCHES = Listing(
    "matches",
    "A table of `a_id, b_id`: all true pairs. Rows with a false `is_match` are skipped.",
    ("a_id", "b_id"),
    ("is_match",),
)
ENTRY_COLUMNS: dict[str, RowOf | str] = {
    "name": "VARCHAR",
    "a_rows": "BIGINT",
    "b_rows": "BIGINT",
    "matches": "BIGINT",
    "built_in": "BOOLEAN",
}


@table_function(
    "er_similarity",
    "The SBERT cosine of each pair's values: a_id, b_id, similarity. Needs erduck[deep].",
    "SELECT a_id, b_id, round(similarity, 2) AS similarity FROM er_similarity('crm', 'billing', 'known_links')",
    [A, B_OR_A, PAIRS, "model", "device"],
    {"a": RowOf("a"), "b": RowOf("b"), "similarity": "DOUBLE"},
)
def similarity(call: Call) -> Result:
    from erduck.selection.sbert import row_similarities

    pairs = call.pairs()
    found = row_similarities(call.table("a"), call.optional_table("b"), pairs, call.options)
    return {**pairs._asdict(), "similarity": found}


@table_function(
    "er_select",
    "Ranks the library's entries by the KL divergence of their candidates' SBERT cosines from those of the tables, "
    "nearest first: name, kl, rank. Needs erduck[deep].",
    "SELECT count(*) AS entries, min(rank) AS nearest\n"
    "FROM er_select('crm', 'billing', k := 1, model := 'cross-encoder/ms-marco-TinyBERT-L2-v2')",
    [A, B_OR_A, "model", "device", "align", "exact", *JOIN_OPTIONS],
    {"name": "VARCHAR", "kl": "DOUBLE", "rank": "BIGINT"},
)
def select(call: Call) -> Result:
    from erduck.profiles import prepare
    from erduck.selection.ranking import rank_library

    ranked = rank_library(prepare(call.table("a"), call.optional_table("b"), call.options), call.options)
    names, divergences = [found.entry.name for found in ranked], [found.kl for found in ranked]
    return {"name": names, "kl": divergences, "rank": np.arange(len(ranked)) + 1}


@table_function(
    "er_library_add",
    "Copies two tables and their matches into the library, for deep matchers to train on: "
    "name, a_rows, b_rows, matches, built_in.",
    "CALL er_library_add('our_customers', 'crm', 'billing', 'known_links')",
    [NAME, A, B, MATCHES, OVERWRITE],
    ENTRY_COLUMNS,
)
def library_add(call: Call) -> Result:
    from erduck.arrays import to_numpy
    from erduck.selection.library import Labelled, add_entry

    listing = call.listing("matches")
    rows = [listing.rows_in(call.records(side), f"{side}_id") for side in "ab"]
    if "is_match" in listing.types:
        true = to_numpy(listing.answers(), missing=0)
        rows = [side[true] for side in rows]
    labelled = Labelled(call.table("a"), call.table("b"), Pairs(*rows))
    return _entry_rows([add_entry(call["name"], labelled, call["overwrite"])])


@table_function(
    "er_library",
    "Lists the labelled table pairs that deep matchers can train on: name, a_rows, b_rows, matches, built_in.",
    "FROM er_library()",
    [],
    ENTRY_COLUMNS,
)
def library(call: Call) -> Result:
    from erduck.selection.library import entries

    return _entry_rows(entries())


@table_function(
    "er_library_drop",
    "Removes an entry from the library, if it is there: name, dropped.",
    "CALL er_library_drop('our_customers')",
    [NAME],
    DROPPED_COLUMNS,
)
def library_drop(call: Call) -> Result:
    from erduck.selection.library import drop_entry

    return {"name": [call["name"]], "dropped": [drop_entry(call["name"])]}


@table_function(
    "er_train",
    "Trains a deep matcher on library pairs and saves it for matcher := name. A row per epoch: "
    "name, epoch, loss, validation_loss. Needs erduck[deep].",
    "CALL er_train('my_matcher', train_on := 'people', epochs := 1, max_pairs := 100,\n"
    "              base_model := 'cross-encoder/ms-marco-TinyBERT-L2-v2')",
    [
        NAME,
        Option("train_on", str, None, "The library entry to train on; by default the whole library."),
        Option("matcher", Literal["emtransformer", "ditto", "gnem", "dader", "unicorn"], "emtransformer", "The kind."),
        *("epochs", "base_model", "max_pairs", "max_length", "adaptation"),
        Option("adapt_to", str, None, "The entry whose pairs `dader` adapts to; by default the whole library."),
        *("device", *JOIN_OPTIONS, OVERWRITE),
    ],
    {"name": "VARCHAR", "epoch": "BIGINT", "loss": "DOUBLE", "validation_loss": "DOUBLE"},
)
def train(call: Call) -> Result:
    from dataclasses import replace

    from erduck.matching.deep import train_model

    options = replace(call.options, matcher=call["matcher"], train_on=call["train_on"])
    model = train_model(call["name"], options, call["overwrite"], call["adapt_to"])
    epochs = np.arange(len(model.losses)) + 1
    return {
        "name": [model.name] * len(epochs),
        "epoch": epochs,
        "loss": model.losses,
        "validation_loss": model.validation_losses,
    }


def _entry_rows(entries: list["Entry"]) -> Result:
    return {column: [getattr(entry, column) for entry in entries] for column in ENTRY_COLUMNS}
