"""Some of an index's rows, with what derives from them for searching and comparing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import spread, to_flags
from erduck.filtering.index import Index, Search
from erduck.hashing import hash_texts
from erduck.matching.fast.candidates import View
from erduck.matching.fast.context import EDGE
from erduck.matching.fast.scores import Frozen
from erduck.matching.fast.tokens import Scheme
from erduck.packing import Packer
from erduck.pairs import Pairs
from erduck.pipeline.copies import Members
from erduck.pipeline.model_files import DESCRIBING, LEARNED
from erduck.profiles import Task
from erduck.profiles.records import VALUE, WORD, Records, encode
from erduck.profiles.schema import Schema, read_task
from erduck.profiles.statistics import TermStats
from erduck.runtime import stage
from erduck.tables import Ints, Table

REPLACED, NO_ENTITY = -1, 0  # a row's state is one of these, or its entity's id


class Adopted(NamedTuple):
    """What an index keeps of a saved model. That is none of its rows, so a removed row is gone from the index."""

    schemas: Sequence[Schema]  # of the stored rows, and of the model's other table if it had two
    stats: TermStats
    frozen: Frozen  # with the stored rows as its second table
    fillers: Sequence[Sequence[int]]


class IndexModel(NamedTuple):
    """What was fitted to an index's rows."""

    schema: Schema
    stats: TermStats
    views: Sequence[View]
    entities: Frozen | None  # the matcher that deduplicated them
    identifying: Sequence[int]  # of the schema's rules
    adopted: Adopted | None


class Layout(NamedTuple):
    """How queries with certain columns are read, and what judges them."""

    schema: Schema
    frozen: Frozen
    rows: int  # of the queries whose values paired the columns; 0 if none had to, or a sample did


class Keys(NamedTuple):
    """Finds rows by the hash of a text."""

    hashes: NDArray[np.int64]
    rows: Ints

    @classmethod
    def of(cls, texts: pa.Array) -> "Keys":
        hashes = hash_texts(texts)
        rows = np.argsort(hashes, kind="stable").astype(np.int32)
        return cls(hashes[rows], rows)

    def find(self, texts: pa.Array) -> Pairs:
        """Each text's position, with each row that has it. NULL is nobody's."""
        hashes = hash_texts(texts)
        starts, stops = (np.searchsorted(self.hashes, hashes, side) for side in ("left", "right"))
        asked, place = spread((stops - starts) * to_flags(texts.is_valid()))
        return Pairs(asked.astype(np.int32), self.rows[starts[asked] + place])


class Derived(NamedTuple):
    records: Records
    postings: Sequence[Index]  # by view
    record_of: Ints  # by row
    rows_of: Members  # by record
    ids: Keys
    identifying: Sequence[Keys]  # by `identify` column

    @classmethod
    def of(cls, model: IndexModel, table: Table, task: Task | None = None) -> "Derived":
        """`task` is the table as the model's schema reads it, if that is at hand."""
        stage("indexing")
        task = task or read_task((model.schema, table))
        records = encode(task, model.stats)[0]
        return cls(
            records,
            [view.postings(records, range(task.a_count)) for view in model.views],
            task.a_records,
            Members.of(task.a_records, task.a_count),
            Keys.of(table.ids),
            [Keys.of(model.schema.rule_texts(table, rule)) for rule in model.identifying],
        )


class Segment(NamedTuple):
    rows: pa.Table  # the id, and then the columns as they were given
    states: NDArray[np.int64]
    derived: Derived


PACKER = Packer(
    [*DESCRIBING, *LEARNED, IndexModel, Adopted, Layout, View, Scheme, Search, Derived, Records, Index, Members, Keys],
    [VALUE, WORD, EDGE],
)
