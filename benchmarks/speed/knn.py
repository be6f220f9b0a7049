"""Exact er_knn_join, beside scikit-learn with sparse_dot_topn"""

import statistics
import time
from collections.abc import Callable, Iterator

import duckdb
import numpy as np
from numpy.typing import NDArray

import erduck
from benchmarks.speed.measure import Bench, Row, literal
from erduck.generators import link_task

K = 5
Connection = duckdb.DuckDBPyConnection


def table(bench: Bench) -> Iterator[Row]:
    con = erduck.connect()
    con.execute("SET enable_progress_bar = false")
    people = bench.people(bench.rows // 10)
    inputs = {
        "people": [literal(people / f"{side}.parquet") for side in "ab"],
        "publications": ["papers_a", "papers_b"],
    }
    for name, papers in zip(
        inputs["publications"], link_task("publications", bench.rows // 50, bench.seed), strict=False
    ):
        con.register(name, papers)
    for name, sources in inputs.items():
        for side, source in zip("ab", sources, strict=True):
            _create_clean_texts(con, side, source)
        for q in (3, 5):
            (ours, found), (theirs, expected) = (_timed(join, con, q, bench.repeat) for join in (_erduck, _sparse_dot))
            np.testing.assert_allclose(found, expected, atol=1e-5)
            yield {
                "input": f"{len(found):,} x {len(found):,} {name}",
                "q": str(q),
                "erduck s": f"{ours:.2f}",
                "sparse_dot_topn s": f"{theirs:.2f}",
                "times as fast": f"{theirs / ours:.1f}",
            }


def _create_clean_texts(con: Connection, name: str, source: str) -> None:
    """Texts that neither tool's cleaning changes, so that both must give the same result."""
    text = "trim(regexp_replace(lower(concat_ws(' ', *COLUMNS(lambda c: c != 'id'))), '[^a-z0-9]+', ' ', 'g'))"
    con.execute(
        f"CREATE OR REPLACE TABLE {name} AS SELECT row_number() OVER () - 1 AS id, {text} AS text FROM {source}"
    )


def _timed(join: Callable[[Connection, int], NDArray], con: Connection, q: int, repeat: int) -> tuple[float, NDArray]:
    """The first run, on a few rows, pays for imports and compiling."""
    with con.cursor() as small:
        erduck.load(small)
        small.execute("CREATE TEMP TABLE a AS FROM a LIMIT 50; CREATE TEMP TABLE b AS FROM b LIMIT 50")
        join(small, q)
    walls = []
    for _ in range(repeat):
        started = time.perf_counter()
        similarities = join(con, q)
        walls.append(time.perf_counter() - started)
    return statistics.median(walls), similarities


def _erduck(con: Connection, q: int) -> NDArray:
    """Each row of a's K best similarities. The tools break ties differently, so the ids are not compared."""
    options = f"k := {K}, q := {q}, prep := false, multiset := false, index := 'b'"
    found = con.sql(f"SELECT a_id, rank, similarity FROM er_knn_join('a', 'b', {options})").fetchnumpy()
    best = np.zeros((con.sql("SELECT count(*) FROM a").fetchall()[0][0], K))
    best[found["a_id"], found["rank"] - 1] = found["similarity"]
    return best


def _sparse_dot(con: Connection, q: int) -> NDArray:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    a, b = (con.sql(f"SELECT text FROM {side} ORDER BY id").fetchnumpy()["text"].tolist() for side in "ab")
    vectoriser = TfidfVectorizer(analyzer="char", ngram_range=(q, q), binary=True, use_idf=False, dtype=np.float32)
    vectors = vectoriser.fit_transform(a + b)
    threads = con.sql("SELECT current_setting('threads')").fetchall()[0][0]
    found = sp_matmul_topn(vectors[: len(a)], vectors[len(a) :].T.tocsr(), top_n=K, sort=True, n_threads=threads)
    rows = np.repeat(np.arange(len(a)), np.diff(found.indptr))
    best = np.zeros((len(a), K))
    best[rows, np.arange(found.nnz) - found.indptr[rows]] = found.data
    return best
