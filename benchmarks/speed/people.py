"""People, beside a hand-tuned Splink model"""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.speed.measure import Bench, Row, literal, python_query, run, shell

_ROUNDS = 3


def table(bench: Bench) -> Iterator[Row]:
    folder = bench.people(bench.rows)
    yield from _beside_splink(bench, f"link {bench.rows:,} x {bench.rows:,}", folder, _ROUNDS)
    yield from _beside_splink(bench, f"dedupe {2 * bench.rows:,}", stacked(folder, bench.rows), _ROUNDS)
    yield from _beside_splink(
        bench, f"link {10 * bench.rows:,} x {10 * bench.rows:,}", bench.people(10 * bench.rows), 1
    )


def _beside_splink(bench: Bench, job: str, task: Path, rounds: int) -> Iterator[Row]:
    """The tools take turns, so that a machine whose speed drifts slows them alike."""
    tools = {"Splink": bench.rival("splink", task)} if "splink" in bench.rivals else {}
    tools |= {"erduck, Python": python_query(bench.job(task)), "erduck, shell": shell("-c", bench.job(task))}
    rounds = max(rounds, bench.repeat)
    runs = [{tool: (run(command), bench.f1(task)) for tool, command in tools.items()} for _ in range(rounds)]
    first = None
    for tool in tools:
        usage, f1 = sorted(own[tool] for own in runs)[rounds // 2]
        first = first or usage
        yield {"job": job, "tool": tool, **usage.cells(), "F1": f1, "wall ratio": f"{usage.wall / first.wall:.2f}"}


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
