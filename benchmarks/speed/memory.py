"""Linking people within a memory_limit"""

from collections.abc import Iterator

from benchmarks.speed.measure import Bench, Row, literal, python_query, run


def table(bench: Bench) -> Iterator[Row]:
    rows = 10 * bench.rows
    people, limit = bench.people(rows), f"{rows // 5000}MB"
    setup = f"SET memory_limit = '{limit}'; SET temp_directory = {literal(bench.work / 'spill')}"
    usage = run(python_query(bench.job(people), setup))
    yield {
        "rows a side": f"{rows:,}",
        "`memory_limit`": limit,
        "wall s": f"{usage.wall:.1f}",
        "own peak MB": f"{usage.own_mb:,.0f}",
        "F1": bench.f1(people),
    }
