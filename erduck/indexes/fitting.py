"""Fits an index to its rows, and opens one, fitting it again first if another erduck wrote it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import to_arrow
from erduck.errors import ErduckError
from erduck.indexes.adoption import adopt_again
from erduck.indexes.files import STORE, Facts, Writer, derivation, read_facts, read_rows, writing
from erduck.indexes.layouts import layout_from_sample, layout_key
from erduck.indexes.segments import NO_ENTITY, PACKER, Adopted, Derived, IndexModel
from erduck.indexes.stored import StoredIndex, as_table, live_rows, stored_labels
from erduck.matching.fast.candidates import stored_views
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.pooling import profile_fields
from erduck.matching.fast.workspace import worth_of
from erduck.options import Options
from erduck.pipeline import dedupe, find_entities, read_labels
from erduck.pipeline.jobs import prepared, taught
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import level_correction
from erduck.pipeline.rules import check_labels
from erduck.profiles.records import encode
from erduck.profiles.rules import fillers_of, under_rules
from erduck.profiles.schema import Schema, read_task, rule_readings
from erduck.runtime import notify, stage
from erduck.store import Damaged
from erduck.tables import Table

_opened: dict[str, StoredIndex] = {}  # the last one, so that look-ups in a row map its files once


def open_index(name: str, writer: Writer | None = None) -> StoredIndex:
    """`writer` is the caller's, if it holds the lock."""
    while True:
        facts = read_facts(name)
        cause = "for this version of erduck"
        if facts.derived_by == derivation():
            try:
                return _checked_or_opened(name, facts)
            except Damaged:
                cause = "as a file that derives from them is damaged"
                if read_facts(name) != facts:  # a writer has just replaced those files
                    continue
        forget_opened()
        if writer:
            _rebuild(writer, facts, cause)
        else:
            with writing(name) as own:
                _rebuild(own, facts, cause)


def _checked_or_opened(name: str, facts: Facts) -> StoredIndex:
    if (index := _opened.get(str(STORE.path(name)))) and index.facts == facts:
        index.check()
        return index
    forget_opened()
    index = _opened[str(STORE.path(name))] = StoredIndex(name, facts)
    return index


def forget_opened() -> None:
    """A deleted file keeps its place on the disk for as long as it is mapped."""
    _opened.clear()


def _rebuild(writer: Writer, facts: Facts, cause: str) -> None:
    if read_facts(writer.name) == facts:
        rows, states = live_rows(writer.name, facts, facts.segments)
        for file in filter(None, (facts.queries, facts.labels)):
            read_rows(writer.name, facts, file)
        notify(f"fitting the index {writer.name!r} again from its rows, {cause}")
        adopted = None
        if "matcher" in facts.options:
            try:
                adopted = adopt_again(facts, as_table(writer.name, rows, facts.types))
            except ErduckError as error:  # its rows must stay in reach
                notify(f"the index learns from its own rows from now on, as its model cannot serve: {error}")
                facts = facts._replace(options={key: own for key, own in facts.options.items() if key != "matcher"})
        writer.commit(fitted(writer, facts, rows, states, adopted))


def fitted(
    writer: Writer, facts: Facts, rows: pa.Table, states: NDArray[np.int64] | None, adopted: Adopted | None
) -> Facts:
    """Write the rows as one segment with a new model. With no `states`, find their entities if the index has any."""
    table = replace(as_table(writer.name, rows, facts.types), notations=facts.notations)
    options, frozen = Options(**facts.options), None
    if adopted:
        schema = adopted.schemas[0].in_notations(facts.notations)
        task = read_task((schema, table), by_hash=False)
        task = under_rules([table], task, options, rule_readings(schema), adopted.fillers)
        frozen = adopted.frozen if facts.has_entities else None
        if frozen and states is None:
            states = dedupe(table, options).entity_id
    else:
        task = prepared(table, None, options)
        if facts.has_entities:
            known = None if facts.queries else stored_labels(writer.name, facts, table, table)
            labels = None if known is None else read_labels(known, within=True)
            check_labels(task, labels, [table])
            matcher = FastMatcher.fit(task, options)
            whole = taught(task, matcher, options, labels)
            task = matcher.task
            frozen = matcher.frozen().taught(level_correction(matcher.score, record_labels(task, labels)))
            states = find_entities(task, whole, options, labels).entity_id if states is None else states
            del matcher, whole
        schema = Schema.of(task)
    facts = facts._replace(fillers=fillers_of(task), notations=schema.shown_notations(table) | facts.notations)
    del task
    stage("counting terms")
    task = read_task((schema, table))
    records, stats = encode(task)
    worth = worth_of(profile_fields(task, records, stats, np.zeros(len(task.fields), np.bool_)))
    del records
    identifying = [at for at, (rule, _) in enumerate(options.rule_columns()) if rule == "identify"]
    views, stats = stored_views(task.a_count, worth, options), stats.with_a_query()
    model = IndexModel(schema, stats.at_least(adopted.stats) if adopted else stats, views, frozen, identifying, adopted)
    states = np.full(len(rows), NO_ENTITY) if states is None else states
    facts = facts._replace(
        rows=len(rows),
        segments=(put_segment(writer, rows, states, Derived.of(model, table, task)),),
        derived_by=derivation(),
        fitted_rows=len(rows),
        model=writer.put("model.raw", PACKER.packed(model)),
        layouts={},
    )
    return _with_sample(writer, facts, table)


def _with_sample(writer: Writer, facts: Facts, table: Table) -> Facts:
    index = StoredIndex(writer.name, facts)
    queries = index.sample_of_queries()
    if queries is None or not len(queries) or not len(table):
        return facts
    known = stored_labels(writer.name, facts, queries, table)
    layout = layout_from_sample(index, queries, table, None if known is None else read_labels(known, within=False))
    key = layout_key(queries, None)
    return facts._replace(layouts={key: writer.put("layout.raw", PACKER.packed(layout))})


def put_segment(writer: Writer, rows: pa.Table, states: NDArray[np.int64], derived: Derived) -> dict[str, str]:
    return {
        "rows": writer.put_rows("rows", rows),
        "states": put_states(writer, states),
        "derived": writer.put("derived.raw", PACKER.packed(derived)),
    }


def put_states(writer: Writer, states: NDArray[np.int64]) -> str:
    return writer.put_rows("states", pa.Table.from_arrays([to_arrow(states.astype(np.int64))], ["state"]))
