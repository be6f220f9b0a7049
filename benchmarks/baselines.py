"""Two plain ways to match, which a matcher should never trail by much."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

from erduck.arrays import join_texts
from erduck.clustering.graph import components
from erduck.pairs import Pairs
from erduck.profiles import Task
from training.tasks import Labelled, Quality


def exact_join(truth: Labelled, task: Task) -> float:
    """The F1 of joining on equal cleaned values, in the one field where that does best against the truth."""
    best = 0.0
    for column in task.cells.T:
        a, b = (
            np.append(column[side], -1)[rows]
            for side, rows in zip(task.sides * 2, (task.a_records, task.b_records), strict=False)
        )
        if truth.matches is None:
            quality = truth.cluster_quality(np.where(a < 0, -1 - np.arange(len(a)), a))
        else:
            found = int(np.dot(*(np.bincount(side + 1, minlength=len(task.values) + 1)[1:] for side in (a, b))))
            right = int(((a[truth.matches.a] == b[truth.matches.b]) & (a[truth.matches.a] >= 0)).sum())
            quality = Quality.of(right, found, truth.match_count())
        best = max(best, quality.f1)
    return best


def mutual_best(truth: Labelled) -> float:
    """The F1 of pairing the rows that are each other's nearest, by TF-IDF over the trigrams of all their values."""
    texts = [join_texts(table.columns.columns) for table in (truth.a, truth.b) if table is not None]
    # Trigrams that more than 2,000 rows have add next to nothing but time.
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), max_df=2000, dtype=np.float32).fit_transform(
        pa.concat_arrays(texts).to_pylist()
    )
    a, b = (vectors, vectors) if truth.b is None else (vectors[: len(truth.a)], vectors[len(truth.a) :])

    def nearest(queries: csr_matrix, indexed: csr_matrix) -> np.ndarray:
        top = sp_matmul_topn(queries, indexed.T.tocsr(), 2).tolil()
        if truth.b is None:
            top.setdiag(0)
        top = top.tocsr()
        return np.where(top.max(axis=1).toarray().ravel() > 0, np.asarray(top.argmax(axis=1)).ravel(), -1)

    forward = nearest(a, b)
    backward = forward if truth.b is None else nearest(b, a)
    rows = np.flatnonzero((forward >= 0) & (backward[forward] == np.arange(len(forward))))
    pairs = Pairs(rows.astype(np.int32), forward[rows].astype(np.int32))
    return (
        truth.cluster_quality(components(len(truth.a), *pairs)) if truth.b is None else truth.link_quality(pairs)
    ).f1
