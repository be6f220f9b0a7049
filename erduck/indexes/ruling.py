"""An index's rules, for any of its rows: read as at the fit, and with the fillers that all its rows have shown."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import take
from erduck.hashing import hash_texts
from erduck.indexes.stored import StoredIndex
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import Task
from erduck.profiles.columns import column_names
from erduck.profiles.fillers import LEAST_ROWS, without_evidence
from erduck.profiles.rules import fillers_of, under_rules
from erduck.profiles.schema import Schema, read_task, rule_readings
from erduck.tables import Ints, Table

Fillers = list[list[int]]  # by rule, the hashes of the values that identify nobody
_SAMPLED_ROWS = 2_000


def ruled_task(index: StoredIndex, options: Options, *sides: tuple[Schema, Table], learns: bool = False) -> Task:
    task, readings = read_task(*sides, by_hash=False), rule_readings(*(schema for schema, _ in sides))
    known = () if learns else index.facts.fillers
    return under_rules([table for _, table in sides], task, options, readings, known, finds_fillers=learns)


def without_fillers(index: StoredIndex, schema: Schema, table: Table, task: Task) -> Task:
    """A filler is no evidence either."""
    for rule in (rule for rule in index.model.identifying if index.facts.fillers[rule]):
        is_filler = np.isin(hash_texts(schema.rule_texts(table, rule)), index.facts.fillers[rule])
        task = without_evidence(task, is_filler, {*column_names(schema.rules[rule])})
    return task


def identified(index: StoredIndex, schema: Schema, table: Table) -> Pairs:
    """Rows of the table, with the stored rows that share a cleaned value with them in an `identify` column."""
    found = [index.with_keys(texts, at) for at, texts in enumerate(_keys(index, schema, table))]
    pairs = Pairs(*map(np.concatenate, zip(Pairs(*np.empty((2, 0), np.int32)), *found, strict=True)))
    return pairs.take(index.is_live(pairs.b))


def sharing_a_key(index: StoredIndex, rows: Ints, least: int = 1) -> Ints:
    """The stored rows that share a value with these in an `identify` column, if at least so many have it."""
    found = [rows[:0]]
    for at, texts in enumerate(_keys(index, index.model.schema, index.table(rows))):
        pairs = index.with_keys(pc.unique(texts), at)
        pairs = pairs.take(index.is_live(pairs.b))
        found.append(pairs.b[np.bincount(pairs.a)[pairs.a] >= least])
    return np.unique(np.concatenate(found))


def updated_fillers(index: StoredIndex, new_rows: Ints) -> Fillers:
    """A value that the new rows have made common is judged beside the rows of a sample of the other values."""
    crowded = sharing_a_key(index, new_rows, LEAST_ROWS)
    if not len(crowded):
        return index.facts.fillers
    usual = [keys.rows[keys.hashes != 1][:_SAMPLED_ROWS] for keys in index.segments[0].derived.identifying]
    rows = np.unique(np.concatenate([crowded, *usual]))
    task = ruled_task(index, index.options, (index.model.schema, index.table(rows[index.is_live(rows)])), learns=True)
    return [sorted({*old, *new}) for old, new in zip(index.facts.fillers, fillers_of(task), strict=True)]


def under_other_fillers(index: StoredIndex, before: StoredIndex) -> Ints:
    """The rows whose value has become a filler since then, or has ceased to be one."""
    found = [np.empty(0, np.int32)]
    for at, rule in enumerate(index.model.identifying):
        if changed := [*{*index.facts.fillers[rule]} ^ {*before.facts.fillers[rule]}]:
            for segment, start in zip(index.segments, index.row_starts, strict=False):
                keys = segment.derived.identifying[at]
                found.append(keys.rows[np.isin(keys.hashes, changed)] + np.int32(start))
    return np.concatenate(found)


def _keys(index: StoredIndex, schema: Schema, table: Table) -> list[pa.Array]:
    """By `identify` column, with NULL for no value and for a filler."""
    found = []
    for rule in index.model.identifying:
        texts = schema.rule_texts(table, rule)
        is_key = ~np.isin(hash_texts(texts), [1, *index.facts.fillers[rule]])
        found.append(take(texts, np.where(is_key, np.arange(len(texts)), -1)))
    return found
