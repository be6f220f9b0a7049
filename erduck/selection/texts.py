"""Records as the lines of text that a language model reads."""

import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, join_texts, text_array
from erduck.profiles import Task

PROSE_LENGTH = 150
VALUE_LENGTH = 4000  # more characters than an encoder reads


def record_tables(task: Task) -> list[pa.Table]:
    """The records of each table, or of the only one. Prose goes last, so that truncation cuts it first."""
    tables = [task.texts("a")] if task.within else [task.texts("a"), task.texts("b")]

    def is_prose(field: int) -> bool:
        return any((pc.mean(pc.utf8_length(table.column(field))).as_py() or 0) > PROSE_LENGTH for table in tables)

    order = sorted(range(len(task.fields)), key=is_prose)
    return [table.select(order) for table in tables]


def short_values(table: pa.Table) -> list[pa.Array]:
    return [pc.utf8_slice_codeunits(as_text(column), 0, VALUE_LENGTH) for column in table.columns]


def join_values(table: pa.Table, separator: str = " ") -> pa.Array:
    return join_texts(short_values(table), separator) if table.num_columns else text_array([""] * len(table))


def record_texts(task: Task) -> pa.Array:
    """A text per record, b's from `task.b_start` on."""
    return pa.concat_arrays([join_values(table) for table in record_tables(task)])
