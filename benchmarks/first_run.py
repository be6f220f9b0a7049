"""Each matcher on one link task from an empty erduck folder, so with the built-in library alone, and then again.

python -m benchmarks.first_run TASK_FOLDER
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.speed.measure import Bench, python_query, run
from erduck.options import MATCHERS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("--matchers", nargs="+", default=MATCHERS[1:])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    given = parser.parse_args()
    print("| matcher | first run, s | next run, s |\n|---|---:|---:|")
    for matcher in given.matchers:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(given.task.parent, Path(folder))
            query = python_query(bench.job(given.task, f", matcher := '{matcher}'"), f"SET threads = {given.threads}")
            first, again = (run(query, ERDUCK_HOME=folder).wall for _ in range(2))
            print(f"| {matcher} | {first:.0f} | {again:.0f} |", flush=True)


if __name__ == "__main__":
    main()
