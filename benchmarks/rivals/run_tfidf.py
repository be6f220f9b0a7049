"""Link the rows that are each other's nearest by TF-IDF, with scikit-learn and sparse_dot_topn.

Usage: python run_tfidf.py TASK_FOLDER OUT.parquet
"""

import os
import sys

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn


def mutual_best(a: list[str], b: list[str] | None, threads: int = 1) -> tuple[NDArray, NDArray]:
    """By trigrams. Those that more than 2,000 rows have add next to nothing but time."""
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), max_df=2000, dtype=np.float32)
    vectors = vectoriser.fit_transform(a + (b or []))
    left, right = (vectors, vectors) if b is None else (vectors[: len(a)], vectors[len(a) :])

    def nearest(queries: csr_matrix, indexed: csr_matrix) -> NDArray:
        top = sp_matmul_topn(queries, indexed.T.tocsr(), 2, n_threads=threads)
        if b is None:
            top.setdiag(0)
        return np.where(top.max(axis=1).toarray().ravel() > 0, np.asarray(top.argmax(axis=1)).ravel(), -1)

    forward = nearest(left, right)
    backward = forward if b is None else nearest(right, left)
    rows = np.flatnonzero((forward >= 0) & (backward[forward] == np.arange(len(forward))))
    return rows.astype(np.int32), forward[rows].astype(np.int32)


if __name__ == "__main__":
    task, out = sys.argv[1:]
    texts = (
        duckdb.read_parquet(f"{task}/{side}.parquet").order("id").select("concat_ws(' ', *COLUMNS(* EXCLUDE id)) AS t")
        for side in "ab"
    )
    links = mutual_best(*(side.fetchnumpy()["t"].tolist() for side in texts), os.cpu_count() or 1)
    duckdb.from_arrow(pa.table(links, ["a_id", "b_id"])).write_parquet(out)
