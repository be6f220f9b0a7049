"""Rounds of er_review on a warm connection"""

import time
from collections.abc import Iterator

import erduck
from benchmarks.speed.measure import Bench, Row, literal


def table(bench: Bench) -> Iterator[Row]:
    rows, con = bench.rows // 10, erduck.connect()
    con.execute("SET enable_progress_bar = false")
    for name in ("a", "b", "matches"):
        con.execute(f"CREATE TABLE {name} AS FROM {literal(bench.people(rows) / f'{name}.parquet')}")
    con.execute(f"CREATE TABLE t AS FROM a UNION ALL SELECT * REPLACE (id + {rows} AS id) FROM b")
    for job, tables, offset in (("link", "'a', 'b'", 0), ("dedupe", "'t'", rows)):
        con.execute("CREATE OR REPLACE TABLE labels (a_id BIGINT, b_id BIGINT, is_match BOOLEAN)")
        walls = []
        for _ in range(6):
            started = time.perf_counter()
            con.execute(f"""
                INSERT INTO labels SELECT a_id, b_id, (a_id, b_id - {offset}) IN (FROM matches)
                FROM er_review({tables}, n := 10, labels := 'labels')""")
            walls.append(time.perf_counter() - started)
        yield {
            "job": f"{job}, {2 * rows:,} rows",
            "first round, s": f"{walls[0]:.2f}",
            "slowest later, s": f"{max(walls[1:]):.2f}",
        }
