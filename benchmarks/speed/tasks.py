"""Public tasks, beside the rivals"""

import csv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measure import Bench, CommandFailed, Row, python_query

_RIVAL_SECONDS = 60


def table(bench: Bench) -> Iterator[Row]:
    recorded = _recorded(bench.recorded) if bench.recorded else None
    for task in sorted(path.parent for path in bench.data.glob("*/a.parquet"))[:: bench.task_step]:
        usage = bench.median(python_query(bench.job(task)))
        if recorded:
            walls = {rival: by_task.get(task.name) for rival, by_task in recorded.items()}
        else:
            walls = {rival: _wall(bench, rival, task) for rival in bench.rivals}
        fastest = min(filter(None, walls.values()), default=None)
        yield {
            "task": task.name,
            **usage.cells(),
            **{f"{rival} wall s": f"{wall:.1f}" if wall else "" for rival, wall in walls.items()},
            "ratio to fastest": f"{usage.wall / fastest:.2f}" if fastest else "",
        }


def _wall(bench: Bench, rival: str, task: Path) -> float | None:
    try:
        return bench.median(bench.rival(rival, task, _RIVAL_SECONDS)).wall
    except CommandFailed as failure:
        if "ModuleNotFoundError" in str(failure):
            raise
        return None  # Splink refuses a single column, and pyJedAI runs out of memory on the largest tasks


def _recorded(path: Path) -> dict[str, dict[str, float]]:
    """Wall times by rival and task, of the runs that gave a result."""
    walls: dict[str, dict[str, float]] = {}
    for row in csv.DictReader(path.read_text().splitlines()):
        if row["f1"]:
            walls.setdefault(row["peer"], {})[row["task"]] = float(row["wall_s"])
    return walls
