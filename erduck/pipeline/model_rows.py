"""The rows that a saved model keeps: a sample to be fitted on again, and those that its labels name."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, evenly, json_objects, take, text_scalar, to_arrow, to_flags, to_numpy
from erduck.clustering.graph import components
from erduck.matching.protocol import Matcher
from erduck.pairs import Labels, lower_first, pair_keys
from erduck.pipeline.labels import read_labels
from erduck.tables import Ints, Table

MOST_SAMPLED = 40_000  # rows of all tables, beside the labelled ones


def sampled_rows(matcher: Matcher, labels: Labels | None) -> list[Ints]:
    """By table. Whole clusters are drawn, so that a row has its matches in the sample as often as in the job."""
    task, found = matcher.task, matcher.candidates()
    found = found.take(found.score >= 0.5)
    first = components(len(task.cells), found.a, found.b + np.int32(task.b_start))
    sides = [(task.a_records, 0), (task.b_records, task.b_start)][: len(task.sides)]
    stride = -(-sum(len(records) for records, _ in sides) // MOST_SAMPLED)
    is_drawn = np.append(np.unique(first, return_inverse=True)[1] % max(stride, 1) == 0, stride <= 1)
    drawn = [np.flatnonzero(is_drawn[np.where(records < 0, -1, records + start)]) for records, start in sides]
    a, b, _ = labels or Labels.none()
    labelled = [np.append(a, b)] if task.within else [a, b]
    return [
        np.union1d(rows[evenly(len(rows), MOST_SAMPLED)], own).astype(np.int32)
        for rows, own in zip(drawn, labelled, strict=True)
    ]


def row_keys(tables: Sequence[Table], columns: Sequence[Sequence[str]]) -> list[pa.Array]:
    """By table, as text: its number, and each row's id and values. An id alone may mean another row next time."""
    keys = []
    for number, (table, names) in enumerate(zip(tables, columns, strict=True)):
        ids, whole = table.ids or pa.nulls(len(table), pa.large_string()), table.with_others().columns
        parts = [pa.repeat(text_scalar(str(number)), len(table)), ids, *(whole[name] for name in names)]
        keys.append(json_objects(pa.Table.from_arrays(parts, [*map(str, range(len(parts)))])))
    return keys


def as_kept(labels: Labels, sampled: list[Ints], keys: list[pa.Array]) -> pa.Table:
    """With each row's place in the sample, and its key."""
    columns = {"is_match": to_arrow(labels.is_match)}
    for side, rows, at in (("a", labels.a, 0), ("b", labels.b, -1)):
        columns |= {side: to_arrow(np.searchsorted(sampled[at], rows)), f"{side}_key": take(keys[at], rows)}
    return pa.Table.from_arrays([*columns.values()], [*columns])


def in_sample(kept: pa.Table) -> Labels:
    return Labels(to_numpy(kept["a"], np.int32), to_numpy(kept["b"], np.int32), to_flags(kept["is_match"]))


def with_kept(given: Labels | None, kept: pa.Table, tables: Sequence[Table], keys: list[pa.Array]) -> Labels | None:
    """The given labels, and the kept ones of other pairs whose rows are here unchanged."""
    a, b = (to_numpy(pc.index_in(kept[f"{side}_key"], keys[at]), np.int32) for side, at in (("a", 0), ("b", -1)))
    own, within = given or Labels.none(), len(tables) == 1
    answered, pairs = (pair_keys(*(lower_first(x, y) if within else (x, y))) for x, y in ((own.a, own.b), (a, b)))
    usable = (a >= 0) & (b >= 0) & ~np.isin(pairs, answered)
    if not usable.any():
        return given
    labels = Labels._make(map(np.append, own, (a[usable], b[usable], to_flags(kept["is_match"])[usable])))
    columns = {name: to_arrow(column) for name, column in labels._asdict().items()}
    for side, rows, table in (("a", labels.a, tables[0]), ("b", labels.b, tables[-1])):
        columns[f"{side}_id"] = take(as_text(table.ids), rows) if table.ids else columns[side]
    return read_labels(pa.Table.from_arrays([*columns.values()], [*columns]), within)
