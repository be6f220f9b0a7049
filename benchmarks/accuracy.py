"""Accuracy on each labelled task, from a matcher that was trained without the task's family.

MODELS is what `python -m training DATA --leave-out MODELS` writes. docs/accuracy.md gives the method.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import calibration
from benchmarks.speed.measure import Bench, python_query, run
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import Model, load_model
from erduck.options import Options
from erduck.pipeline import find_entities, find_links
from erduck.profiles import prepare
from erduck.tables import Pairs
from training.tasks import Labelled, first_rows, read_task, task_folders
from training.variants import sparse

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)


class Fitted:
    def __init__(self, truth: Labelled, model: Model, semantic: bool = False) -> None:
        self.truth, self.task = truth, prepare(truth.a, truth.b, Options())
        self.matcher = FastMatcher(self.task, Options(semantic=semantic), model)

    def f1(self, threshold: float = Options.threshold) -> float:
        arguments = self.task, self.matcher, Options(threshold=threshold)
        if self.task.within:
            return self.truth.cluster_f1(find_entities(*arguments).entity_id)
        return self.truth.link_f1(find_links(*arguments).pairs)

    def matches(self) -> calibration.Matches:
        """The links or, within one table, the pairs that reach the threshold."""
        if not self.task.within:
            links = find_links(self.task, self.matcher, Options())
            return links.score, self.truth.is_match(links.pairs)
        found, rows = self.matcher.candidates(), first_rows(self.task.a_records)
        found = found.take(found.score >= Options.threshold)
        return found.score, self.truth.is_match(Pairs(rows[found.a], rows[found.b]))


def best_rivals(results: Path | None) -> dict[str, float]:
    best: dict[str, float] = defaultdict(lambda: np.nan)
    for row in csv.DictReader(results.read_text().splitlines()) if results else []:
        best[row["task"]] = np.fmax(best[row["task"]], float(row["f1"] or "nan"))
    return best


def print_table(title: str, rows: dict[str, dict[str, float]]) -> None:
    if rows:
        columns = next(iter(rows.values()))
        means = {column: np.mean([row[column] for row in rows.values()]) for column in columns}
        print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
        for name, row in (rows | {"**mean**": means}).items():
            cells = (f"{value:,.{0 if column == 'peak MB' else 1}f}" for column, value in row.items())
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--rivals", type=Path, help="a CSV file of other tools' results (task, f1)")
    parser.add_argument("--plot", type=Path, help="write the calibration plot to this SVG file")
    parser.add_argument("--semantic", action="store_true", help="also try semantic := true on tasks of one column")
    given = parser.parse_args()
    rivals, tables, matches = best_rivals(given.rivals), defaultdict(dict), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(given.data, Path(scratch))
        for folder in task_folders(given.data):
            truth = read_task(folder)
            weights = given.models / f"{truth.family}.json"
            model = load_model(weights)
            whole, thinned = Fitted(truth, model), Fitted(sparse(truth, np.random.default_rng(0)), model)
            usage = run(python_query(bench.job(folder)), ERDUCK_WEIGHTS=str(weights))
            tables["dedupe" if truth.b is None else "link"][truth.name] = {
                "F1": float(bench.f1(folder)),
                "best rival": rivals[truth.name],
                "wall s": usage.wall,
                "peak MB": usage.peak_mb,
                "sparse F1": thinned.f1(),
                "sparse, best threshold": max(map(thinned.f1, THRESHOLDS)),
            }
            matches["whole tasks"].append(whole.matches())
            matches["sparse tasks"].append(thinned.matches())
            if given.semantic and truth.a.columns.num_columns == 1:
                tables["one column"][truth.name] = {"F1": whole.f1(), "semantic F1": Fitted(truth, model, True).f1()}
    for title, rows in tables.items():
        print_table(title, rows)
    calibration.report(matches, given.plot)


if __name__ == "__main__":
    main()
