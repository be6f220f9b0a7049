"""Measures what review, lasting ids, many sources and the quality estimate achieve on labelled tasks.

    python -m benchmarks.maintenance DATA MODELS

MODELS holds a matcher per family, trained without that family, and what `training.doubt` and `training.episodes` add.
"""

import argparse
import multiprocessing
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.typing import NDArray

from benchmarks.accuracy import measured, print_tables
from erduck.clustering import Entities
from erduck.inspection.estimate import estimate
from erduck.inspection.review import audit_sample, review
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import Weights
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pairs import Labels, Pairs, pair_keys
from erduck.pipeline import Previous, find_entities, find_links, sensitivity
from erduck.pipeline.doubt import WARNED_F1, predicted, signs_of
from erduck.pipeline.identity import carry_ids
from erduck.pipeline.labels import contradicted, record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.profiles import Task, prepare, stack
from erduck.tables import Table
from training.tasks import Labelled, pairs_within, task_folders

OPTIONS = Options()
ROUNDS, LABELS_PER_ROUND, SOURCES, AUDITED = 5, 10, 5, 100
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
    """F1 is on the pairs that were not asked about."""
    first = fitted(truth.a, truth.b, weights)
    with mock.patch.object(sensitivity, "shipped_weights", lambda: _left_out("sensitivity")):
        sensitivity.sensitivities_of(first)
    task, figures = first.task, {"F1": quality(truth, first.task, first, None)["F1"]}
    for wrong in (False, True):
        labels = None
        for turn in range(1, ROUNDS + 1):
            batch = review(task, first, OPTIONS, LABELS_PER_ROUND, labels)
            answers = truth.is_match(batch.pairs) ^ (wrong & (np.arange(len(batch.a)) == 2 * turn - 1))
            labels = Labels._make(map(np.append, labels or Labels.none(), (*batch.pairs, answers)))
            labels = Labels._make(column[~_contradicted(task, labels)] for column in labels)
            if turn == ROUNDS or (turn == 2 and not wrong):
                taught = TaughtMatcher(task, first, OPTIONS, record_labels(task, labels))
                name = f"{turn * LABELS_PER_ROUND} answers" + ", a tenth wrong" * wrong
                figures[name] = quality(truth, task, taught, labels, Pairs(labels.a, labels.b))["F1"]
    return figures


def _left_out(kind: str) -> dict[str, NDArray]:
    """The weights that lie beside the matcher's, and never saw the family either."""
    with np.load(Path(os.environ["ERDUCK_WEIGHTS"]).with_suffix(f".{kind}.npz")) as stored:
        return dict(stored)


def _contradicted(task: Task, labels: Labels) -> NDArray:
    return contradicted(labels if task.within else labels._replace(b=labels.b + len(task.a_records)))[0]


def measure_estimate(truth: Labelled, weights: Weights) -> Figures:
    """The last three are 100 for yes and 0 for no."""
    matcher = fitted(truth.a, truth.b, weights)
    task, actual = matcher.task, quality(truth, matcher.task, matcher, None)
    doubt = predicted(_left_out("doubt"), signs_of(task, matcher.candidates(), OPTIONS.threshold))
    sample = audit_sample(task, matcher, OPTIONS, AUDITED).pairs
    audited = estimate(task, matcher, OPTIONS, audit=Labels(*sample, truth.is_match(sample)))
    ranges = {"precision": doubt.precision, "recall": doubt.recall}
    # A share of 100.0% counts as held by a range that ends at 99.5% or more.
    holds = [own.low <= min(actual[name] / 100, 0.995) <= own.high for name, own in ranges.items()]
    return {
        "F1": actual["F1"],
        **{f"width of {name}": 100 * (own.high - own.low) for name, own in ranges.items()},
        "both held": 100.0 * all(holds),
        "warned": 100.0 * (doubt.least_f1 < WARNED_F1),
        "audit holds precision": 100.0
        * (audited.precision_low <= actual["precision"] / 100 + 1e-9 <= audited.precision_high + 2e-9),
    }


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
    return FastMatcher.fit(prepare(a, b, OPTIONS), OPTIONS, weights)


MEASURES: dict[str, Callable[[Labelled, Weights], Figures]] = {
    "review": measure_review,
    "estimate": measure_estimate,
    "ids": measure_ids,
    "sources": measure_sources,
}


def print_measure(name: str, folders: list[Path], models: Path) -> None:
    folders = [folder for folder in folders if name not in ("ids", "sources") or not (folder / "b.parquet").exists()]
    with multiprocessing.Pool() as pool:
        print_tables(folders, pool.map(partial(measured, MEASURES[name], models), folders, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=[*MEASURES])
    parser.add_argument("--tasks", nargs="+")
    arguments = parser.parse_args()
    folders = [folder for folder in task_folders(arguments.data) if folder.name in (arguments.tasks or [folder.name])]
    for name in arguments.measures:
        print_measure(name, folders, arguments.models)


if __name__ == "__main__":
    main()
