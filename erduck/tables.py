"""The data that passes between the steps: input tables, and the types of arrays."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Table:
    """An input's evidence. Rows are in id order, so a tie broken by row number is broken by id."""

    name: str
    columns: pa.Table  # every value cast to VARCHAR by DuckDB; lists, structs and maps as JSON
    types: dict[str, str] = field(default_factory=dict)  # DuckDB's type by column; VARCHAR if absent
    others: pa.Table | None = None  # the columns that are no evidence, if a rule may need them
    ids: pa.Array | None = None  # as text, for messages
    notations: dict[str, str] = field(default_factory=dict)  # by column, where earlier rows have shown it

    def __len__(self) -> int:
        return self.columns.num_rows

    def with_others(self) -> "Table":
        if self.others is None:
            return self
        names = self.columns.column_names + self.others.column_names
        columns = pa.Table.from_arrays(self.columns.columns + self.others.columns, names)
        return replace(self, columns=columns, others=None)
