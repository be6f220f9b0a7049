"""Labelled tasks: reading them from a folder, and judging a result against their truth."""

import json
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
from numpy.typing import NDArray

from erduck.clustering.graph import pair_keys
from erduck.tables import Flags, Ints, Pairs, Table


@dataclass(frozen=True)
class Labelled:
    """Two tables with their matches, or one table with each row's cluster."""

    name: str
    family: str
    a: Table
    b: Table | None = None
    matches: Pairs | None = None
    clusters: Ints | None = None
    weight: float = 1  # in training

    def is_match(self, pairs: Pairs) -> Flags:
        if self.clusters is not None:
            return self.clusters[pairs.a] == self.clusters[pairs.b]
        assert self.matches is not None
        return np.isin(pair_keys(*pairs), pair_keys(*self.matches))

    def match_count(self) -> int:
        return len(self.matches.a) if self.matches is not None else pairs_within(np.asarray(self.clusters))

    def link_f1(self, links: Pairs) -> float:
        return _f1(int(self.is_match(links).sum()), len(links.a), self.match_count())

    def cluster_f1(self, entities: NDArray) -> float:
        both = pair_keys(np.unique(entities, return_inverse=True)[1], np.asarray(self.clusters))
        return _f1(pairs_within(both), pairs_within(entities), self.match_count())


def task_folders(data: Path) -> list[Path]:
    return sorted(source.parent for source in data.glob("*/source.json"))


def family_of(folder: Path) -> str:
    return json.loads((folder / "source.json").read_text(encoding="utf-8"))["family"]


def read_task(folder: Path) -> Labelled:
    """Ids run from 0, so they are row numbers too."""
    a = _table(folder / "a.parquet")
    if not (folder / "b.parquet").exists():
        clusters = duckdb.read_parquet(str(folder / "clusters.parquet")).order("id").fetchnumpy()["cluster"]
        return Labelled(folder.name, family_of(folder), a, clusters=np.asarray(clusters, np.int32))
    found = duckdb.read_parquet(str(folder / "matches.parquet")).fetchnumpy()
    matches = Pairs(np.asarray(found["a_id"], np.int32), np.asarray(found["b_id"], np.int32))
    return Labelled(folder.name, family_of(folder), a, _table(folder / "b.parquet"), matches)


def _table(path: Path) -> Table:
    rows = duckdb.read_parquet(str(path)).order("id").select("COLUMNS(* EXCLUDE id)::VARCHAR")
    return Table(path.stem, rows.to_arrow_table())


def first_rows(records: Ints) -> Ints:
    """Each record's first row, given each row's record."""
    distinct, rows = np.unique(records, return_index=True)
    return rows[distinct >= 0].astype(np.int32)


def pairs_within(groups: NDArray) -> int:
    sizes = np.unique(groups, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def _f1(right: int, found: int, true: int) -> float:
    return 200 * right / (found + true) if found + true else 100.0
