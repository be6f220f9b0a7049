"""Prints a Markdown table for each speed benchmark. docs/speed.md gives the method."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed import cluster, functions, growth, indexes, knn, memory, people, review, startup, tasks, texts
from benchmarks.speed.measure import Bench, run, shell

BENCHMARKS = {
    module.__name__.rpartition(".")[2]: module
    for module in (people, texts, tasks, knn, startup, growth, functions, review, indexes, memory, cluster)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public tasks")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--rows", type=int, default=500_000, help="people per table; other inputs are scaled to it")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=1, help="report the median of this many runs")
    parser.add_argument("--rivals", nargs="*", choices=["splink", "pyjedai"], default=["splink"], help="rivals to run")
    parser.add_argument("--pyjedai-python", help="the interpreter that has pyJedAI, if it is another")
    parser.add_argument("--recorded", type=Path, help="a CSV file of rivals' times (peer, task, f1, wall_s) to reuse")
    parser.add_argument("--work", type=Path, help="keep generated inputs here for the next run")
    settings = vars(parser.parse_args())
    names = settings.pop("only")
    run(shell("--compile"))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(**settings | {"work": settings["work"] or Path(scratch)})
        bench.work.mkdir(parents=True, exist_ok=True)
        for name in names:
            print(f"\n### {BENCHMARKS[name].__doc__}\n")
            for number, row in enumerate(BENCHMARKS[name].table(bench)):
                if number == 0:
                    print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
                print("|", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    main()
