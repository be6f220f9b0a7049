"""An index's sample of queries and its labels: stored with it, and cleared of the rows that it loses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, evenly, to_arrow, to_flags
from erduck.indexes.files import Facts, Writer, read_rows
from erduck.indexes.layouts import layout_key
from erduck.indexes.stored import ID, StoredIndex, as_rows
from erduck.matching.fast.model import judge
from erduck.matching.fast.workspace import Workspace
from erduck.profiles.columns import read_columns
from erduck.profiles.schema import read_task
from erduck.tables import Flags, Table

MOST_SAMPLED = 50_000
_COULD_MATCH = -6.0  # a logit; the sample only teaches, so it can spare a namesake's row too
_RARE = 5  # rows of the sample


class Teaching(NamedTuple):
    queries: Table | None = None
    labels: pa.Table | None = None  # as `read_labels` takes them

    def as_stored(self) -> tuple[pa.Table | None, pa.Table | None]:
        """The sample, thinned, and the answered labels."""
        labels = self.labels
        if labels is not None:
            labels = labels.filter(labels["is_match"].is_valid())
            columns = [as_text(labels["a_id"]), as_text(labels["b_id"]), labels["is_match"]]
            labels = pa.Table.from_arrays(columns, ["a_id", "b_id", "is_match"])
            labels = labels.sort_by([("a_id", "ascending"), ("b_id", "ascending")])
        if self.queries is None:
            return None, labels
        rows = as_rows(self.queries)
        kept = np.zeros(len(rows), np.bool_) if labels is None else to_flags(pc.is_in(rows[ID], labels["a_id"]))
        kept[evenly(len(rows), MOST_SAMPLED)] = True
        return rows.filter(to_arrow(kept)), labels


def without_rows(writer: Writer, index: StoredIndex, facts: Facts, removed: Table) -> Facts:
    """With no label that names a removed row, and no row in the sample that could describe the same thing."""
    labels = None if facts.labels is None else read_rows(index.name, facts, facts.labels)
    queries, gone = index.sample_of_queries(), as_text(removed.ids)
    if queries is not None:
        alike = _alike(index, queries, removed)
        if labels is not None:
            matches = labels.filter(pc.and_(labels["is_match"], pc.is_in(labels["b_id"], gone)))
            alike |= to_flags(pc.is_in(queries.ids, as_text(matches["a_id"])))
        if alike.any():
            facts = facts._replace(queries=writer.put_rows("queries", as_rows(queries).filter(to_arrow(~alike))))
    if labels is not None:
        gone_from_a = gone if queries is None else as_text(queries.ids).filter(to_arrow(alike))
        left = labels.filter(pc.invert(pc.or_(pc.is_in(labels["a_id"], gone_from_a), pc.is_in(labels["b_id"], gone))))
        facts = facts if len(left) == len(labels) else facts._replace(labels=writer.put_rows("labels", left))
    return facts


def _alike(index: StoredIndex, queries: Table, removed: Table) -> Flags:
    """The queries that have a rare value of a removed row in any column, or that the matcher finds near one."""
    alike = np.zeros(len(queries), np.bool_)
    values = [column.values for column in read_columns(removed.with_others())]
    for column in read_columns(queries):
        is_shared = to_flags(pc.is_in(column.values, pa.concat_arrays([column.values[:0], *values])))
        alike |= np.append(is_shared & (column.counts() <= _RARE), False)[column.codes]
    if layout := index.layout(layout_key(queries, None)):
        task = read_task((layout.schema._replace(exact=()), queries), (index.model.schema._replace(exact=()), removed))
        space = Workspace(task, replace(index.options, index="b", exact=None, k=8), stats=index.model.stats)
        near = judge(layout.frozen.model, space.comparer, space.candidates.pairs, _COULD_MATCH)
        alike |= np.isin(task.a_records, near.a)
    return alike
