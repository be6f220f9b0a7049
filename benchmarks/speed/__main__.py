"""Runs the speed benchmarks, and writes docs/speed.md from page.template.md. With --only it just prints tables."""

import argparse
import compileall
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path
from string import Template

import psutil

import erduck
from benchmarks.speed import cluster, functions, growth, indexes, knn, memory, people, review, startup, tasks, texts
from benchmarks.speed.measure import Bench, run, shell

_HERE = Path(__file__).parent
BENCHMARKS = {
    module.__name__.rpartition(".")[2]: module
    for module in (people, texts, tasks, knn, startup, growth, functions, review, indexes, memory, cluster)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public tasks")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--rows", type=int, default=500_000, help="people per table; other inputs are scaled to it")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=1, help="report the median of this many runs")
    parser.add_argument("--rivals", nargs="*", choices=["splink", "pyjedai"], default=["splink"], help="rivals to run")
    parser.add_argument("--task-step", type=int, default=13, help="time one public task in so many")
    parser.add_argument("--pyjedai-python", help="the interpreter that has pyJedAI, if it is another")
    parser.add_argument("--recorded", type=Path, help="a CSV file of rivals' times (peer, task, f1, wall_s) to reuse")
    parser.add_argument("--work", type=Path, help="keep generated inputs here for the next run")
    parser.add_argument("--resume", action="store_true", help="keep the tables that the last run in --work finished")
    settings = vars(parser.parse_args())
    only, resumes = settings.pop("only"), settings.pop("resume")
    compileall.compile_dir(Path(erduck.__file__).parent, quiet=1)  # as pip does, but not for an editable install
    run(shell("--compile"))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(**settings | {"work": settings["work"] or Path(scratch)})
        bench.work.mkdir(parents=True, exist_ok=True)
        tables = {name: _table(name, bench, resumes) for name in only or BENCHMARKS}
    if not only:
        page = Template((_HERE / "page.template.md").read_text(encoding="utf-8"))
        facts = {"machine": _machine(), "seed": bench.seed}
        (_HERE.parents[1] / "docs" / "speed.md").write_text(page.substitute(tables | facts), encoding="utf-8")


def _table(name: str, bench: Bench, resumes: bool) -> str:
    kept = bench.work / f"{name}.md"
    if not (resumes and kept.exists()):
        rows = [*BENCHMARKS[name].table(bench)]
        lines = [rows[0], ["---"] * len(rows[0]), *([row.get(column, "") for column in rows[0]] for row in rows)]
        kept.write_text("\n".join(f"| {' | '.join(cells)} |" for cells in lines), encoding="utf-8")
    text = kept.read_text(encoding="utf-8")
    print(f"\n### {BENCHMARKS[name].__doc__}\n\n{text}", flush=True)
    return text


def _machine() -> str:
    return (
        f"{psutil.cpu_count()} cores and {psutil.virtual_memory().total / 2**30:.0f} GB, with {platform.system()}, "
        f"Python {platform.python_version()} and DuckDB {version('duckdb')}"
    )


if __name__ == "__main__":
    main()
