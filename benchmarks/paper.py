"""The paper's experiment: each task is matched by models that were trained on the tasks of other families.

    python -m benchmarks.paper DATA MODELS OUT

DATA holds a folder per task. MODELS is what `python -m training DATA CACHE --leave-out MODELS` writes, so that
calibration has not seen a task's family either. OUT gets the library, the models and results.jsonl; a rerun adds the
missing rows.
"""

import argparse
import json
import os
import random
import time
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from erduck import pipeline
from erduck.matching.catalogue import STORE
from erduck.matching.deep.catalogue import Recipe, find_model
from erduck.matching.deep.matcher import DeepMatcher
from erduck.matching.deep.models import Sources, make_model
from erduck.neural.devices import choose_device
from erduck.options import DEEP_MATCHERS, Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.runtime import Run, running
from erduck.selection import library
from erduck.selection.ranking import rank_library
from erduck.store import digest
from erduck.tables import Table
from training.tasks import Labelled, read_task, task_folders

# The joins that Papadakis et al. tuned with each task's labels, for 90% recall.
TUNED_JOINS = {
    "abt_buy": {"q": 3, "k": 4, "index": "a"},
    "amazon_google": {"q": 5, "k": 26, "index": "b"},
    "walmart_amazon": {"q": 4, "k": 2, "index": "b"},
    "dblp_acm": {"q": 2, "k": 1, "index": "a", "prep": False},
}
SELECTIONS = ("nearest entry", "random entry", "three nearest", "whole library")
QUESTIONS = (*SELECTIONS, "own labels", "tuned join")
ROWS = ("zeroer", *DEEP_MATCHERS, *QUESTIONS)


class Experiment:
    """One task, with the link tasks of the other families as its library."""

    def __init__(self, task: Labelled, others: list[str], options: Options) -> None:
        self.task, self.options = task, options
        self.library = [library.find_entry(name) for name in others]

    @cached_property
    def nearest(self) -> list[library.Entry]:
        task = prepare(self.task.a, self.task.b, self.options)
        return [ranked.entry for ranked in rank_library(task, self.options, self.library)]

    def run(self, row: str) -> dict:
        options = replace(self.options, matcher="emtransformer" if row in QUESTIONS else row)
        taught = [] if row == "zeroer" else self._entries(row)
        started = time.process_time()
        if taught:
            options = replace(options, matcher=self._train(options, taught))
        if row == "tuned join":
            options = replace(options, **TUNED_JOINS[self.task.name])
        trained = time.process_time()
        task, matcher = pipeline.fit(self.task.a, self.task.b, options)
        result = {"entries": [entry.name for entry in taught], "pairs": len(matcher.candidates().a)}
        result |= {"train_seconds": trained - started, "score_seconds": time.process_time() - trained}
        for method in ("umc", "ec"):
            links = pipeline.find_links(task, matcher, replace(options, clustering=method))
            result[method] = self.task.link_quality(links.pairs).f1
            # Only this figure is fair to "own labels", which has trained on the even rows of a.
            odd = replace(self.task, matches=_with_a(self.task.matches, parity=1))
            result[f"{method}_odd_rows"] = odd.link_quality(_with_a(links.pairs, parity=1)).f1
        if row in QUESTIONS:
            return result
        plain = pipeline.fit(self.task.a, self.task.b, replace(options, calibrate=False))
        return result | {"plain": self.task.link_quality(pipeline.find_links(*plain, options).pairs).f1}

    def _entries(self, row: str) -> list[library.Entry]:
        if row in ("nearest entry", "three nearest"):
            return self.nearest[: 1 if row == "nearest entry" else 3]
        if row == "random entry":
            return [random.Random(self.task.name).choice(self.library)]
        if row == "own labels":
            a, known = self.task.a, _with_a(self.task.matches, parity=0)
            even = Table(a.name, a.columns.take(np.arange(0, len(a), 2)), a.types)
            labelled = library.Labelled(even, self.task.b, Pairs(known.a // 2, known.b))
            return [library.add_entry(f"{self.task.name}-even", labelled)]
        return self.library

    def _train(self, options: Options, taught: list[library.Entry]) -> str:
        target, sources = [], Sources(taught)
        if options.matcher == "dader":
            matcher = DeepMatcher(prepare(self.task.a, self.task.b, options), options)
            target, sources = [self.task.name], Sources(taught, matcher.examples)
        recipe = Recipe.of(options, taught, target)
        name = f"{options.matcher}-{digest(asdict(recipe))}"
        with STORE.locked(name):
            if not find_model(name):
                make_model(name, recipe, sources, choose_device(options.device))
        return name


def _with_a(pairs: Pairs, parity: int) -> Pairs:
    return Pairs(*(side[pairs.a % 2 == parity] for side in pairs))


def print_table(results: list[dict]) -> None:
    cells = {(found["row"], found["task"]): found for found in results}
    tasks = [*dict.fromkeys(found["task"] for found in results)]
    for form in ("{umc:.1f}", "{plain:.1f}", "{umc_odd_rows:.1f}", "{train_seconds:.0f} + {score_seconds:.0f}"):
        print(f"\n| {form} | {' | '.join(tasks)} |\n|{'---|' * (len(tasks) + 1)}")
        for row in ROWS:
            texts = (
                form.format_map({"plain": np.nan} | cells[row, task]) if (row, task) in cells else "" for task in tasks
            )
            print(f"| {row} | {' | '.join(texts)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("out", type=Path, help="use one folder per choice of the settings below")
    parser.add_argument("--tasks", nargs="+", default=list(TUNED_JOINS), help="link tasks")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--base-model", default="cross-encoder/ms-marco-TinyBERT-L2-v2")
    parser.add_argument("--model", default="sentence-transformers/paraphrase-MiniLM-L3-v2")
    parser.add_argument("--max-pairs", type=int, default=2000)
    parser.add_argument("--max-length", type=int, default=96)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    os.environ["ERDUCK_HOME"] = str(given.out)
    settings = {name: vars(given)[name] for name in ("base_model", "model", "max_pairs", "max_length", "epochs")}
    options = Options(relation="one_to_one", **settings)

    tasks = {folder.name: read_task(folder) for folder in task_folders(given.data) if (folder / "b.parquet").exists()}
    for task in tasks.values():
        library.add_entry(task.name, library.Labelled(task.a, task.b, task.matches))
    log = given.out / "results.jsonl"
    log.touch()
    results = [json.loads(line) for line in log.read_text().splitlines()]
    with running(Run(threads=given.threads)):
        for name in given.tasks:
            os.environ["ERDUCK_WEIGHTS"] = str(given.models / f"{tasks[name].family}.npz")
            others = [task.name for task in tasks.values() if task.family != tasks[name].family]
            experiment = Experiment(tasks[name], others, options)
            for row in given.rows:
                if not any((found["task"], found["row"]) == (name, row) for found in results):
                    results.append({"task": name, "row": row, **experiment.run(row)})
                    with log.open("a") as file:
                        print(json.dumps(results[-1]), file=file)
    print_table(results)


if __name__ == "__main__":
    main()
