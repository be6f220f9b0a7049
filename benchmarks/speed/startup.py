"""Start-up, on 1,000 x 1,000 people"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator

import erduck
from benchmarks.speed.measure import Bench, Row, python_query, run, shell

_RUNS = 5


def table(bench: Bench) -> Iterator[Row]:
    job = bench.job(bench.people(1000))
    with tempfile.TemporaryDirectory() as empty_cache:
        first = run(python_query(job), NUMBA_CACHE_DIR=empty_cache)
    yield {"step": "first er_link after installing, with compiling", "wall s": f"{first.wall:.2f}"}
    commands = {
        "start Python and import duckdb, for comparison": [sys.executable, "-c", "import duckdb"],
        "start Python and connect": python_query("SELECT 1"),
        "start Python and run er_link": python_query(job),
        "start the shell": shell("-c", "SELECT 1"),
        "start the shell and run er_link": shell("-c", job),
    }
    for step, command in commands.items():
        yield {"step": step, "wall s": f"{statistics.median(run(command).wall for _ in range(_RUNS)):.2f}"}
    con, walls = erduck.connect(), []
    for _ in range(1 + _RUNS):
        started = time.perf_counter()
        con.execute(job)
        walls.append(time.perf_counter() - started)
    yield {"step": "er_link on a warm connection", "wall s": f"{statistics.median(walls[1:]):.3f}"}
