"""Trains the fast matcher on the labelled tasks in DATA.

Writes the weights that ship with erduck and, with --leave-out, a file per family from a training that never saw it.
"""

import argparse
from pathlib import Path

from erduck.matching.fast.network import SHIPPED, save_model
from training.lessons import lessons_from
from training.model import train
from training.tasks import read_task, task_folders


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder per task")
    parser.add_argument("--leave-out", type=Path, metavar="FOLDER", help="also write FOLDER/<family>.json")
    parser.add_argument("--folds", type=int, default=8, help="groups of families that are left out together")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    tasks = [read_task(folder) for folder in task_folders(given.data)]
    lessons = lessons_from(tasks, given.seed)
    save_model(train(lessons, given.seed), given.output)
    if given.leave_out:
        given.leave_out.mkdir(parents=True, exist_ok=True)
        families = sorted({task.family for task in tasks})
        for unseen in filter(None, (families[fold :: given.folds] for fold in range(given.folds))):
            print("leaving out", *unseen, flush=True)
            model = train([lesson for lesson in lessons if lesson.task.family not in unseen], given.seed)
            for family in unseen:
                save_model(model, given.leave_out / f"{family}.json")


if __name__ == "__main__":
    main()
