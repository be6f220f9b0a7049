"""Measures left-out accuracy and writes docs/accuracy.md from benchmarks/accuracy.template.md.

Each measure's figures are kept beside the weights that gave them, so a second run only writes the page.
"""

import argparse
import contextlib
import io
import json
import multiprocessing
import random
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import Template

import numpy as np

from benchmarks import accuracy, extremes, maintenance, scoreboard
from benchmarks.accuracy import SEALED, Figures, measured
from training.tasks import family_of, left_out_folders, task_folders

_HERE = Path(__file__).parent
_MOVED = 5
_NO_FIGURES = "This has no current figures."

ByTask = dict[str, Figures]


def kept(data: Path, models: Path, name: str, measure: Callable[[Path], Figures]) -> ByTask:
    if not (path := models / f"{name}.json").exists():
        folders = left_out_folders(data, models)
        with multiprocessing.Pool() as pool:
            found = zip(folders, pool.map(measure, folders, 1), strict=True)
        path.write_text(json.dumps({folder.name: own for folder, own in found if own}, default=float))
    return json.loads(path.read_text())


def table(title: str, rows: ByTask) -> str:
    columns = [*next(iter(rows.values()))]
    lines = [f"| {name} | {' | '.join(f'{row[column]:.1f}' for column in columns)} |" for name, row in rows.items()]
    lines = [line.replace("| nan |", "| |") for line in lines]
    return "\n".join([f"| {title} | {' | '.join(columns)} |", f"|---|{'---:|' * len(columns)}", *lines])


def means(figures: ByTask, groups: dict[str, list[str]]) -> ByTask:
    chosen = {name: [figures[task] for task in tasks if task in figures] for name, tasks in groups.items()}
    return {
        f"{len(rows)} {name}": {column: float(np.mean([row[column] for row in rows])) for column in rows[0]}
        for name, rows in chosen.items()
        if rows
    }


def spread(runs: list[ByTask], kinds: dict[str, list[str]]) -> str:
    common = [task for task in runs[0] if all(task in run for run in runs)]
    f1 = {task: {f"seed {seed}": run[task]["F1"] for seed, run in enumerate(runs)} for task in common}
    ranges = np.array([np.ptp([*own.values()]) for own in f1.values()])
    moved = f"{(ranges > _MOVED).sum()} of them move by more than {_MOVED} points, and the most by {ranges.max():.0f}."
    return f"{table('mean F1', means(f1, kinds))}\n\n{moved}"


def estimates(figures: ByTask) -> str:
    def count(column: str, least: float = 0, most: float = 101) -> str:
        chosen = [row[column] > 0 for row in figures.values() if least <= row["F1"] < most]
        return f"{sum(chosen)} of {len(chosen)}"

    widths = [np.median([row[f"width of {name}"] for row in figures.values()]) for name in ("precision", "recall")]
    rows = {
        "The ranges of `er_estimate` hold both the true precision and the true recall": count("both held"),
        "Median width of the ranges": "{:.0f} points for precision, {:.0f} for recall".format(*widths),
        "Tasks below F1 50 that get the line on standard error": count("warned", most=50),
        "Tasks above F1 90 that get it": count("warned", least=90),
        "An audit of 100 labels holds the true precision": count("audit holds precision"),
    }
    return "\n".join(["| | tasks |", "|---|---|", *(f"| {name} | {result} |" for name, result in rows.items())])


def credits(folders: list[Path]) -> str:
    tasks = defaultdict(list)
    for folder in folders:
        source = json.loads((folder / "source.json").read_text(encoding="utf-8"))
        copy = source["source"].get("repo", "").removeprefix("github.com/")
        tasks[tuple(text.replace("|", "/") for text in (source["credit"], source["licence"], copy))].append(folder.name)
    lines = [f"| {', '.join(f'`{name}`' for name in names)} | {' | '.join(facts)} |" for facts, names in tasks.items()]
    return "\n".join(["| tasks | credit | licence | copy used, on GitHub |", "|---|---|---|---|", *lines])


def printed(work: Callable[[], None]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        work()
    return output.getvalue().strip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.write_accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder per task")
    parser.add_argument("cases", type=Path, help="a folder with laws.py")
    parser.add_argument(
        "models", type=Path, nargs="+", help="further ones are from other seeds; any may lack some folds"
    )
    parser.add_argument("--rivals", type=Path, help="a CSV file of other tools' results (task, f1)")
    given = parser.parse_args()
    folders, models = task_folders(given.data), given.models[0]
    kinds = {
        f"{kind} tasks": [folder.name for folder in folders if (folder / "b.parquet").exists() == (kind == "link")]
        for kind in ("link", "dedupe")
    }
    sealed = [folder.name for folder in folders if family_of(folder) in SEALED]
    groups = kinds | {"dedupe tasks with few duplicates": [f.name for f in folders if f.name.endswith("_few")]}
    groups |= {f"sealed {kind}": [task for task in tasks if task in sealed] for kind, tasks in kinds.items()}

    def figures(measure: Callable, weights: Path = models) -> ByTask:
        return kept(given.data, weights, measure.__name__, partial(measured, measure, weights))

    def has(part: str) -> bool:
        return any(models.glob(f"*.{part}.npz"))

    runs = [figures(accuracy.whole), *(figures(accuracy.f1, weights) for weights in given.models[1:])]
    marked = {task: task + " †" * (task in sealed) for task in runs[0]}
    rivals = accuracy.best_rivals(given.rivals)
    by_task = {task: own | {"best rival": rivals[task]} for task, own in runs[0].items()}
    laws = kept(given.data, models, "laws", partial(scoreboard.law_losses, models, given.cases, [""]))
    sections = {
        "means": table("mean", means(runs[0], groups)),
        "scored": f"{len(runs[0])} of the {len(folders)}",
        "spread": spread(runs, kinds) if len(runs) > 1 else _NO_FIGURES,
        **{
            kind.split()[0]: table("task", {marked[t]: by_task[t] for t in tasks if t in marked})
            for kind, tasks in kinds.items()
        },
        "laws": printed(partial(scoreboard.print_laws, [*laws.values()])),
        "answers": table("mean F1", means(figures(maintenance.measure_review), kinds))
        if has("sensitivity")
        else _NO_FIGURES,
        "estimates": estimates(figures(maintenance.measure_estimate)) if has("doubt") else _NO_FIGURES,
        "look_ups": table("mean F1", means(figures(accuracy.look_ups), kinds)),
        "batches": table("mean F1", means(figures(accuracy.few_queries), kinds)),
        "calibration": table("true share, in percent", accuracy.true_shares(figures(accuracy.scores))),
        "addresses": printed(partial(extremes.dense_addresses, 50_000, random.Random(0))).replace("\n", ". "),
        "credits": credits(folders),
    }
    page = Template((_HERE / "accuracy.template.md").read_text(encoding="utf-8")).substitute(sections)
    (_HERE.parent / "docs" / "accuracy.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
