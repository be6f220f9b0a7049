"""Products and company names, beside the rivals that finish"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.speed.measure import Bench, CommandFailed, Row, python_query, run, shell
from erduck.generators import link_task

_RIVAL_SECONDS = 120


def table(bench: Bench) -> Iterator[Row]:
    for job, domain in {"products": "products", "company names": "organisations"}.items():
        task, first = _generated(bench, domain), None
        tools = {"erduck, Python": python_query(bench.job(task)), "erduck, shell": shell("-c", bench.job(task))}
        tools |= {name: bench.rival(name, task, _RIVAL_SECONDS) for name in (*bench.rivals, "tfidf")}
        for tool, command in tools.items():
            row = {"job": f"link {bench.rows:,} x {bench.rows:,} {job}", "tool": tool}
            try:
                usage = run(command)
            except CommandFailed:
                if first is None:
                    raise
                yield row | {"wall s": f"fails, or over {_RIVAL_SECONDS}"}
                continue
            first = first or usage
            yield row | usage.cells() | {"F1": bench.f1(task), "wall ratio": f"{usage.wall / first.wall:.2f}"}


def _generated(bench: Bench, domain: str) -> Path:
    folder = bench.work / f"{domain}_{bench.rows}_{bench.seed}"
    if not (folder / "matches.parquet").exists():
        folder.mkdir(exist_ok=True)
        a, b, matches = link_task(domain, bench.rows, bench.seed)
        for name, rows in {"a": a, "b": b}.items():
            pq.write_table(rows.add_column(0, "id", [np.arange(len(rows))]), folder / f"{name}.parquet")
        pq.write_table(pa.table({"a_id": matches.a, "b_id": matches.b}), folder / "matches.parquet")
    return folder
