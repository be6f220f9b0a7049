"""What an index's last changes returned, so that a statement that failed after its change can be run again."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import as_text, contiguous, take, to_arrow, to_numpy
from erduck.indexes.files import Facts, Writer, read_rows
from erduck.indexes.segments import NO_ENTITY
from erduck.store import Damaged

MOST_RECEIPTS = 16


class Changed(NamedTuple):
    id: pa.Array
    entity_id: pa.Array
    previous_id: pa.Array

    @classmethod
    def of(cls, ids: pa.Array | pa.ChunkedArray, entity_ids: NDArray, previous_ids: NDArray) -> "Changed":
        return cls(as_text(ids), *(to_arrow(own, own == NO_ENTITY) for own in (entity_ids, previous_ids)))


def recalled(writer: Writer, facts: Facts, call: str, ids: pa.Array) -> Changed:
    """What the call with that digest returned when it made its change, or no rows. `ids` are the call's."""
    if (file := dict(facts.receipts).get(call)) is None:
        return Changed.of(ids[:0], *np.empty((2, 0), np.int64))
    rows = read_rows(writer.name, facts, file)
    named = pc.coalesce(contiguous(rows["id"]), take(as_text(ids), to_numpy(rows["place"])))
    return Changed(named, *(contiguous(rows[name]) for name in Changed._fields[1:]))


def with_receipt(writer: Writer, facts: Facts, call: str, changed: Changed, removed: pa.Array) -> Facts:
    """A removed id is kept only as its place among the call's, and leaves the earlier receipts."""
    removed, kept = as_text(removed), []
    for earlier, file in [receipt for receipt in facts.receipts if receipt[0] != call][1 - MOST_RECEIPTS :]:
        with suppress(Damaged):  # the rows are whole without it
            if len(removed):
                rows = read_rows(writer.name, facts, file)
                left = rows.filter(pc.invert(pc.is_in(rows["id"], removed)))
                file = file if len(left) == len(rows) else writer.put_rows("receipt", left)
            kept.append((earlier, file))
    place = pc.index_in(changed.id, removed)
    ids = pc.if_else(place.is_null(), changed.id, pa.nulls(len(place), changed.id.type))
    # Taking the rows copies only the texts that are still used.
    own = [ids.take(to_arrow(np.arange(len(ids)))), *changed[1:], place]
    file = writer.put_rows("receipt", pa.Table.from_arrays(own, [*Changed._fields, "place"]))
    return facts._replace(receipts=(*kept, (call, file)))
