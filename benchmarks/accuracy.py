"""Accuracy on each labelled task, from a matcher that was trained without the task's family.

MODELS is what `python -m training DATA CACHE --leave-out MODELS` writes. docs/accuracy.md gives the method.
"""

import argparse
import csv
import multiprocessing
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import baselines
from erduck.arrays import to_arrow
from erduck.indexes.changes import Source, create
from erduck.indexes.lookup import LookUp
from erduck.indexes.teaching import Teaching
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import Weights, default_weights
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.pipeline import find_entities, find_links, link
from erduck.pipeline.saving import save_model
from erduck.profiles import prepare
from erduck.runtime import Run, running
from erduck.tables import Flags, Floats
from training import reshaping
from training.tasks import Labelled, Quality, family_of, first_rows, read_task, task_folders

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
# A share of the families, chosen by their names' CRC-32 before any of their errors was seen. Never look at their rows.
SEALED = """
aec_polling_places aircraft_types airports alaska_monitors alaska_notebooks aminer baseball brazil_municipalities
cms_nursing_homes cohen_birds dutch_towns epa_flows erasmus_charter everypolitician fantasy_football israel_groceries
power_plants_europe rldata spain_minor_contracts texas_schools tv_channels uk_grants wii_games
""".split()
_QUERY_DRAWS = 10
_BANDS = ((0.55, 0.65), (0.75, 0.85), (0.925, 0.975))

Figures = dict[str, float]


class Fitted:
    def __init__(self, truth: Labelled, weights: Weights, options: Options | None = None) -> None:
        self.truth = truth
        self.matcher = FastMatcher.fit(prepare(truth.a, truth.b, Options()), options or Options(), weights)
        self.task = self.matcher.task

    def links(self, threshold: float = Options.threshold) -> Pairs:
        return find_links(self.task, self.matcher, Options(threshold=threshold)).pairs

    def quality(self, threshold: float = Options.threshold) -> Quality:
        if self.task.within:
            return self.truth.cluster_quality(
                find_entities(self.task, self.matcher, Options(threshold=threshold)).entity_id
            )
        return self.truth.link_quality(self.links(threshold))

    def candidate_recall(self) -> float:
        """Of the search alone. Within one table, clustering joins many pairs that were never candidates."""
        return 100 * self.truth.true_rows(self.task, self.matcher.searched()).sum() / self.truth.match_count()

    def matches(self) -> tuple[Floats, Flags]:
        """The links or, within one table, the pairs that reach the threshold."""
        if not self.task.within:
            links = find_links(self.task, self.matcher, Options())
            return links.score, self.truth.is_match(links.pairs)
        found, rows = self.matcher.candidates(), first_rows(self.task.a_records)
        found = found.take(found.score >= Options.threshold)
        return found.score, self.truth.is_match(Pairs(rows[found.a], rows[found.b]))


def f1(truth: Labelled, weights: Weights) -> Figures:
    return {"F1": Fitted(truth, weights).quality().f1}


def whole(truth: Labelled, weights: Weights) -> Figures:
    fitted = Fitted(truth, weights)
    return dict(zip(("F1", "precision", "recall"), fitted.quality(), strict=True)) | {
        "candidate recall": fitted.candidate_recall(),
        "best threshold": max(fitted.quality(threshold).f1 for threshold in THRESHOLDS),
        "exact join": baselines.exact_join(truth, prepare(truth.a, truth.b, Options())),
        "TF-IDF": baselines.mutual_best(truth),
    }


def reshaped(truth: Labelled, weights: Weights) -> Figures:
    shapes = {
        "F1": lambda task, _: task,
        "opaque names": lambda task, _: reshaping.with_opaque_names(task),
        "noise columns": reshaping.with_noise_columns,
        "a tenth of the matches": lambda task, rng: reshaping.with_fewer_matches(task, 0.1, rng),
        "repeats": reshaping.with_repeats,
    }
    seed = sum(truth.name.encode())
    return {
        name: Fitted(shape(truth, np.random.default_rng(seed)), weights).quality().f1 for name, shape in shapes.items()
    }


def buried(truth: Labelled, weights: Weights) -> Figures:
    among_others = reshaping.buried(truth, np.random.default_rng(0))
    return {"F1": Fitted(truth, weights).quality().f1, "buried": Fitted(among_others, weights).quality().f1}


def few_queries(truth: Labelled, weights: Weights) -> Figures:
    """The smaller table's rows five at a time, with no model and with one that was fitted on the whole task."""
    if truth.b is None:
        return {}
    truth = reshaping.swapped(truth) if len(truth.b) < len(truth.a) else truth
    assert truth.b is not None
    drawn, counts = np.random.default_rng(0).permutation(len(truth.a))[: 5 * _QUERY_DRAWS], np.zeros((2, 3), np.int64)
    with tempfile.TemporaryDirectory() as os.environ["ERDUCK_HOME"]:
        save_model("whole", [truth.a, truth.b], False, Options(), None, False)
        for rows in np.sort(drawn[: len(drawn) // 5 * 5].reshape(-1, 5)):
            few = reshaping.of_rows(truth, np.append(rows, len(truth.a) + np.arange(len(truth.b))))
            for own, matcher in zip(counts, ("fast", "whole"), strict=True):
                links = link(few.a, few.b, Options(matcher=matcher)).pairs
                own += few.is_match(links).sum(), len(links.a), few.match_count()
    links = Fitted(truth, weights).links()
    links = links.take(np.isin(links.a, drawn))
    in_whole = Quality.of(truth.is_match(links).sum(), len(links.a), counts[0, 2])
    return dict(
        zip(
            ("in the whole task", "with no model", "with a saved model"),
            (own.f1 for own in (in_whole, *starmap(Quality.of, counts))),
            strict=True,
        )
    )


def look_ups(truth: Labelled, weights: Weights) -> Figures:
    """The larger table is stored, and each row of the other gets its best match, or up to 20 where it has many."""
    if truth.b is None:
        return {}
    truth = reshaping.swapped(truth) if len(truth.b) < len(truth.a) else truth
    assert truth.b is not None and truth.matches is not None
    k = 20 if len(truth.matches.a) > 1.1 * len(np.unique(truth.matches.a)) else 1
    queries, stored = (
        replace(
            table,
            ids=to_arrow(np.arange(len(table))).cast("string"),
            types=dict.fromkeys(table.columns.column_names, "VARCHAR"),
        )
        for table in (truth.a, truth.b)
    )
    figures = {"er_link": Fitted(truth, weights).quality().f1}
    for name, sample in {"with a sample": queries, "with none": None}.items():
        with tempfile.TemporaryDirectory() as os.environ["ERDUCK_HOME"]:
            create("i", Source(stored, "id", "BIGINT", []), Options(), Teaching(sample), False, False)
            figures[name] = truth.link_quality(LookUp("i", queries).best(k, Options.threshold).pairs.pairs).f1
    return figures


def semantic(truth: Labelled, weights: Weights) -> Figures:
    if truth.b is None or truth.a.columns.num_columns > 1:
        return {}
    return {
        "F1": Fitted(truth, weights).quality().f1,
        "semantic": Fitted(truth, weights, Options(semantic=True)).quality().f1,
    }


def best(truth: Labelled, weights: Weights) -> Figures:
    """MODELS also needs what `python -m training.adapter DATA --leave-out MODELS` writes."""
    adapter = Path(os.environ["ERDUCK_WEIGHTS"]).with_suffix(".safetensors")
    with mock.patch("erduck.matching.deep.adapter.SHIPPED", adapter):
        return {name: Fitted(truth, weights, Options(matcher=name)).quality().f1 for name in ("fast", "best")}


def scores(truth: Labelled, weights: Weights) -> Figures:
    """By band of scores: its share of the task's matches, and the share that is in it and true."""
    score, is_true = Fitted(truth, weights).matches()
    return {
        f"{low} to {high}{part}": float(np.sum(chosen & (low <= score) & (score <= high))) / max(len(score), 1)
        for low, high in _BANDS
        for part, chosen in (("", True), (", true", is_true))
    }


def true_shares(by_task: dict[str, Figures]) -> dict[str, Figures]:
    def total(name: str) -> float:
        return sum(own[name] for own in by_task.values())

    bands = [f"{low} to {high}" for low, high in _BANDS]
    return {"all tasks": {f"scored {band}": 100 * total(f"{band}, true") / total(band) for band in bands}}


_MEASURES = whole, reshaped, few_queries, buried, look_ups, semantic, best
MEASURES = {measure.__name__: measure for measure in _MEASURES}


def measured(measure: Callable[[Labelled, Weights], object], models: Path, folder: Path) -> object:
    os.environ["ERDUCK_WEIGHTS"] = str(models / f"{family_of(folder)}.npz")
    with running(Run(threads=1)):
        return measure(read_task(folder), default_weights())


def best_rivals(results: Path | None) -> dict[str, float]:
    best: dict[str, float] = defaultdict(lambda: np.nan)
    for row in csv.DictReader(results.read_text().splitlines()) if results else []:
        best[row["task"]] = np.fmax(best[row["task"]], float(row["f1"] or "nan"))
    return best


def print_tables(folders: list[Path], results: list[Figures]) -> None:
    tables: dict[str, dict[str, Figures]] = {"link": {}, "dedupe": {}}
    for folder, figures in zip(folders, results, strict=True):
        if figures:
            name = folder.name + " †" * (family_of(folder) in SEALED)
            tables["link" if (folder / "b.parquet").exists() else "dedupe"][name] = figures
    for kind, rows in tables.items():
        print_table(kind, rows)


def print_table(title: str, rows: dict[str, Figures]) -> None:
    if rows:
        columns = next(iter(rows.values()))
        means = {column: np.mean([row[column] for row in rows.values()]) for column in columns}
        print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
        for name, row in (rows | {"**mean**": means}).items():
            print(
                f"| {name} | {' | '.join('' if np.isnan(value) else f'{value:.1f}' for value in row.values())} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=[*MEASURES])
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--sealed", action="store_true", help="also the sealed families, which are for milestones only")
    parser.add_argument("--rivals", type=Path, help="a CSV file of other tools' results (task, f1)")
    given = parser.parse_args()
    folders = [folder for folder in task_folders(given.data) if given.sealed or family_of(folder) not in SEALED]
    folders = [folder for folder in folders if folder.name in (given.tasks or [folder.name])]
    rivals = best_rivals(given.rivals)
    for name in given.measures:
        with multiprocessing.Pool() as pool:
            results = pool.map(partial(measured, MEASURES[name], given.models), folders, 1)
        if name == "whole":
            results = [own | {"best rival": rivals[folder.name]} for folder, own in zip(folders, results, strict=True)]
        print_tables(folders, results)


if __name__ == "__main__":
    main()
