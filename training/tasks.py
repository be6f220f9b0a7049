"""Labelled tasks: reading them from a folder, and judging a result against their truth."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from erduck.clustering.graph import components
from erduck.pairs import Pairs, pair_keys
from erduck.profiles import Task
from erduck.tables import Flags, Ints, Table

_RELATED = ("autofj", "affiliations")  # families with one of these in their names count as one


@dataclass(frozen=True)
class Labelled:
    """Two tables with their matches, or one table with each row's cluster."""

    name: str
    family: str
    a: Table
    b: Table | None = None
    matches: Pairs | None = None
    clusters: Ints | None = None
    declared: bool = False  # its columns are named in `columns :=`

    def is_match(self, pairs: Pairs) -> Flags:
        if self.clusters is not None:
            return self.clusters[pairs.a] == self.clusters[pairs.b]
        assert self.matches is not None
        return np.isin(pair_keys(*pairs), pair_keys(*self.matches))

    def match_count(self) -> int:
        return len(self.matches.a) if self.matches is not None else pairs_within(np.asarray(self.clusters))

    def link_quality(self, links: Pairs) -> "Quality":
        return Quality.of(int(self.is_match(links).sum()), len(links.a), self.match_count())

    def cluster_quality(self, entities: NDArray) -> "Quality":
        both = pair_keys(np.unique(entities, return_inverse=True)[1], np.asarray(self.clusters))
        return Quality.of(pairs_within(both), pairs_within(entities), self.match_count())

    def entities(self) -> Ints:
        """Each row's entity, for a's rows and then b's."""
        if self.b is None or self.matches is None:
            return np.unique(np.asarray(self.clusters), return_inverse=True)[1].astype(np.int32)
        first = components(len(self.a) + len(self.b), self.matches.a, self.matches.b + len(self.a))
        return np.unique(first, return_inverse=True)[1].astype(np.int32)

    def true_rows(self, task: Task, records: Pairs) -> NDArray[np.int64]:
        """For pairs of positions in the task's cells, the number of pairs of their rows that match."""
        if self.matches is not None:
            a, b = task.a_records[self.matches.a], task.b_records[self.matches.b]
            true = np.sort(pair_keys(a, b + task.b_start)[(a >= 0) & (b >= 0)])
            return np.searchsorted(true, pair_keys(*records), "right") - np.searchsorted(true, pair_keys(*records))
        rows = np.flatnonzero(task.a_records >= 0)
        members = csr_array(
            (np.ones(len(rows), np.int64), (task.a_records[rows], self.entities()[rows])),
            (task.a_count, len(task.a_records)),
        )
        both = (members[records.a] * members[records.b]).sum(axis=1)
        return np.where(records.a == records.b, (both - task.copies[records.a]) // 2, both)


class Quality(NamedTuple):
    """In percent, over pairs of rows."""

    f1: float
    precision: float
    recall: float

    @classmethod
    def of(cls, right: int, found: int, true: int) -> "Quality":
        shares = (2 * right, found + true), (right, found), (right, true)
        return cls(*(100 * part / whole if whole else 100.0 for part, whole in shares))


def from_entities(name: str, a: Table, b: Table | None, entities: NDArray) -> Labelled:
    """`entities` are for a's rows and then b's."""
    entities = np.unique(entities, return_inverse=True)[1].astype(np.int32)
    if b is None:
        return Labelled(name, "", a, clusters=entities)
    members = csr_array((np.ones(len(entities)), (np.arange(len(entities)), entities)))
    matches = (members[: len(a)] @ members[len(a) :].T).nonzero()
    return Labelled(name, "", a, b, Pairs(*(side.astype(np.int32) for side in matches)))


def task_folders(data: Path) -> list[Path]:
    return sorted(source.parent for source in data.glob("*/source.json"))


def left_out_folders(data: Path, models: Path) -> list[Path]:
    """The tasks for which `models` has weights that never saw their family."""
    return [folder for folder in task_folders(data) if (models / f"{family_of(folder)}.npz").exists()]


def family_of(folder: Path) -> str:
    family = json.loads((folder / "source.json").read_text(encoding="utf-8"))["family"]
    return next((kin for kin in _RELATED if kin in family), family)


def family_groups(folders: list[Path], count: int, seed: int = 0) -> list[list[str]]:
    """The families, dealt into groups that are left out of training together."""
    families = sorted({*map(family_of, folders)}, key=lambda family: zlib.crc32(family.encode(), seed))
    return [families[group::count] for group in range(min(count, len(families)))]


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
