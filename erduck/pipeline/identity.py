"""Entity ids that last from one run to the next."""

import hashlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import as_text, take, text_buffers, to_arrow, to_numpy
from erduck.clustering import Entities, cluster_links
from erduck.errors import ErduckError
from erduck.pairs import Scored, pair_keys, pairs_of
from erduck.pipeline.copies import Units
from erduck.runtime import notify
from erduck.tables import Ints, Table

EntityIds = NDArray[np.int64]

# New ids have 15 digits: far from the 1, 2, 3 of a run without `previous`, and exact in a double or a spreadsheet.
_LEAST_NEW_ID, _NEW_ID_RANGE = 10**14, 8 * 10**14


class Previous(NamedTuple):
    """An earlier output, with -1 as the row number of a row that has gone."""

    row: Ints
    entity_id: EntityIds

    def by_row(self, count: int) -> pa.Int64Array:
        here = np.flatnonzero(self.row >= 0)
        position = np.full(count, -1)
        position[self.row[here]] = here
        return take(to_arrow(self.entity_id), position)


def read_previous(table: pa.Table) -> Previous:
    """Check an earlier output given as `row` (NULL if gone), `id` as text, and `entity_id`."""
    table = table.filter(pc.is_valid(table["entity_id"]))
    rows = to_numpy(table["row"].combine_chunks(), np.int32)
    previous = Previous(rows, to_numpy(table["entity_id"].combine_chunks(), np.int64))
    here = np.flatnonzero(rows >= 0)
    if len(rows) and not len(here):
        notify(f"none of the {len(rows):,} previous rows is in the input, so every entity gets a new id")
    repeated = here[np.bincount(rows[here])[rows[here]] > 1]
    if len(repeated):
        example = table["id"][repeated[np.argmin(rows[repeated])]].as_py()
        raise ErduckError(f"The previous table holds the id '{example}' more than once. Pass the output of one run.")
    return previous


def favour_previous(edges: Scored, units: Units, previous: Previous, inertia: float) -> Scored:
    """Tilt each pair of old rows towards its earlier decision, so that close calls do not flip from run to run."""
    here = previous.row >= 0
    old = np.full(len(units.record), -1, np.int32)
    numbers = np.unique(previous.entity_id[here], return_inverse=True)[1].astype(np.int32)
    np.maximum.at(old, units.of_row[previous.row[here]], numbers)
    a, b = old[edges.a], old[edges.b]
    tilted = edges.score * np.exp(np.where(a == b, np.float32(inertia), np.float32(-inertia)))
    is_old = (a >= 0) & (b >= 0) & (inertia > 0)
    return edges._replace(score=np.where(is_old, tilted / (tilted + (1 - edges.score)), edges.score))


def carry_ids(entities: Entities, previous: Previous, table: Table, salt: int = 0) -> Entities:
    """Pair old ids off with new entities, most shared rows first. The other entities get ids never used before.

    Where `previous` is only a part of the old entities, a `salt` that is new each time keeps new ids from recurring.
    """
    cluster = (entities.entity_id - 1).astype(np.int32)
    old_ids, old = np.unique(previous.entity_id, return_inverse=True)
    here = previous.row >= 0
    keys, shared_rows = np.unique(pair_keys(old[here], cluster[previous.row[here]]), return_counts=True)
    heirs = cluster_links(Scored(*pairs_of(keys), shared_rows.astype(np.float32)), "umc", 1)

    first_rows = np.unique(cluster, return_index=True)[1]
    ids, is_new = np.zeros(len(first_rows), np.int64), np.ones(len(first_rows), np.bool_)
    ids[heirs.b], is_new[heirs.b] = old_ids[heirs.a], False
    ids[is_new] = _new_ids(table, first_rows[is_new], old_ids, salt)
    return Entities(ids[cluster], entities.score)


def _new_ids(table: Table, first_rows: NDArray[np.integer], old_ids: EntityIds, salt: int) -> EntityIds:
    """A block of ids at a place drawn from the old ids and the new entities' values.

    Counting on from the greatest old id would reuse a retired one, of which the previous output holds no trace.
    """
    digest = hashlib.sha256(old_ids.astype("<i8").tobytes() + first_rows.astype("<i8").tobytes())
    digest.update(str(salt or "").encode())
    for name in sorted(table.columns.column_names):
        data, starts = text_buffers(as_text(table.columns[name]).take(to_arrow(first_rows)).drop_null())
        digest.update(data[starts[0] : starts[-1]].data)
    while True:
        start = _LEAST_NEW_ID + int.from_bytes(digest.digest()) % _NEW_ID_RANGE
        if not np.any((old_ids >= start) & (old_ids < start + len(first_rows))):
            return start + np.arange(len(first_rows))
        digest.update(b"again")
