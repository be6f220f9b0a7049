"""Finds the values of an `identify` column that stand for no value, such as 0, 99999 or `pending`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly
from erduck.profiles.task import Task
from erduck.tables import Flags, Ints

LEAST_ROWS = 8

_TIMES_USUAL = 5
_PAIRS = 2_000
_DISTINCTIVE = 0.1  # strangers agree in such a field at most this often
_ALIKE = 0.3  # of the agreement among the rows of a usual key


def without_evidence(task: Task, rows: Flags, own_columns: set[str]) -> Task:
    """With no value in those rows' own columns."""
    records, cells = _positions(task)[rows], task.cells.copy()
    cells[np.ix_(records[records >= 0], _is_own(task, own_columns))] = -1
    return replace(task, cells=cells)


def _positions(task: Task) -> Ints:
    """Of each row's record in the cells."""
    in_b = np.where(task.b_records < 0, np.int32(-1), task.b_records + np.int32(task.b_start))
    return task.a_records if task.within else np.concatenate([task.a_records, in_b])


def _is_own(task: Task, own_columns: set[str]) -> Flags:
    return np.array([own_columns.issuperset(field.a_columns + field.b_columns) for field in task.fields], np.bool_)


def find_fillers(task: Task, codes: Ints, own_columns: set[str]) -> Ints:
    """The codes that far more rows share than the others, and whose rows are unlike. `codes` is by row, b's last."""
    counts = np.bincount(codes[codes >= 0])
    ordered = np.sort(counts[counts > 0])
    usual = ordered[(len(ordered) - 2) // 2] if len(ordered) > 1 else 1
    crowded = np.flatnonzero(counts >= _TIMES_USUAL * (usual - 1) + LEAST_ROWS).astype(np.int32)
    if not len(crowded):
        return crowded
    others, records = ~_is_own(task, own_columns), _positions(task)

    def agreement(x: NDArray, y: NDArray) -> NDArray:
        """By field, among the pairs of rows that both have a value."""
        chosen = evenly(len(x), _PAIRS)
        x, y = records[x[chosen]], records[y[chosen]]
        one, other = (task.cells[own[(x >= 0) & (y >= 0)]][:, others] for own in (x, y))
        both = (one >= 0) & (other >= 0)
        return (both & (one == other)).sum(axis=0) / (both.sum(axis=0) + 1e-9)

    rows = np.random.default_rng(0).permutation(len(codes))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    ordinary = rows[~np.isin(codes[rows], crowded)]
    strangers = ordinary if len(ordinary) >= LEAST_ROWS else np.sort(rows)
    distinctive = agreement(strangers, np.roll(strangers, len(strangers) // 2)) <= _DISTINCTIVE
    if not distinctive.any():
        return crowded[:0]
    x, y = ordinary[:-1], ordinary[1:]
    same = (codes[x] == codes[y]) & (codes[x] >= 0)
    expected = agreement(x[same], y[same])[distinctive].sum() if same.sum() >= LEAST_ROWS else distinctive.sum()
    starts = np.searchsorted(codes[rows], crowded)
    found = [
        agreement(rows[start : start + count - 1], rows[start + 1 : start + count])[distinctive].sum()
        for start, count in zip(starts, counts[crowded], strict=True)
    ]
    return crowded[np.array(found) < max(_ALIKE * expected, _DISTINCTIVE)]
