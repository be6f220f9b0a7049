"""One or two tables as the matchers see them: distinct records over common fields."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import take
from erduck.profiles.columns import Reading
from erduck.profiles.keys import Keys
from erduck.profiles.spelling import Kind
from erduck.tables import Ints, Offsets

Side = Literal["a", "b"]


class Field(NamedTuple):
    """The columns of a and of b that hold the same thing. One side may have none."""

    name: str
    a_columns: tuple[str, ...]
    b_columns: tuple[str, ...]
    kind: Kind
    readings: tuple[Reading | None, ...] = ()  # by table


class Ignored(NamedTuple):
    side: Side
    column: str
    reason: str


class Rule(NamedTuple):
    """One of the user's rules. Its rows are a's, and then b's."""

    option: str
    column: str
    codes: Ints  # each row's position in `values`, or -1
    values: pa.Array
    points: NDArray[np.float64] | None = None  # with `limit`, as in a clustering's Constraint
    limit: float = 0
    readings: Sequence[Reading | None] = ()  # by table
    fillers: tuple[int, ...] = ()  # the hashes of the values that identify nobody
    keys: Keys | None = None  # to judge each pair apart from the other rows, as a look-up must

    @property
    def joins(self) -> bool:
        """Whether it says that rows match. The others say that rows do not."""
        return self.option in ("identify", "columns")


@dataclass(frozen=True)
class Task:
    """A record stands for all of a table's rows that are equal after cleaning. Each side numbers its own from 0."""

    within: bool  # one table, so that every b_ attribute equals its a_ twin
    fields: list[Field]
    ignored: list[Ignored]
    values: pa.Array  # the distinct values of each field, one field after another
    value_starts: Offsets  # each field's first value
    cells: Ints  # record by field: a position in `values`, or -1; b's records follow a's
    a_records: Ints  # each row's record; -1 for a row with no evidence
    b_records: Ints
    a_groups: Ints  # each record's values in the `exact` columns, as a number
    b_groups: Ints
    rules: tuple[Rule, ...] = ()
    exact: Sequence[Sequence[Reading]] = ()  # by `exact` column and table

    @property
    def a_count(self) -> int:
        return len(self.a_groups)

    @property
    def b_count(self) -> int:
        return len(self.b_groups)

    @property
    def b_start(self) -> int:
        """Where b's records begin in `cells`."""
        return 0 if self.within else self.a_count

    @property
    def sides(self) -> list[slice]:
        """Each table's records in `cells`."""
        return [slice(0, self.a_count), slice(self.b_start, len(self.cells))][: 2 - self.within]

    @property
    def groups(self) -> Ints:
        return self.a_groups if self.within else np.concatenate([self.a_groups, self.b_groups])

    @property
    def copies(self) -> Ints:
        """The number of rows that each record stands for."""
        sides = [(self.a_records, self.a_count), (self.b_records, self.b_count)][: 2 - self.within]
        return np.concatenate([np.bincount(rows + 1, minlength=count + 1)[1:] for rows, count in sides]).astype(
            np.int32
        )

    def swapped(self) -> "Task":
        """With the two tables in each other's place, and without the rules."""
        return replace(
            self,
            fields=[field._replace(a_columns=field.b_columns, b_columns=field.a_columns) for field in self.fields],
            cells=np.roll(self.cells, self.b_count, axis=0),
            a_records=self.b_records,
            b_records=self.a_records,
            a_groups=self.b_groups,
            b_groups=self.a_groups,
            rules=(),
        )

    def texts(self, side: Side) -> pa.Table:
        cells = self.cells[: self.a_count] if side == "a" else self.cells[self.b_start :]
        columns = [take(self.values, cells[:, number]).cast(pa.string()) for number in range(len(self.fields))]
        return pa.Table.from_arrays(columns, [field.name for field in self.fields])
