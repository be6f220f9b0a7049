"""The paper's kNN join."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from erduck.arrays import join_texts, text_array
from erduck.clustering.graph import lower_first, pair_keys, pairs_of, run_starts
from erduck.filtering.index import Search, build_index, search
from erduck.filtering.qgrams import qgram_tokens, stemmed
from erduck.options import Options
from erduck.runtime import stage
from erduck.sorting import sort_in_place
from erduck.tables import Ints, Pairs, Scored, Table

if TYPE_CHECKING:
    from erduck.profiles import Task


def knn_join(
    a: pa.Table, b: pa.Table | None, options: Options, groups: tuple[Ints, Ints] | None = None
) -> tuple[Scored, Ints]:
    """Each query's k most similar rows with their ranks, for tables of cleaned text. Without b, a queries itself."""
    stage("joining")
    tables = [a] if b is None else [a, b]
    texts = pa.concat_arrays([_row_texts(table) for table in tables])
    row_groups = np.concatenate(groups[: len(tables)]) if groups else np.zeros(len(texts), np.int32)
    texts = texts if options.prep is False else stemmed(texts)
    tokens = qgram_tokens(texts, row_groups, options.q or 5, options.multiset is not False)
    queries, indexed = tokens.part(0, len(a)), tokens.part(0 if b is None else len(a), len(texts))
    swapped = b is not None and indexes_a(options, len(a), len(b))
    if swapped:
        queries, indexed = indexed, queries
    settings = Search(options.k or 5, options.metric or "cosine", options.budget, within=b is None)
    found = search(build_index(indexed), queries.part, len(queries.sizes), settings)
    ranks = (np.arange(len(found.a)) - np.searchsorted(found.a, found.a) + 1).astype(np.int32)
    return (Scored(found.b, found.a, found.score) if swapped else found), ranks


def indexes_a(options: Options, a_count: int, b_count: int) -> bool:
    return {"a": True, "b": False, "larger": a_count > b_count, "smaller": a_count <= b_count}[
        options.index or "larger"
    ]


def join_candidates(task: "Task", options: Options) -> Pairs:
    """The join over a task's records. Within one table each pair is listed once, with a < b."""
    b = None if task.within else task.texts("b")
    if not task.fields:
        return Pairs(np.empty(0, np.int32), np.empty(0, np.int32))
    found, _ = knn_join(task.texts("a"), b, options, (task.a_groups, task.b_groups))
    return unordered(found.pairs) if task.within else found.pairs


def join_rows(a: Table, b: Table | None, options: Options) -> tuple[Scored, Ints]:
    """The join over input rows, with every column in its table's order, as the paper has it."""
    from erduck.profiles.preparation import cleaned_texts, exact_groups

    tables = [a] if b is None else [a, b]
    groups = exact_groups(tables, [], options)
    b_texts = None if b is None else cleaned_texts(b)
    return knn_join(cleaned_texts(a), b_texts, options, (groups[: len(a)], groups[len(a) :]))


def distinct(pairs: Pairs) -> Pairs:
    """Each pair once, sorted."""
    keys = pair_keys(*pairs)
    sort_in_place(keys)
    return pairs_of(keys[run_starts(keys)])


def unordered(pairs: Pairs) -> Pairs:
    """Each pair once, sorted, with a <= b."""
    return distinct(lower_first(*pairs))


def _row_texts(table: pa.Table) -> pa.Array:
    return join_texts(table.columns) if table.num_columns else text_array([""] * table.num_rows)
