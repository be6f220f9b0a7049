"""Measures what review, lasting ids, many sources and the quality estimate achieve on labelled tasks.

    python -m benchmarks.maintenance DATA MODELS

MODELS holds a matcher per family, trained without that family.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from erduck.clustering import Entities
from erduck.clustering.graph import pair_keys
from erduck.inspection.estimate import estimate
from erduck.inspection.review import review
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import Weights, load_weights
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pipeline import Previous, find_entities, find_links
from erduck.pipeline.identity import carry_ids
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.profiles import Task, prepare, stack
from erduck.tables import Labels, Pairs, Table
from training.tasks import Labelled, pairs_within, read_task, task_folders

OPTIONS = Options()
ROUNDS, LABELS_PER_ROUND, SOURCES = 5, 10, 5
NO_PAIRS = Pairs(np.empty(0, np.int32), np.empty(0, np.int32))

Figures = dict[str, float]


def quality(truth: Labelled, task: Task, matcher: Matcher, labels: Labels | None, without: Pairs = NO_PAIRS) -> Figures:
    """Precision, recall and F1 in points, on all pairs but those in `without`."""
    if truth.clusters is None:
        links = find_links(task, matcher, OPTIONS, labels).pairs
        found, right = len(links.a), int(truth.is_match(links).sum())
        is_found = np.isin(pair_keys(*without), pair_keys(*links))
    else:
        entity = find_entities(task, matcher, OPTIONS, labels).entity_id
        found, right = pairs_within(entity), pairs_within(pair_keys(entity, truth.clusters))
        is_found = entity[without.a] == entity[without.b]
    is_true = truth.is_match(without)
    found, right = found - int(is_found.sum()), right - int((is_found & is_true).sum())
    true = truth.match_count() - int(is_true.sum())
    return {"precision": 100 * right / max(found, 1), "recall": 100 * right / true, "F1": 200 * right / (found + true)}


def measure_review(truth: Labelled, weights: Weights) -> Figures:
    first = fitted(truth.a, truth.b, weights)
    task = first.task
    matcher: Matcher = first
    asked, labels = NO_PAIRS, None
    for _ in range(ROUNDS):
        batch = review(task, matcher, OPTIONS, LABELS_PER_ROUND, labels)
        asked = Pairs(np.append(asked.a, batch.a), np.append(asked.b, batch.b))
        labels = Labels(*asked, truth.is_match(asked))
        matcher = TaughtMatcher(task, first, OPTIONS, record_labels(task, labels))
    before, after = quality(truth, task, first, None, asked), quality(truth, task, matcher, labels, asked)
    return {"F1 before": before["F1"], "F1 after": after["F1"], "gain": after["F1"] - before["F1"]}


def measure_estimate(truth: Labelled, weights: Weights) -> Figures:
    matcher = fitted(truth.a, truth.b, weights)
    task = matcher.task
    actual, estimated = quality(truth, task, matcher, None), estimate(task, matcher, OPTIONS)._asdict()
    figures = {}
    for name in ("precision", "recall"):
        guess = 100 * (estimated[name] or 0)
        figures |= {name: actual[name], f"estimated {name}": guess}
        figures[f"{name} within 5"] = 100.0 * (abs(guess - actual[name]) <= 5)
    return figures


def measure_ids(truth: Labelled, weights: Weights) -> Figures:
    """The table grows by a tenth."""
    count = len(truth.a)
    old = np.sort(np.random.default_rng(0).permutation(count)[: round(count / 1.1)]).astype(np.int32)
    before = dedupe(Table("old", truth.a.columns.take(old)), weights).entity_id
    matcher, previous, figures = fitted(truth.a, None, weights), Previous(old, before), {}
    for options in (OPTIONS, Options(inertia=0)):
        after = carry_ids(find_entities(matcher.task, matcher, options, None, previous), previous, truth.a).entity_id
        figures[f"ids kept, inertia {options.inertia}"] = 100 * float(np.mean(after[old] == before))
        figures[f"F1, inertia {options.inertia}"] = truth.cluster_quality(after).f1
    return figures


def measure_sources(truth: Labelled, weights: Weights) -> Figures:
    """The rows are dealt into tables whose columns have other names and another order."""
    rng, columns = np.random.default_rng(0), truth.a.columns
    parts = [np.arange(source, len(columns), SOURCES) for source in range(SOURCES)]
    tables = []
    for source, rows in enumerate(parts):
        shuffled = columns.take(rows).select(rng.permutation(columns.num_columns).tolist())
        names = [f"{'vwxyz'[source] * 3}{100 * source + number}" for number in range(columns.num_columns)]
        tables.append(Table(f"part {source}", shuffled.rename_columns(names)))
    resolved: NDArray = np.empty(len(columns), np.int64)
    resolved[np.concatenate(parts)] = dedupe(stack(tables), weights).entity_id
    whole = truth.cluster_quality(dedupe(truth.a, weights).entity_id).f1
    return {"F1 of the whole": whole, "F1 of five sources": truth.cluster_quality(resolved).f1}


def dedupe(table: Table, weights: Weights) -> Entities:
    matcher = fitted(table, None, weights)
    return find_entities(matcher.task, matcher, OPTIONS)


def fitted(a: Table, b: Table | None, weights: Weights) -> FastMatcher:
    return FastMatcher(prepare(a, b, OPTIONS), OPTIONS, weights)


MEASURES: dict[str, Callable[[Labelled, Weights], Figures]] = {
    "review": measure_review,
    "estimate": measure_estimate,
    "ids": measure_ids,
    "sources": measure_sources,
}


def print_table(name: str, tasks: list[Labelled], models: Path) -> None:
    rows = []
    for truth in tasks:
        if truth.b is not None and name in ("ids", "sources"):
            continue
        figures = MEASURES[name](truth, load_weights(models / f"{truth.family}.npz"))
        if not rows:
            print(f"\n| task | {' | '.join(figures)} |\n|---|{'---:|' * len(figures)}")
        rows.append([*figures.values()])
        print_row(truth.name, rows[-1])
    if rows:
        print_row("mean", np.mean(rows, axis=0).tolist())


def print_row(name: str, figures: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=[*MEASURES])
    parser.add_argument("--tasks", nargs="+")
    arguments = parser.parse_args()
    folders = [folder for folder in task_folders(arguments.data) if folder.name in (arguments.tasks or [folder.name])]
    tasks = [read_task(folder) for folder in folders]
    for name in arguments.measures:
        print_table(name, tasks, arguments.models)


if __name__ == "__main__":
    main()
