"""Brings an index's entities up to date, by deduplicating only the rows that a change can affect."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from erduck.indexes.ruling import ruled_task, sharing_a_key
from erduck.indexes.search import Batch
from erduck.indexes.segments import NO_ENTITY
from erduck.indexes.stored import StoredIndex, stored_labels
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.scores import Learned
from erduck.pipeline import Previous, find_entities, read_labels
from erduck.pipeline.identity import carry_ids
from erduck.tables import Ints

_PLAUSIBLE = -6.0  # the logit from which a new row could join an entity, or change who else does


def updated_states(index: StoredIndex, new_rows: Ints, vacated: NDArray[np.int64]) -> NDArray[np.int64]:
    """`new_rows` have no entity, or that of the row that they replaced. `vacated` entities have lost a row or key."""
    model, states = index.model, index.states.copy()
    assert model.entities is not None
    unsettled = np.union1d(_rows_of(states, vacated), new_rows).astype(np.int32)
    batch = Batch(index, model.schema, index.table(unsettled))
    near = batch.judged(model.entities.model, batch.neighbours())
    rows, related = unsettled[:0], np.append(batch.rows_of(near.b[near.logit > _PLAUSIBLE])[1], unsettled)
    while len(further := np.setdiff1d(np.append(_rows_of(states, states[related]), related), rows)):
        # A row that a rule has kept from those with its key may be free to join them now.
        rows, related = np.union1d(rows, further), sharing_a_key(index, further)
    table = index.table(rows)
    options = replace(index.options, budget=model.views[0].scheme.budget, align=None, matcher="fast")
    task = ruled_task(index, options, (model.schema, table))
    known = None if index.facts.queries else stored_labels(index.name, index.facts, table, table)
    old = np.flatnonzero(states[rows] > NO_ENTITY).astype(np.int32)
    previous = Previous(old, states[rows[old]])
    matcher = FastMatcher.of_learned(task, options, Learned(model.stats, model.entities))
    labels = None if known is None else read_labels(known, within=True)
    entities = find_entities(task, matcher, options, labels, previous)
    states[rows] = carry_ids(entities, previous, table, salt=index.facts.revision).entity_id
    return states


def _rows_of(states: NDArray[np.int64], entities: NDArray[np.int64]) -> Ints:
    return np.flatnonzero(np.isin(states, entities[entities > NO_ENTITY])).astype(np.int32)
