"""A call's table arguments: checked when their columns are known, and sealed when all their rows are in."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import contiguous, text_array, to_arrow, to_flags
from erduck.bridge.csv_files import is_csv, note_guessed_dates
from erduck.bridge.files import check_file, check_row_count
from erduck.bridge.ids import in_id_order, keys, positions
from erduck.bridge.inbox import Inbox
from erduck.bridge.parameters import Listing, listed, shown
from erduck.errors import ErduckError
from erduck.runtime import parallel_map
from erduck.spilling import spilled
from erduck.tables import Ints, Table

_ANSWERS = (["true", "yes", "y", "1"], ["false", "no", "n", "0"], ["unsure", "u", "?", "", None])


class Column(NamedTuple):
    """A row of __er_describe."""

    name: str
    type: str
    is_named_id: bool
    is_like_a_key: bool
    is_sent: bool


def checked_columns(name: str, schema: list[Any]) -> list[Column]:
    """From __er_describe. A file that is empty or was misread is refused."""
    columns, lines = [Column(*column) for column in schema[0]], schema[1]
    has_id = any(column.is_named_id or column.is_like_a_key for column in columns)
    check_file(name, [column.name for column in columns], lines, has_id)
    if lines and any(column.type.startswith(("DATE", "TIMESTAMP")) for column in columns):
        note_guessed_dates(name, lines)
    return columns


class RecordsInput(Inbox):
    """Once sealed: `table` and `ids` (text) with rows in id order, and the slot of each row."""

    table: Table
    ids: pa.Array
    slots: NDArray[np.int64]

    def __init__(self, name: str, columns: list[Column], id_option: str, named_id: str | None) -> None:
        self.name, self.columns, self._id_option = name, columns, id_option
        self._sent = [column for column in columns if column.is_sent]
        super().__init__(len(self._sent) + 1)
        if reserved := [column.name for column in columns if column.name.lower().startswith("__er_")]:
            raise ErduckError(f"Rename the column {shown(reserved[0])} of '{name}': erduck reserves the prefix __er_.")
        named = [column for column in columns if column.is_named_id]
        if named_id and not named:
            raise ErduckError(f"'{name}' has no column {shown(named_id)} to use as its id. {self.list_columns()}")
        self.id_column = next(iter(named or [column for column in columns if column.is_like_a_key]), None)
        self.evidence: list[Column] = []
        self.keeps_others = False  # the columns that are no evidence, for the rules

    def list_columns(self) -> str:
        return f"The columns of '{self.name}' are {listed([column.name for column in self.columns])}."

    def seal(self) -> None:
        ids = self.pop(-1)
        evidence = set(self.evidence)
        values = {
            column: self.pop(number)
            for number, column in enumerate(self._sent)
            if column in evidence or self.keeps_others
        }
        self.discard()
        self.slots = np.arange(self.count)
        check_row_count(self.name, [column.name for column in self.columns], self.count)
        if is_csv(self.name) and ids.null_count:  # a spreadsheet saves its empty rows as bare separators
            self.slots = np.flatnonzero(np.any([to_flags(part.is_valid()) for part in (ids, *values.values())], 0))
            ids = ids.take(to_arrow(self.slots))
        if ids.null_count:
            raise self._bad_id("a NULL")

        id_type = self.id_column.type if self.id_column else "BIGINT"
        order, repeated = in_id_order(ids, id_type)
        if repeated is not None:
            raise self._bad_id(f"the value {shown(ids[repeated].as_py())} more than once")
        if order is not None:
            ids, self.slots = spilled(ids.take(to_arrow(order))), self.slots[order]
        is_moved = order is not None or len(ids) < self.count
        self.ids, self.count = keys(ids, id_type), len(ids)

        def in_order(column: Column) -> pa.Array:
            return spilled(values.pop(column).take(to_arrow(self.slots))) if is_moved else values[column]

        types = {column.name: column.type for column in values}
        arrays = parallel_map(in_order, list(values))
        # Selecting from a table with the ids keeps the row count where there is no evidence.
        columns = pa.Table.from_arrays([*arrays, self.ids], [*types, ""])
        compared = {column.name for column in evidence}
        used, others = ([at for at, name in enumerate(types) if (name in compared) == flag] for flag in (True, False))
        types = {name: kind for name, kind in types.items() if name in compared}
        self.table = Table(self.name, columns.select(used), types, columns.select(others) if others else None, self.ids)

    def find(self, ids: pa.Array | pa.ChunkedArray, once: bool = False) -> Ints:
        """The row of each id, or -1."""
        return positions(ids, self.ids, once)

    def require_ids(self, option: str) -> None:
        if self.id_column is None:
            needer = option if option.startswith("er_") else f"{option} :="
            raise ErduckError(
                f"{needer} needs real ids, but the rows of '{self.name}' are only numbered, and numbers change when "
                f"rows do. Name its id column with {self._id_option} := 'column'."
            )

    def _bad_id(self, fault: str) -> ErduckError:
        assert self.id_column is not None
        return ErduckError(
            f"The id column '{self.id_column.name}' of '{self.name}' holds {fault}. Name a column with one value per "
            f"row with {self._id_option} := 'column', or pass {self._id_option} := '' to number the rows."
        )


class ListingInput(Inbox):
    """Once sealed: `texts`, the declared columns as text. Their row order varies from run to run."""

    texts: pa.Table

    def __init__(self, name: str, declared: Listing, columns: list[list[str]], lines: list[str] | None) -> None:
        self.name, self._names = name, [*declared.columns, *declared.optional_columns]
        super().__init__(len(self._names))
        self.types = {column.lower(): sql_type for column, sql_type in columns}
        if missing := [column for column in declared.columns if column not in self.types]:
            check_file(name, [column for column, _ in columns], lines, has_id=False)
            raise ErduckError(
                f"The {declared.name} table '{name}' needs the columns {listed(list(declared.columns))}, but has no "
                f"{listed(missing, 'or')}. Its columns are {listed([column for column, _ in columns])}."
            )

    def seal(self) -> None:
        self.texts = pa.Table.from_arrays([self.pop(number) for number in range(len(self._names))], self._names)
        self.slots = np.arange(self.count)

    def cast(self, column: str, kind: pa.DataType) -> pa.Array:
        """A column as pa.int64() or pa.float64()."""
        try:
            return contiguous(pc.ascii_trim_whitespace(self.texts[column]).cast(kind))
        except pa.ArrowInvalid as error:
            expected = "whole numbers" if kind == pa.int64() else "numbers"
            value = re.search(r"(?:string: '(.*)' as|value: (.*))", str(error))
            example = f", not {shown(value[1] or value[2])}" if value else ""
            raise ErduckError(f"The column {column} of '{self.name}' must hold {expected}{example}.") from error

    def answers(self) -> pa.Array:
        """The column is_match as people fill it in, with NULL for no answer."""
        words = pc.utf8_lower(pc.utf8_trim_whitespace(self.texts["is_match"]))
        yes, no, unsure = (to_flags(pc.is_in(words, text_array(own).cast(words.type))) for own in _ANSWERS)
        for row in np.flatnonzero(~(yes | no | unsure)):
            said = self.texts["is_match"][int(row)].as_py()
            raise ErduckError(
                f"The column is_match of '{self.name}' must hold true or false, not {shown(said)}. "
                "It may also hold yes or no, Y or N, 1 or 0, unsure, or nothing."
            )
        return to_arrow(yes, unsure)

    def rows_in(self, records: RecordsInput, column: str) -> Ints:
        """The row that each id of a column names, which must exist."""
        rows = records.find(self.texts[column])
        if (rows < 0).any():
            raise ErduckError(
                f"The column {column} of '{self.name}' holds {shown(self.texts[column][int(rows.argmin())].as_py())}, "
                f"which is not an id of '{records.name}'."
            )
        return rows
