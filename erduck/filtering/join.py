"""The paper's kNN join."""

import numpy as np
import pyarrow as pa

from erduck.arrays import join_texts, text_array
from erduck.filtering.index import Search, build_index
from erduck.filtering.qgrams import qgram_tokens, stemmed
from erduck.filtering.search import search
from erduck.options import Options
from erduck.pairs import Scored
from erduck.runtime import stage
from erduck.tables import Ints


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
    swapped = b is not None and indexes_a(options.index, len(a), len(b))
    if swapped:
        queries, indexed = indexed, queries
    settings = Search(options.k or 5, options.metric or "cosine", options.budget, within=b is None)
    found = search(build_index(indexed), queries.part, len(queries.sizes), settings)
    ranks = (np.arange(len(found.a)) - np.searchsorted(found.a, found.a) + 1).astype(np.int32)
    return (Scored(found.b, found.a, found.score) if swapped else found), ranks


def indexes_a(index: str | None, a_count: int, b_count: int) -> bool:
    return {"a": True, "b": False, "larger": a_count > b_count, "smaller": a_count <= b_count}[index or "larger"]


def _row_texts(table: pa.Table) -> pa.Array:
    return join_texts(table.columns) if table.num_columns else text_array([""] * table.num_rows)
