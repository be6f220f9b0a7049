"""Two plain ways to match, which a matcher should never trail by much."""

import numpy as np

from benchmarks.rivals import run_tfidf
from erduck.arrays import join_texts
from erduck.clustering.graph import components
from erduck.pairs import Pairs
from erduck.profiles import Task
from training.tasks import Labelled, Quality


def exact_join(truth: Labelled, task: Task) -> float:
    """The F1 of joining on equal cleaned values, in the one field where that does best against the truth."""
    best = 0.0
    for column in task.cells.T:
        a, b = (
            np.append(column[side], -1)[rows]
            for side, rows in zip(task.sides * 2, (task.a_records, task.b_records), strict=False)
        )
        if truth.matches is None:
            quality = truth.cluster_quality(np.where(a < 0, -1 - np.arange(len(a)), a))
        else:
            found = int(np.dot(*(np.bincount(side + 1, minlength=len(task.values) + 1)[1:] for side in (a, b))))
            right = int(((a[truth.matches.a] == b[truth.matches.b]) & (a[truth.matches.a] >= 0)).sum())
            quality = Quality.of(right, found, truth.match_count())
        best = max(best, quality.f1)
    return best


def mutual_best(truth: Labelled) -> float:
    """The F1 of pairing the rows that are each other's nearest, by TF-IDF over the trigrams of all their values."""
    a, b = (table and join_texts(table.columns.columns).to_pylist() for table in (truth.a, truth.b))
    pairs = Pairs(*run_tfidf.mutual_best(a, b))
    return (
        truth.cluster_quality(components(len(truth.a), *pairs)) if truth.b is None else truth.link_quality(pairs)
    ).f1
