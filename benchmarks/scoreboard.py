"""A training run at a glance: left-out F1 beside a baseline, the laws, the small cases and the time per pair.

MODELS is what `python -m training DATA CACHE --leave-out MODELS` writes. Only the tasks whose family is there count, so
one fold can be judged alone.
"""

import argparse
import contextlib
import csv
import importlib.util
import io
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import SEALED, Fitted
from erduck.matching.fast.network import default_weights
from erduck.runtime import Run, running
from training.tasks import family_of, left_out_folders, read_task

_THRESHOLDS = (0.5, 0.2, 0.35, 0.65, 0.8)
_FAILED, _MOST_LOSS = 40, 5


class Outcome(NamedTuple):
    task: str
    is_link: bool
    is_sealed: bool
    f1: list[float]  # by _THRESHOLDS
    seconds: float
    pairs: int


def outcome(models: Path, folder: Path) -> Outcome:
    os.environ["ERDUCK_WEIGHTS"], truth = str(models / f"{family_of(folder)}.npz"), read_task(folder)
    with running(Run(threads=1)), contextlib.redirect_stderr(io.StringIO()):
        started, fitted = time.process_time(), Fitted(truth, default_weights())
        seconds, f1 = time.process_time() - started, [fitted.quality(threshold).f1 for threshold in _THRESHOLDS]
    return Outcome(
        folder.name, truth.b is not None, truth.family in SEALED, f1, seconds, len(fitted.matcher.searched().a)
    )


def law_losses(models: Path, cases: Path, names: list[str], folder: Path) -> dict[str, float]:
    os.environ["ERDUCK_WEIGHTS"] = str(models / f"{family_of(folder)}.npz")
    spec = importlib.util.spec_from_file_location("laws", cases / "laws.py")
    spec.loader.exec_module(laws := importlib.util.module_from_spec(spec))
    with contextlib.redirect_stderr(io.StringIO()), laws.load(folder.resolve()) as con:
        con.execute("SET threads = 1")
        before = laws.plain(con)
        found = {name: law(con) for name, law in laws.LAWS.items() if any(part in name for part in names)}
    return {name: before - after for name, after in found.items() if after is not None}


def print_means(outcomes: list[Outcome], baseline: dict[str, float]) -> None:
    groups = {
        "link": [own for own in outcomes if own.is_link],
        "dedupe": [own for own in outcomes if not own.is_link],
        "few duplicates": [own for own in outcomes if own.task.endswith("_few")],
        "sealed": [own for own in outcomes if own.is_sealed],
        "not sealed": [own for own in outcomes if not own.is_sealed],
    }
    print(f"| tasks | count | baseline | {' | '.join(f'F1 at {at}' for at in _THRESHOLDS)} |")
    print(f"|---|{'---:|' * (2 + len(_THRESHOLDS))}")
    rows = {name: np.array([[baseline[own.task], *own.f1] for own in group]) for name, group in groups.items() if group}
    ranked = np.sort([[baseline[own.task], *own.f1] for own in outcomes], axis=0)
    for name, figures in (rows | {"worst tenth": ranked[: max(len(ranked) // 10, 1)]}).items():
        print(f"| {name} | {len(figures)} | {' | '.join(f'{mean:.1f}' for mean in figures.mean(axis=0))} |")
    print(f"| below {_FAILED} | | {' | '.join(map(str, (ranked < _FAILED).sum(axis=0)))} |")
    seconds, pairs = sum(own.seconds for own in outcomes), sum(own.pairs for own in outcomes)
    print(f"\n{1e6 * seconds / pairs:.1f} CPU microseconds per candidate pair, from the rows to the scores")
    moved = sorted((own.f1[0] - baseline[own.task], own.task) for own in outcomes if not own.is_sealed)
    print("Most lost:", ", ".join(f"{task} {change:.0f}" for change, task in moved[:8]))
    print("Most gained:", ", ".join(f"{task} {change:+.0f}" for change, task in moved[:-9:-1]), flush=True)


def print_laws(losses: list[dict[str, float]]) -> None:
    print(f"\n| law | mean loss | tasks that lose over {_MOST_LOSS} | worst |\n|---|---:|---:|---:|")
    for name in dict.fromkeys(name for own in losses for name in own):
        lost = np.array([own[name] for own in losses if name in own])
        broken = f"{(lost > _MOST_LOSS).sum()} of {len(lost)}"
        print(f"| {name.replace('_', ' ')} | {lost.mean():.1f} | {broken} | {lost.max():.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scoreboard", description=__doc__)
    parser.add_argument("data", type=Path, help="with baseline.csv (task, f1)")
    parser.add_argument("models", type=Path)
    parser.add_argument(
        "--cases", type=Path, help="a folder with laws.py, and scripts of cases for the shipped weights"
    )
    parser.add_argument("--laws", nargs="*", default=[""], help="only the laws with one of these in their names")
    parser.add_argument("--scripts", nargs="*", default=["shapes.py", "values.py", "jobs.py"])
    parser.add_argument("--csv", type=Path, help="write each task's F1 there")
    parser.add_argument("--processes", type=int)
    given = parser.parse_args()
    folders = left_out_folders(given.data, given.models)
    rows = csv.DictReader((given.data / "baseline.csv").read_text(encoding="utf-8").splitlines())
    with multiprocessing.Pool(given.processes) as pool:
        outcomes = pool.map(partial(outcome, given.models), folders, 1)
        print_means(outcomes, {row["task"]: float(row["f1"]) for row in rows})
        if given.csv:
            given.csv.write_text("task,f1\n" + "".join(f"{own.task},{own.f1[0]:.1f}\n" for own in outcomes))
        if given.cases:
            print_laws(pool.map(partial(law_losses, given.models, given.cases, given.laws), folders, 1))
    for script in given.scripts if given.cases else ():
        report = subprocess.run([sys.executable, given.cases / script], capture_output=True, text=True).stdout
        print(f"{script}: {report.splitlines()[-1]}")


if __name__ == "__main__":
    main()
