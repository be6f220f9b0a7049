"""Looks rows up in an index. A pair's score depends on its query and on the index, never on the other queries."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erduck.arrays import run_starts, spread
from erduck.indexes.adoption import adopted_layout
from erduck.indexes.files import read_facts, writing
from erduck.indexes.fitting import open_index
from erduck.indexes.layouts import layout_key, layout_on_first_use
from erduck.indexes.ruling import identified, ruled_task
from erduck.indexes.search import Batch
from erduck.indexes.segments import PACKER, Layout
from erduck.matching.fast.context import Judged
from erduck.matching.fast.model import field_effects
from erduck.matching.fast.scores import explanation
from erduck.matching.protocol import Explanation
from erduck.options import Options
from erduck.pairs import Pairs, Scored, best_of_each, concatenate
from erduck.pipeline.copies import Members
from erduck.pipeline.rules import ruled_as
from erduck.profiles import Task
from erduck.store import DiskFault
from erduck.tables import Floats, Ints, Table

_TELLING_ROWS, _TELLING_MATCHES = 100, 10  # a pairing from fewer gives way to that of a batch of twice as many rows


class Found(NamedTuple):
    """Rows of the queries and of the index, by query and then best first."""

    pairs: Scored
    rank: Ints


class LookUp:
    def __init__(self, name: str, queries: Table, pins: dict[str, str] | None = None) -> None:
        self.index, key = open_index(name), layout_key(queries, pins)
        layout, is_new = self.index.layout(key), False
        if adopted := self.index.model.adopted:
            layout = adopted_layout(self.index, adopted, queries, pins)
        elif layout is None or 0 < layout.rows < min(_TELLING_ROWS, len(queries) / 2):
            names = {name.lower() for name in queries.columns.column_names}
            usual = {left: right for left, right in (self.index.options.align or {}).items() if left.lower() in names}
            layout, is_new = layout_on_first_use(self.index, queries, pins or usual)
        schema, self._frozen = layout.schema, layout.frozen
        if len(queries) > 1:  # one row is read rightly in either notation if it shows which it has
            schema = schema.in_notations(schema.shown_notations(queries))
        self.batch = Batch(self.index, schema, queries)
        self._nearest = self.batch.judged(self._frozen.model, self.batch.neighbours())
        self._in_context = self._frozen.in_look_ups()
        if is_new and len(queries):
            self._keep(key, layout)

    def _keep(self, key: str, layout: Layout) -> None:
        """For later queries with these columns. A pairing by values counts for as many rows as it finds a match for."""
        if layout.rows:
            found = self._nearest.a[self._in_context.query_scores(self._nearest, self._nearest) >= Options.threshold]
            if not len(found):
                return
            layout = layout._replace(rows=min(layout.rows, _TELLING_ROWS // _TELLING_MATCHES * len(np.unique(found))))
        with suppress(DiskFault), writing(self.index.name) as writer:  # a read-only index can still be searched
            facts = read_facts(writer.name)
            if facts.model == self.index.facts.model and facts.layouts == self.index.facts.layouts:
                file = writer.put("layout.raw", PACKER.packed(layout))
                writer.commit(facts._replace(layouts=(facts.layouts or {}) | {key: file}))

    def best(self, k: int, threshold: float) -> Found:
        batch, judged, has_rules = self.batch, self._nearest, bool(self.index.options.rule_columns())
        if k > self.index.model.views[0].settings.k:
            judged = self._judged(batch.neighbours(k))
        records = Scored(judged.a, judged.b, self._in_context.query_scores(judged, self._nearest))
        records = records.take(records.score >= np.float32(threshold))
        places, stored = batch.rows_of(records.b, None if has_rules or batch.schema.exact else k)
        asking = Members.of(batch.task.a_records, batch.task.a_count)
        owner, nth = spread(asking.size[records.a[places]])
        places = places[owner]
        rows = Scored(asking.nth(records.a[places], nth), stored[owner], records.score[places])
        if has_rules:
            rows = self._under_rules(rows, threshold)
        rows = rows.take(batch.agree_exactly(rows.pairs))
        rows = rows.take(np.lexsort((rows.b, -rows.score, rows.a)))
        rank = 1 + spread(np.diff(np.append(run_starts(rows.a), len(rows.a))))[1].astype(np.int32)
        return Found(rows.take(rank <= k), rank[rank <= k])

    def task_with(self, stored: Table) -> Task:
        """The queries beside some stored rows, under the index's rules."""
        sides = (self.batch.schema, self.batch.table), (self.index.model.schema, stored)
        return ruled_task(self.index, replace(self.index.options, columns=None), *sides)

    def score(self, records: Pairs) -> Floats:
        return self._in_context.query_scores(self._judged(records), self._nearest)

    def explain(self, records: Pairs) -> Explanation:
        similarity, effect = np.empty((2, len(records.a), len(self.batch.task.fields)), np.float32)
        for places, comparer, own in self.batch.comparisons(records):
            similarity[places], effect[places] = field_effects(self._frozen.model, comparer, own)
        return explanation(similarity, effect, *self._in_context.for_queries(self._judged(records), self._nearest))

    def _judged(self, records: Pairs) -> Judged:
        return self.batch.judged(self._frozen.model, records)

    def _under_rules(self, rows: Scored, threshold: float) -> Scored:
        keyed = identified(self.index, self.batch.schema, self.batch.table)
        rows = best_of_each(concatenate(rows, Scored(*keyed, np.full(len(keyed.a), -1, np.float32))))
        stored, places = np.unique(rows.b, return_inverse=True)
        task, pairs = self.task_with(self.index.table(stored)), Pairs(rows.a, places.astype(np.int32))
        rows = rows._replace(score=np.where(ruled_as(True, task, pairs), np.float32(1), rows.score))
        return rows.take(~ruled_as(False, task, pairs) & (rows.score >= np.float32(threshold)))
