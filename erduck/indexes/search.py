"""Compares a batch of records with an index's. A stored record is numbered through the segments in order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from erduck.arrays import spread
from erduck.indexes.ruling import without_fillers
from erduck.indexes.stored import StoredIndex
from erduck.matching.fast.candidates import View
from erduck.matching.fast.compare import Comparer
from erduck.matching.fast.context import Judged
from erduck.matching.fast.model import Model, joined, judge
from erduck.pairs import Pairs, distinct
from erduck.profiles.records import Records, encode
from erduck.profiles.schema import Schema, exact_keys, read_task
from erduck.runtime import current, running, stage
from erduck.tables import Flags, Ints, Offsets, Table

_WORTH_THREADS = 500  # rows


class Batch:
    def __init__(self, index: StoredIndex, schema: Schema, table: Table) -> None:
        self.index, self.schema, self.table = index, schema, table
        with running(replace(current(), threads=1) if len(table) < _WORTH_THREADS else current()):
            self.task = without_fillers(index, schema, table, read_task((schema, table)))
            self.records: Records = encode(self.task, index.model.stats)[0]

    def neighbours(self, k: int | None = None) -> Pairs:
        """Each record's nearest in each segment: as many as the index plans, or k."""
        stage("finding candidates")
        views, found = [*self.index.model.views], [Pairs(*np.empty((2, 0), np.int32))]
        if k is not None:
            views[0] = View(views[0].scheme, views[0].settings._replace(k=k, always=k))
        for segment, start in zip(self.index.segments, self.index.record_starts, strict=False):
            for view, postings in zip(views, segment.derived.postings, strict=True):
                if len(postings.sizes) and self.task.a_count:
                    a, b, _ = view.neighbours(postings, self.records, range(self.task.a_count))
                    is_same_group = self.records.groups[a] == segment.derived.records.groups[b]
                    found.append(Pairs(a, b + np.int32(start)).take(is_same_group))
        pairs = distinct(Pairs(*map(np.concatenate, zip(*found, strict=True))))
        return pairs.take(np.bincount(self.rows_of(pairs.b, 1)[0], minlength=len(pairs.a)) > 0)

    def comparisons(self, pairs: Pairs) -> Iterator[tuple[Offsets, Comparer, Pairs]]:
        """For each segment: its pairs' positions, what compares them, and the pairs in its own numbers."""
        owners = np.searchsorted(self.index.record_starts[1:-1], pairs.b, "right")
        for at in np.unique(owners) if len(owners) else [0]:
            places = np.flatnonzero(owners == at)
            own = Pairs(pairs.a[places], pairs.b[places] - np.int32(self.index.record_starts[at]))
            yield places, Comparer(self.records, self.index.segments[at].derived.records), own

    def judged(self, model: Model, pairs: Pairs) -> Judged:
        stage("comparing")
        found = [(at, judge(model, comparer, own)) for at, comparer, own in self.comparisons(pairs)]
        places, parts = zip(*found, strict=True)
        judged = parts[0] if len(parts) == 1 else joined([*parts]).take(np.argsort(np.concatenate(places)))
        return judged._replace(b=pairs.b)

    def rows_of(self, records: Ints, most: int | None = None) -> tuple[Offsets, Ints]:
        """Positions in `records`, each with a row that the record has now: all of them, or at least `most`."""
        index, found = self.index, []
        replaced = int(index.row_starts[-1]) - index.facts.rows
        for at, segment in enumerate(index.segments):
            first, members = index.record_starts[at], segment.derived.rows_of
            places = np.flatnonzero((first <= records) & (records < index.record_starts[at + 1]))
            own = records[places] - first
            owner, nth = spread(members.size[own] if most is None else np.minimum(members.size[own], most + replaced))
            found.append((places[owner], members.nth(own[owner], nth) + np.int32(index.row_starts[at])))
        places, rows = map(np.concatenate, zip(*found, strict=True))
        live = index.is_live(rows)
        return places[live], rows[live]

    def records_of(self, rows: Ints) -> Ints:
        """Each stored row's record, or -1 if it has no evidence."""
        records = np.full(len(rows), -1, np.int32)
        for at, segment in enumerate(self.index.segments):
            own = (self.index.row_starts[at] <= rows) & (rows < self.index.row_starts[at + 1])
            found = segment.derived.record_of[rows[own] - self.index.row_starts[at]]
            records[own] = np.where(found < 0, -1, found + self.index.record_starts[at])
        return records

    def agree_exactly(self, rows: Pairs) -> Flags:
        """By their values, since two groups' hashes may be equal."""
        agree = np.ones(len(rows.a), np.bool_)
        if self.schema.exact:
            stored, places = np.unique(rows.b, return_inverse=True)
            pairs = Pairs(rows.a, (places + len(self.table)).astype(np.int32))
            for keys in exact_keys((self.schema, self.table), (self.index.model.schema, self.index.table(stored))):
                agree &= keys.are_equal(pairs) | (np.maximum(keys.cleaned[pairs.a], keys.cleaned[pairs.b]) < 0)
        return agree
