"""Stored indexes of people"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import duckdb

import erduck
from benchmarks.speed.measure import Bench, Row, literal, python_query, run, shell
from benchmarks.speed.people import stacked

_BATCH, _ADDITIONS = 200_000, 20


def table(bench: Bench) -> Iterator[Row]:
    for rows in (bench.rows // 10, bench.rows * 10):
        with tempfile.TemporaryDirectory(dir=bench.work) as home, mock.patch.dict(os.environ, ERDUCK_HOME=home):
            yield from ({"rows": f"{rows:,}", "measure": name, "result": text} for name, text in _look_ups(bench, rows))
    with tempfile.TemporaryDirectory(dir=bench.work) as home, mock.patch.dict(os.environ, ERDUCK_HOME=home):
        yield from (
            {"rows": f"{2 * bench.rows:,}", "measure": name, "result": text} for name, text in _additions(bench)
        )


def _look_ups(bench: Bench, rows: int) -> Iterator[tuple[str, str]]:
    people, con = bench.people(rows), _connect()
    made = run(python_query(f"CALL er_index('i', {literal(people / 'a.parquet')})"))
    size = sum(file.stat().st_size for file in Path(os.environ["ERDUCK_HOME"]).rglob("*"))
    yield "`er_index`", f"{made.wall:.1f} s, {size / 2**20:,.0f} MB on disk"
    con.execute(f"CREATE TABLE batch AS FROM {literal(people / 'b.parquet')} LIMIT {_BATCH}")
    one, seconds = "SELECT b_id, score FROM er_lookup('one', 'i')", []
    for row in range(60):
        con.execute(f"CREATE OR REPLACE TABLE one AS FROM batch WHERE id = {row}")
        seconds.append(_seconds(con, one))
    yield "one row, warm", f"{1000 * statistics.median(seconds):.0f} ms"
    con.execute(f"COPY one TO {literal(bench.work / 'one.parquet')}")
    cold = one.replace("'one'", literal(bench.work / "one.parquet"))
    for client, command in {"Python": python_query(cold), "the shell": shell("-c", cold)}.items():
        yield f"one row, from starting {client}", f"{bench.median(command).wall:.2f} s"
    taken = _seconds(con, "CREATE TABLE found AS SELECT b_id::INT AS a_id, a_id AS b_id FROM er_lookup('batch', 'i')")
    con.execute(f"CREATE TABLE truth AS FROM {literal(people / 'matches.parquet')} WHERE b_id < {_BATCH}")
    yield "a batch", f"{min(rows, _BATCH) / taken:,.0f} rows/s, F1 {_f1(con, 'found', 'truth')}"
    if "splink" in bench.rivals:
        script = Path(__file__).parents[1] / "rivals" / "time_splink_look_ups.py"
        output = run([sys.executable, script, bench.people(bench.rows // 10), people]).output
        yield "Splink, one row, warm", f"{1000 * float(output.split()[-1]):,.0f} ms"


def _additions(bench: Bench) -> Iterator[tuple[str, str]]:
    """The table starts a fifth smaller, and grows by a hundredth of its final size at a time."""
    task, con = stacked(bench.people(bench.rows), bench.rows), _connect()
    con.execute(f"CREATE TABLE t AS FROM {literal(task / 'a.parquet')}")
    con.execute(f"CREATE VIEW truth AS FROM {literal(task / 'clusters.parquet')}")
    taken = _seconds(con, "CREATE TABLE fresh AS SELECT id, entity_id FROM er_dedupe('t')")
    yield "`er_dedupe`", f"{taken:.2f} s, F1 {_f1(con, 'fresh', 'truth')}"
    _seconds(con, f"WITH old AS (FROM t WHERE id % 100 >= {_ADDITIONS}) FROM er_index('i', 'old', entities := true)")
    add = "WITH new AS (FROM t WHERE id % 100 = {}) SELECT count(*) FROM er_index_add('i', 'new')"
    seconds = [_seconds(con, add.format(part)) for part in range(_ADDITIONS)]
    con.execute("CREATE TABLE grown AS SELECT id::INT AS id, entity_id FROM er_index_entities('i')")
    times = f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
    yield f"{_ADDITIONS} additions of 1%", f"{times}, F1 {_f1(con, 'grown', 'truth')}"
    taken = _seconds(con, "WITH gone AS (SELECT 99 AS id) FROM er_index_remove('i', 'gone')")
    yield "removing one old row", f"{taken:.2f} s"


def _connect() -> duckdb.DuckDBPyConnection:
    con = erduck.connect()
    con.execute("SET enable_progress_bar = false")
    return con


def _seconds(con: duckdb.DuckDBPyConnection, statement: str) -> float:
    started = time.perf_counter()
    con.execute(statement).fetchall()
    return time.perf_counter() - started


def _f1(con: duckdb.DuckDBPyConnection, result: str, truth: str) -> str:
    return f"{100 * con.execute('SELECT f1 FROM er_evaluate(?, ?)', [result, truth]).fetchall()[0][0]:.1f}"
