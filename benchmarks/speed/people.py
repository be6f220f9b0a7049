"""People, beside a hand-tuned Splink model"""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.speed.measure import Bench, Row, literal, python_query, shell


def table(bench: Bench) -> Iterator[Row]:
    folder = bench.people(bench.rows)
    jobs = {f"link {bench.rows:,} x {bench.rows:,}": folder, f"dedupe {2 * bench.rows:,}": stacked(folder, bench.rows)}
    for job, task in jobs.items():
        tools = {"Splink": bench.rival("splink", task)} if "splink" in bench.rivals else {}
        tools |= {"erduck, Python": python_query(bench.job(task)), "erduck, shell": shell("-c", bench.job(task))}
        first = None
        for tool, command in tools.items():
            usage = bench.median(command)
            first = first or usage
            yield {
                "job": job,
                "tool": tool,
                **usage.cells(),
                "F1": bench.f1(task),
                "wall ratio": f"{usage.wall / first.wall:.2f}",
            }


def stacked(folder: Path, rows: int) -> Path:
    """The link task as a deduplication task."""
    both = folder / "stacked"
    both.mkdir(exist_ok=True)
    a, b, matches = (literal(folder / f"{name}.parquet") for name in ("a", "b", "matches"))
    duckdb.execute(f"""
        COPY (FROM {a} UNION ALL SELECT * REPLACE (id + {rows} AS id) FROM {b})
        TO {literal(both / "a.parquet")} (COMPRESSION zstd);
        COPY (
            SELECT id, coalesce(a_id, id) AS cluster
            FROM range({2 * rows}) t(id) LEFT JOIN {matches} ON id = b_id + {rows}
        ) TO {literal(both / "clusters.parquet")}
    """)
    return both
