"""Linking people in memory, and within a memory_limit"""

from collections.abc import Iterator

from benchmarks.speed.measure import Bench, Row, literal, python_query, run


def table(bench: Bench) -> Iterator[Row]:
    for rows, is_limited in ((10 * bench.rows, False), (10 * bench.rows, True), (40 * bench.rows, True)):
        people, limit = bench.people(rows), f"{rows // 5000}MB" * is_limited
        setup = f"SET memory_limit = '{limit}'; SET temp_directory = {literal(bench.work / 'spill')}" if limit else ""
        usage = run(python_query(bench.job(people), setup))
        yield {
            "rows a side": f"{rows:,}",
            "memory_limit": limit or "the default",
            "wall s": f"{usage.wall:.1f}",
            "own peak MB": f"{usage.own_mb:,.0f}",
            "F1": bench.f1(people),
        }
