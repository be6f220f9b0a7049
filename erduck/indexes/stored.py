"""An index as it stood at one moment, mapped into memory. Rows are numbered through its segments in order."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import as_text, contiguous, evenly, offsets_of, take, text_array, to_arrow, to_flags, to_numpy
from erduck.indexes.files import STORE, Facts, checked, read_rows, read_states
from erduck.indexes.segments import PACKER, REPLACED, IndexModel, Layout, Segment
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.tables import Ints, Table

ID = "__er_id"


def as_rows(table: Table) -> pa.Table:
    whole = table.with_others().columns
    return pa.Table.from_arrays([*map(as_text, (table.ids, *whole.columns))], [ID, *whole.column_names])


def as_table(name: str, rows: pa.Table, types: dict[str, str]) -> Table:
    others = rows.drop_columns([ID, *types])
    return Table(name, rows.select([*types]), types, others if others.num_columns else None, contiguous(rows[ID]))


def live_rows(name: str, facts: Facts, segments: tuple[dict[str, str], ...]) -> tuple[pa.Table, NDArray[np.int64]]:
    """Those segments' rows that have not been replaced, and their states. It reads nothing that is derived."""
    with STORE.parsing(name):
        rows = pa.concat_tables(read_rows(name, facts, segment["rows"]) for segment in segments)
        states = np.concatenate([read_states(name, facts, segment["states"]) for segment in segments])
        if (states != REPLACED).all():
            return rows, states
        return rows.filter(to_arrow(states != REPLACED)), states[states != REPLACED]


class StoredIndex:
    def __init__(self, name: str, facts: Facts) -> None:
        self.name, self.facts, self.options = name, facts, Options(**facts.options)
        self.check()
        self.model: IndexModel = self._unpacked(facts.model)
        self._layouts: dict[str, Layout] = {}
        self.segments = [
            Segment(
                read_rows(name, facts, files["rows"]),
                read_states(name, facts, files["states"]),
                self._unpacked(files["derived"]),
            )
            for files in facts.segments
        ]
        self.row_starts = offsets_of(np.array([len(segment.rows) for segment in self.segments]))
        self.record_starts = offsets_of(np.array([len(segment.derived.records.cells) for segment in self.segments]))

    def check(self) -> None:
        """Quick for the files that nothing has touched since the last check."""
        with STORE.parsing(self.name):
            for file in self.facts.files():
                if not file.startswith("receipt"):
                    checked(self.name, self.facts, file)

    def layout(self, key: str) -> Layout | None:
        """Only the last one stays mapped, as each takes an open file."""
        if key not in self._layouts and (file := (self.facts.layouts or {}).get(key)):
            self._layouts = {key: self._unpacked(file)}
        return self._layouts.get(key)

    def _unpacked(self, file: str) -> Any:
        with STORE.parsing(self.name):
            return PACKER.read(checked(self.name, self.facts, file))

    @cached_property
    def states(self) -> NDArray[np.int64]:
        return np.concatenate([segment.states for segment in self.segments])

    def rows(self, numbers: NDArray[np.integer]) -> pa.Table:
        """Each segment is read apart, as Arrow would otherwise copy them all into one."""
        owners = np.searchsorted(self.row_starts, numbers, "right") - 1
        used = np.unique(owners) if len(owners) else [0]
        parts = [self.segments[at].rows.take(to_arrow(numbers[owners == at] - self.row_starts[at])) for at in used]
        if len(parts) == 1:
            return parts[0]
        return pa.concat_tables(parts).take(to_arrow(np.argsort(np.argsort(owners, kind="stable"))))

    def table(self, numbers: NDArray[np.integer]) -> Table:
        return as_table(self.name, self.rows(numbers), self.facts.types)

    def sample(self, most: int) -> Table:
        numbers = evenly(int(self.row_starts[-1]), most)
        return self.table(numbers[self.is_live(numbers)])

    def is_live(self, numbers: NDArray[np.integer]) -> NDArray[np.bool_]:
        live = np.zeros(len(numbers), np.bool_)
        for segment, start in zip(self.segments, self.row_starts, strict=False):
            own = (start <= numbers) & (numbers < start + len(segment.rows))
            live[own] = segment.states[numbers[own] - start] != REPLACED
        return live

    def with_keys(self, texts: pa.Array, column: int | None = None) -> Pairs:
        """Each text's position, with every row that has it as its id or in that `identify` column, replaced or not."""
        found = [
            (segment.derived.ids if column is None else segment.derived.identifying[column]).find(texts)
            for segment in self.segments
        ]
        rows = [pairs.b + np.int32(start) for pairs, start in zip(found, self.row_starts, strict=False)]
        pairs = Pairs(np.concatenate([pairs.a for pairs in found]), np.concatenate(rows))
        if column is not None:
            return pairs
        return pairs.take(to_flags(pc.equal(self.rows(pairs.b)[ID], take(as_text(texts), pairs.a))))

    def find(self, ids: pa.Array | pa.ChunkedArray) -> Ints:
        """The row that has each id now, or -1."""
        found, rows = self.with_keys(as_text(ids)), np.full(len(ids), -1, np.int32)
        found = found.take(self.is_live(found.b))
        rows[found.a] = found.b
        return rows

    def sample_of_queries(self) -> Table | None:
        if self.facts.queries is None or self.facts.query_types is None:
            return None
        rows = read_rows(self.name, self.facts, self.facts.queries)
        return as_table("queries", rows, self.facts.query_types).with_others()


def stored_labels(name: str, facts: Facts, a: Table, b: Table) -> pa.Table | None:
    """What `read_labels` takes: the index's labels whose two rows are in those tables."""
    if facts.labels is None:
        return None
    labels = read_rows(name, facts, facts.labels)
    rows = {
        side: to_numpy(pc.index_in(labels[f"{side}_id"], as_text(table.ids or text_array([]))), np.int32)
        for side, table in (("a", a), ("b", b))
    }
    labels = labels.append_column("a", to_arrow(rows["a"])).append_column("b", to_arrow(rows["b"]))
    return labels.filter(to_arrow((rows["a"] >= 0) & (rows["b"] >= 0)))
