"""The tables of er_resolve, whose rows are numbered through them in order and named by a source and an id."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, offsets_of, take, text_array, text_scalar, to_arrow
from erduck.bridge.call import Call
from erduck.bridge.declarations import LABELS
from erduck.bridge.ids import positions
from erduck.bridge.parameters import Option, Sources, shown
from erduck.errors import ErduckError
from erduck.pairs import Labels

TABLES = Sources("tables", "A list of table names.")
NAMES = Option("names", list[str], None, "The source name of each table, in order. By default, the table's name.")
SOURCE_LABELS = replace(
    LABELS,
    about="A table of `a_source, a_id, b_source, b_id, is_match`: always obeyed, and learned from.",
    columns=("a_source", "a_id", "b_source", "b_id", "is_match"),
)


class SourceRows:
    def __init__(self, call: Call) -> None:
        self._call, self.sources = call, call.sources("tables")
        names = call["names"] or [source.name for source in self.sources]
        if len(names) != len(self.sources):
            raise ErduckError(
                f"names must give one name per table: it has {len(names)} for {len(self.sources)} tables."
            )
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ErduckError(f"Two sources are called {shown(repeated[0])}. Tell them apart with names := [...].")
        self.names = text_array(names)
        self.counts = np.array([len(source.table) for source in self.sources])

    def find(self, option: str, names: pa.ChunkedArray, ids: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
        """The row of each source name and id (NULL if there is none), and the two as one text for messages."""
        numbers, rows = positions(as_text(names), self.names), np.full(len(ids), -1)
        for number, (source, start) in enumerate(zip(self.sources, offsets_of(self.counts), strict=False)):
            source.require_ids(option)
            here = np.flatnonzero(numbers == number)
            found = source.find(ids.take(to_arrow(here)), once=option == "previous")
            rows[here] = np.where(found < 0, -1, found + start)
        return to_arrow(rows, rows < 0), pc.binary_join_element_wise(as_text(names), as_text(ids), text_scalar(": "))

    def labels(self, name: str = "labels") -> pa.Table | None:
        """What `pipeline.read_labels` takes."""
        if self._call[name] is None:
            return None
        listing = self._call.listing(name)
        columns = {"is_match": listing.answers()}
        for side in "ab":
            found = self.find(name, listing.texts[f"{side}_source"], listing.texts[f"{side}_id"])
            columns[side], columns[f"{side}_id"] = found
        return pa.table(columns)

    def source_names(self) -> pa.Array:
        return take(self.names, np.repeat(np.arange(len(self.counts)), self.counts))

    def ids(self) -> pa.Array:
        return pa.concat_arrays([as_text(source.ids) for source in self.sources])


def read_answers(call: Call, name: str) -> Labels | None:
    """The labels of a function that takes two tables, one, or a list."""
    from erduck.pipeline import read_labels

    is_list = "tables" in call.function.parameters
    given = SourceRows(call).labels(name) if is_list else call.labels(name=name)
    return None if given is None else read_labels(given, within=is_list or call["b"] is None)
