"""Looks rows up in an index. A pair's score depends on its query and on the index, never on the other queries."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erduck.arrays import run_starts, spread
from erduck.indexes.files import read_facts, writing
from erduck.indexes.fitting import open_index
from erduck.indexes.layouts import Layout, layout_key, layout_on_first_use
from erduck.indexes.search import Batch
from erduck.indexes.stored import PACKER, StoredIndex
from erduck.matching.fast.context import Judged
from erduck.matching.fast.model import InContext, explanation, field_effects
from erduck.matching.fast.network import default_weights
from erduck.matching.protocol import Explanation
from erduck.options import Options
from erduck.pairs import Pairs, Scored, best_of_each, concatenate
from erduck.pipeline.copies import Members
from erduck.pipeline.rules import ruled_as
from erduck.profiles import Task
from erduck.profiles.rules import with_rules
from erduck.profiles.schema import read_task
from erduck.store import DiskFault
from erduck.tables import Floats, Ints, Table


class Found(NamedTuple):
    """Rows of the queries and of the index, by query and then best first."""

    pairs: Scored
    rank: Ints


class LookUp:
    def __init__(self, name: str, queries: Table, pins: dict[str, str] | None = None) -> None:
        self.index, (schema, self._frozen) = _layout(name, queries, pins)
        self.batch, self._pins = Batch(self.index, schema, queries), pins
        self._nearest = self.batch.judged(self._frozen.model, self.batch.neighbours())
        self._in_context = InContext.of(default_weights().lookup, self._frozen.context, is_look_up=True)._replace(
            correction=self._frozen.correction
        )

    def best(self, k: int, threshold: float) -> Found:
        batch, judged, has_rules = self.batch, self._nearest, bool(self.index.options.rule_columns())
        if k > self.index.model.views[0].settings.k:
            judged = self._judged(batch.neighbours(k))
        records = Scored(judged.a, judged.b, self._in_context.query_scores(judged, self._nearest))
        records = records.take(records.score >= np.float32(threshold))
        places, stored = batch.rows_of(records.b, None if has_rules else k)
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
        queries, schema = self.batch.table, self.batch.schema
        task = read_task((schema, queries), (self.index.model.schema, stored))
        return with_rules([queries, stored], task, replace(self.index.options, align=self._pins, columns=None))

    def score(self, records: Pairs) -> Floats:
        return self._in_context.query_scores(self._judged(records), self._nearest)

    def explain(self, records: Pairs) -> Explanation:
        similarity, effect = np.empty((2, len(records.a), len(self.batch.task.fields)), np.float32)
        for places, comparer, own in self.batch.comparisons(records):
            similarity[places], effect[places] = field_effects(self._frozen.model, comparer, own)
        judged = self._judged(records)
        return explanation(similarity, effect, judged.logit, self._in_context.query_logits(judged, self._nearest))

    def _judged(self, records: Pairs) -> Judged:
        return self.batch.judged(self._frozen.model, records)

    def _under_rules(self, rows: Scored, threshold: float) -> Scored:
        identified = self.batch.identified()
        rows = best_of_each(concatenate(rows, Scored(*identified, np.full(len(identified.a), -1, np.float32))))
        stored, places = np.unique(rows.b, return_inverse=True)
        task, pairs = self.task_with(self.index.table(stored)), Pairs(rows.a, places.astype(np.int32))
        rows = rows._replace(score=np.where(ruled_as(True, task, pairs), np.float32(1), rows.score))
        return rows.take(~ruled_as(False, task, pairs) & (rows.score >= np.float32(threshold)))


def _layout(name: str, queries: Table, pins: dict[str, str] | None) -> tuple[StoredIndex, Layout]:
    """The first queries with these columns settle how they are paired, for all that follow."""
    key, index = layout_key(queries, Options(align=pins)), open_index(name)
    if key in index.layouts:
        return index, index.layouts[key]
    names = {name.lower() for name in queries.columns.column_names}
    usual = {left: right for left, right in (index.options.align or {}).items() if left.lower() in names}
    layout, is_settled = layout_on_first_use(index, queries, pins or usual)
    if is_settled and len(queries):
        with suppress(DiskFault), writing(name) as writer:  # a read-only index can still be searched
            facts = read_facts(name)
            if facts.model == index.facts.model and key not in (facts.layouts or {}):
                file = writer.put("layout.raw", PACKER.packed(layout))
                writer.commit(facts._replace(layouts=(facts.layouts or {}) | {key: file}))
    return index, layout
