"""Trains the fast matcher on the labelled tasks in DATA and on invented ones.

Writes the weights that ship with erduck and, with --leave-out, a file per family from a training that never saw it.
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

from erduck.matching.fast.network import SHIPPED, save_weights
from training.examples import Example, invented_examples, real_examples, twin_examples
from training.invented import KINDS
from training.model import train
from training.tasks import family_groups, read_task, task_folders

_VARIANTS, _TWINS, _INVENTED = 20, 45, 210  # per real task twice, and per kind of invented task
_examples: list[Example] = []  # forked workers share them


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder per task")
    parser.add_argument("--leave-out", type=Path, metavar="FOLDER", help="also write FOLDER/<family>.npz")
    parser.add_argument("--folds", type=int, default=3, help="groups of families that are left out together")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    parser.add_argument("--steps", type=int, default=22_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    folders, processes = task_folders(given.data), multiprocessing.get_context("fork")
    with processes.Pool() as pool:
        parts = pool.map(partial(_real, seed=given.seed), folders, 1)
        parts += pool.map(partial(invented_examples, count=_INVENTED, seed=given.seed), KINDS, 1)
    _examples.extend(example for part in parts for example in part)
    jobs: list[tuple[list[str], list[Path]]] = [([], [given.output])]
    if given.leave_out:
        given.leave_out.mkdir(parents=True, exist_ok=True)
        groups = family_groups(folders, given.folds)
        jobs += [(unseen, [given.leave_out / f"{family}.npz" for family in unseen]) for unseen in groups]
    with processes.Pool(maxtasksperchild=1) as pool:
        pool.starmap(partial(_train, seed=given.seed, steps=given.steps), jobs, 1)


def _real(folder: Path, seed: int) -> list[Example]:
    task = read_task(folder)
    return real_examples(task, _VARIANTS, seed) + twin_examples(task, _TWINS, seed)


def _train(unseen: list[str], paths: list[Path], seed: int, steps: int) -> None:
    weights = train([example for example in _examples if example.truth.family not in unseen], seed, steps)
    for path in paths:
        save_weights(weights, path)
    print("trained without", ", ".join(unseen) or "nothing", flush=True)


if __name__ == "__main__":
    main()
