"""The paper's steps 1 to 5: which library entry's candidate pairs look most like those of the tables at hand."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.filtering.join import indexes_a, knn_join
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import Task, prepare
from erduck.runtime import notify
from erduck.selection.library import Entry, entries
from erduck.selection.sbert import DEFAULT_MODEL, pair_cosines
from erduck.selection.texts import record_texts
from erduck.store import Damaged, Item, Store, digest
from erduck.tables import Floats

BINS = 100
SMOOTHING = 0.005  # the share of a sample that is spread over the bins, so that no bin is empty
SAMPLED_QUERIES = 300
TEXT_LENGTH = 400

SHIPPED = Path(__file__).with_name("distributions.npz")  # by `python -m training.distributions`

_CACHE = Store("distributions", "cached distribution", "")


class Ranked(NamedTuple):
    entry: Entry
    kl: float


def rank_library(task: Task, options: Options, among: list[Entry] | None = None) -> list[Ranked]:
    """The entries, nearest first. None if the task has no candidate pair."""
    target = sample_cosines(task, options, SAMPLED_QUERIES)
    if not len(target):
        return []
    samples = [(entry, entry_cosines(entry, options)) for entry in among or entries()]
    ranked = [Ranked(entry, divergence(target, sample)) for entry, sample in samples]
    return sorted(ranked, key=lambda found: (found.kl, found.entry.name))


def divergence(target: Floats, entry: Floats) -> float:
    """KL(target || entry), which is high where the target has pairs and the entry has nothing to teach."""
    if not len(entry):
        return np.inf
    edges = np.histogram_bin_edges(np.concatenate([target, entry]).astype(np.float64), BINS)
    return kl(*(np.histogram(sample, edges)[0] + SMOOTHING * len(sample) / BINS for sample in (target, entry)))


def kl(p: np.ndarray, q: np.ndarray) -> float:
    p, q = p / p.sum(), q / q.sum()
    return float(np.sum(p * np.log(p / q)))


def join_settings(options: Options) -> dict[str, Any]:
    """The options that are applied to a library entry too. The others name the user's own columns."""
    return {name: getattr(options, name) for name in ("k", "q", "metric", "prep", "multiset", "index", "budget")}


def cache_key(entry: Entry, options: Options) -> str:
    model = options.model or DEFAULT_MODEL
    return digest([entry.fingerprint, model, join_settings(options), SAMPLED_QUERIES, TEXT_LENGTH])


def entry_cosines(entry: Entry, options: Options) -> Floats:
    key = cache_key(entry, options)
    with np.load(SHIPPED, allow_pickle=False) as shipped:
        if key in shipped:
            return shipped[key]
    if (cached := _cached(key)) is not None:
        return cached
    with _CACHE.locked(key):
        if (cached := _cached(key)) is not None:
            return cached
        notify(f"embedding a sample of the library entry {entry.name!r}; it is saved, so this happens once")
        cosines = measured_cosines(entry, options)
        _CACHE.write(key, Item({"entry": entry.name}, {"cosines.json": json.dumps(cosines.tolist()).encode()}))
        return cosines


def measured_cosines(entry: Entry, options: Options) -> Floats:
    tasks = [prepare(part.a, part.b, Options()) for part in entry.parts()]
    return np.concatenate([sample_cosines(task, options, SAMPLED_QUERIES // len(tasks)) for task in tasks])


def sample_cosines(task: Task, options: Options, queries: int) -> Floats:
    """The SBERT cosines of the candidates of a seeded sample of the join's queries."""
    if not (task.a_count and task.b_count):
        return np.empty(0, np.float32)
    sides = [(task.texts("a"), task.a_groups, 0), (task.texts("b"), task.b_groups, task.b_start)]
    if indexes_a(options.index, task.a_count, task.b_count):
        sides.reverse()
    (asking, asking_groups, asking_start), (indexed, indexed_groups, indexed_start) = sides
    chosen = np.random.default_rng(0).choice(len(asking), min(queries, len(asking)), replace=False).astype(np.int32)
    join = replace(options, index="b", k=(options.k or 5) + task.within)
    found, _ = knn_join(asking.take(pa.array(chosen)), indexed, join, (asking_groups[chosen], indexed_groups))
    a, b = chosen[found.a] + asking_start, found.b + indexed_start
    texts = pc.utf8_slice_codeunits(record_texts(task), 0, TEXT_LENGTH)
    return pair_cosines(texts, Pairs(a[a != b], b[a != b]), options)


def _cached(key: str) -> Floats | None:
    with suppress(Damaged), _CACHE.parsing(key):  # nothing is lost: it is computed again
        if item := _CACHE.read(key):
            return np.array(json.loads(item.files["cosines.json"]), np.float32)
    return None
