"""Decides which columns of two tables hold the same thing, from their values and then their names."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import to_flags
from erduck.errors import ErduckError
from erduck.profiles.columns import Column
from erduck.profiles.names import completes_a_name, is_half_a_name, name_likeness
from erduck.profiles.overlap import Overlap, overlap_in_likely_matches, resemblance
from erduck.tables import Table

_LEAST_AFFINITY = 0.3
_CONTAINED = 0.4  # the share of a column's words that must recur in another column for it to be a part of that one


class Group(NamedTuple):
    a: list[Column]
    b: list[Column]


def find_column(table: Table, name: str, option: str) -> str:
    for column in table.columns.column_names:
        if column.lower() == name.lower():
            return column
    known = ", ".join(table.columns.column_names[:30])
    raise ErduckError(
        f"{option} := names the column '{name}', but the columns compared in '{table.name}' are: {known}."
    )


def align(a: list[Column], b: list[Column], pins: list[tuple[str, str]]) -> list[Group]:
    """Every column in exactly one group. `pins` are pairs of columns that the user put together."""
    a, b = settle_readings(*(sorted(columns, key=lambda column: column.name.lower()) for columns in (a, b)))
    groups = _pinned(a, b, pins)
    a, b = ([column for column in columns if not column.sources & {pin[side] for pin in pins}]
            for side, columns in enumerate((a, b)))  # fmt: skip
    if not a or not b:
        return groups + [Group([column], []) for column in a] + [Group([], [column]) for column in b]
    alike, named = resemblance(a, b), name_likeness(a, b)
    twins = _best_first(alike + 0.2 * named, _LEAST_AFFINITY)
    if len(twins) == len(a) == len(b) and all(named[twin] == 1 for twin in twins):
        return groups + [Group([a[i]], [b[j]]) for i, j in twins]  # values and names agree, so no rows need matching
    overlap = overlap_in_likely_matches(a, b)
    affinity = np.sqrt(overlap.of_a * overlap.of_b) + 0.5 * alike + 0.35 * named
    a_placed, b_placed = (np.array([column.kind == "position" for column in side]) for side in (a, b))
    affinity += np.outer(a_placed, b_placed) - 1.0 * (a_placed[:, None] != b_placed)  # positions share no words
    if len(a) == len(b) == 1:
        affinity[:] = _LEAST_AFFINITY
    return groups + _with_parts(a, b, _best_first(affinity, _LEAST_AFFINITY), overlap)


def settle_readings(a: list[Column], b: list[Column]) -> tuple[list[Column], list[Column]]:
    """Read an ambiguous column, such as 05/03/1988, in the way that shares most values with the other table."""

    def settled(column: Column, others: list[Column]) -> Column:
        if column.other_reading is None:
            return column
        readings = [column, column.other_reading]
        typed = [other for other in others if other.kind != "text"]
        first, second = (max((_coinciding(reading, other) for other in typed), default=0) for reading in readings)
        return replace(readings[int(second > first)], other_reading=None)

    a = [settled(column, b) for column in a]
    return a, [settled(column, a) for column in b]


def _coinciding(column: Column, other: Column) -> int:
    """Positions seldom recur exactly, so they count to a tenth of a degree."""
    values = [column.values, other.values]
    if column.kind == "position":
        values = [pc.replace_substring_regex(texts, r"(\.\d)\d+", r"\1") for texts in values]
    return int(to_flags(pc.is_in(*values)).sum())


def _pinned(a: list[Column], b: list[Column], pins: list[tuple[str, str]]) -> list[Group]:
    """Columns of a that are pinned to one column of b are joined, in the order given."""
    a_source, b_source = ({name: column.source for column in side for name in column.sources} for side in (a, b))
    pins = [*dict.fromkeys((a_source.get(left, left), b_source.get(right, right)) for left, right in pins)]
    groups = [
        Group(
            [column for left, right in pins if right == target for column in a if column.source == left],
            [column for column in b if column.source == target],
        )
        for target in dict.fromkeys(right for _, right in pins)
    ]
    return [group for group in groups if group.a or group.b]


def _best_first(affinity: NDArray[np.float64], least: float) -> list[tuple[int, int]]:
    """Pair rows with columns greedily, each at most once."""
    affinity = affinity.copy()
    best = affinity.max(axis=1)
    pairs = []
    while best.max() >= least:
        i = int(best.argmax())
        j = int(affinity[i].argmax())
        if affinity[i, j] == best[i]:
            pairs.append((i, j))
            affinity[i], affinity[:, j] = -1, -1
        best[i] = affinity[i].max()
    return pairs


def _with_parts(a: list[Column], b: list[Column], twins: list[tuple[int, int]], overlap: Overlap) -> list[Group]:
    """Add each unpaired column to the group that holds its words, as a first name joins a full name."""
    members = [([i], [j]) for i, j in twins]
    for side, contained in enumerate((overlap.of_a, overlap.of_b.T)):
        homes = {twin[1 - side]: group for twin, group in zip(twins, members, strict=False)}
        paired = {twin[side] for twin in twins}
        for part in (part for part in range(len(contained)) if part not in paired):
            whole = max(homes, key=contained[part].__getitem__, default=None)
            if whole is not None and contained[part, whole] < _CONTAINED:  # a tiny table may show too few words
                own, others = (a, b) if side == 0 else (b, a)
                named = (at for at in homes if completes_a_name(own[part], own[homes[at][side][0]], others[at]))
                whole = next(named, None) if is_half_a_name(own[part]) else None
            if whole is not None and len(homes[whole][1 - side]) == 1:
                homes[whole][side].append(part)
            else:
                members.append(([part], []) if side == 0 else ([], [part]))
    groups = []
    for left, right in members:
        if left and right:
            left.sort(key=lambda i: overlap.place_in_b[i, right[0]])
            right.sort(key=lambda j: overlap.place_in_a[left[0], j])
        groups.append(Group([a[i] for i in left], [b[j] for j in right]))
    return groups
