"""Trains the fast matcher on the labelled tasks in DATA and on invented ones.

Writes the weights that ship with erduck or, with --leave-out, a file per family from a training that never saw it.
"""

import argparse
import multiprocessing
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from erduck.matching.fast.network import SHIPPED, save_weights
from training.cache import keep, mapped
from training.examples import (
    Example,
    fresh_examples,
    invented_examples,
    large_examples,
    neighbour_examples,
    real_examples,
    sparse_examples,
    stranger_examples,
    twin_examples,
    unsure_examples,
)
from training.invented import KINDS
from training.model import train
from training.probe import probe_scores
from training.tasks import family_groups, read_task, task_folders

_VARIANTS, _TWINS, _STRANGERS = 22, 14, 4  # per real task
_INVENTED, _UNSURE, _SPARSE, _NEIGHBOURS = 130, 30, 100, 80  # per kind of invented task


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder per task")
    parser.add_argument("cache", type=Path, help="a folder for the examples; empty it when their code changes")
    parser.add_argument("--leave-out", type=Path, metavar="FOLDER", help="write FOLDER/<family>.npz")
    parser.add_argument("--folds", type=int, default=3, help="groups of families that are left out together")
    parser.add_argument("--only", type=int, nargs="*", metavar="FOLD", help="train only these folds, from 0")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    parser.add_argument("--steps", type=int, default=16_000)
    for name in ("data", "fold", "weight"):
        parser.add_argument(f"--{name}-seed", type=int, default=0)
    given = parser.parse_args()
    folders, cache = task_folders(given.data), given.cache / str(given.data_seed)
    cache.mkdir(parents=True, exist_ok=True)
    makers = _makers(folders, given.data_seed)
    paths = [[cache / f"{name}.examples" for name in group] for group in makers]
    jobs: list[tuple[list[str], list[Path]]] = [([], [given.output])]
    if given.leave_out:
        given.leave_out.mkdir(parents=True, exist_ok=True)
        groups = family_groups(folders, given.folds, given.fold_seed)
        groups = groups if given.only is None else [groups[fold] for fold in given.only]
        jobs = [(unseen, [given.leave_out / f"{family}.npz" for family in unseen]) for unseen in groups]
    with multiprocessing.Pool() as pool:
        pool.starmap(keep, zip(chain(*paths), chain(*(group.values() for group in makers)), strict=True), 1)
    with multiprocessing.Pool(maxtasksperchild=1) as pool:
        pool.starmap(partial(_train, paths, given.weight_seed, given.steps), jobs, 1)


def _makers(folders: list[Path], seed: int) -> list[dict[str, Callable[[], list[Example]]]]:
    """For both networks, and then further groups for the context network alone."""
    return [
        {f"invented {kind}": partial(invented_examples, kind, _INVENTED, seed) for kind in KINDS}
        | {folder.name: partial(_real, folder, seed) for folder in folders},
        {f"unsure {kind}": partial(unsure_examples, kind, _UNSURE, seed) for kind in KINDS}
        | {f"strangers {folder.name}": partial(_strangers, folder, seed) for folder in folders},
        {f"sparse {kind}": partial(sparse_examples, kind, _SPARSE, seed) for kind in KINDS},
        {f"neighbours {kind}": partial(neighbour_examples, kind, _NEIGHBOURS, seed) for kind in KINDS},
        {f"fresh {kind}": partial(fresh_examples, kind, seed) for kind in KINDS},
        {f"large {kind}": partial(large_examples, kind, seed) for kind in KINDS},
    ]


def _strangers(folder: Path, seed: int) -> list[Example]:
    return stranger_examples(read_task(folder), _STRANGERS, seed)


def _real(folder: Path, seed: int) -> list[Example]:
    task = read_task(folder)
    return real_examples(task, _VARIANTS, seed) + twin_examples(task, _TWINS, seed)


def _train(cached: list[list[Path]], seed: int, steps: int, unseen: list[str], paths: list[Path]) -> None:
    groups = [[e for path in group for e in mapped(path) if e.truth.family not in unseen] for group in cached]
    weights = train(groups, seed, steps)
    probe = probe_scores(weights)
    for path in paths:
        save_weights(weights, path, probe)
    print("trained without", ", ".join(unseen) or "nothing", flush=True)


if __name__ == "__main__":
    main()
