"""Ids, which arrive as text: their order, and the form in which tables refer to them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import to_arrow, to_numpy
from erduck.tables import Ints

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT")
_FRACTION = re.compile(r"DOUBLE|FLOAT|DECIMAL\(\d+,\s?\d+\)")
_HUGE = re.compile(r"UBIGINT|U?HUGEINT|BIGNUM")


def keys(ids: pa.Array, sql_type: str) -> pa.Array:
    """Ids as the macro __er_key writes them."""
    return pc.replace_substring_regex(ids, r"(\.\d*[1-9])0+$|\.0+$", r"\1") if _FRACTION.fullmatch(sql_type) else ids


def positions(wanted: pa.Array | pa.ChunkedArray, ids: pa.Array, once: bool = False) -> Ints:
    """Where each is among the ids, or -1. One that is not there as written may differ by the spaces around it.

    `once` says that no id is wanted twice, so that an id that was found as written is not found again.
    """
    found = to_numpy(pc.index_in(wanted, value_set=ids))
    missing = np.flatnonzero(found < 0)
    if len(missing):
        lost = wanted.take(to_arrow(missing))
        bare = pc.utf8_trim_whitespace(lost)  # a CSV file may have a space after each comma
        # er_review's flat form may have put an apostrophe first.
        unquoted = [pc.replace_substring_regex(texts, "^'", "") for texts in (lost, bare)]
        near = to_numpy(pc.coalesce(*(pc.index_in(texts, value_set=ids) for texts in (unquoted[0], bare, unquoted[1]))))
        if (near < 0).any() and not (bare_ids := pc.utf8_trim_whitespace(ids)).equals(ids):
            first, last = (to_numpy(pc.index_in(bare, value_set=texts)) for texts in (bare_ids, bare_ids[::-1]))
            near = np.where((near < 0) & (first + last == len(ids) - 1), first, near)  # only if just one id fits
        found[missing] = np.where(once & np.isin(near, found), -1, near)
    return found


def in_id_order(ids: pa.Array, sql_type: str) -> tuple[NDArray[np.int64] | None, int | None]:
    """The positions that sort the ids (None if they are sorted), and the position of the least repeated one."""
    sortable = ids.cast(pa.int64()) if _INTEGER.fullmatch(sql_type) else ids
    if _FRACTION.fullmatch(sql_type) or _HUGE.fullmatch(sql_type):
        # The text breaks ties between numbers that a double cannot tell apart.
        both = pa.Table.from_arrays([ids.cast(pa.float64()), ids], ["number", "text"])
        order = to_numpy(pc.sort_indices(both, [("number", "ascending"), ("text", "ascending")]))
    elif pc.all(pc.less(sortable[:-1], sortable[1:]), min_count=0).as_py():
        return None, None
    else:
        order = to_numpy(pc.sort_indices(sortable))
    ordered = sortable.take(to_arrow(order))
    repeats = pc.indices_nonzero(pc.equal(ordered[:-1], ordered[1:]))
    return order.astype(np.int64), int(order[repeats[0].as_py()]) if len(repeats) else None


def ranks(ids: pa.Array, sql_type: str) -> NDArray[np.int32]:
    """Number the distinct ids in id order."""
    encoded = ids.dictionary_encode()
    order = in_id_order(encoded.dictionary, sql_type)[0]
    numbers = to_numpy(encoded.indices)
    return numbers if order is None else np.argsort(order).astype(np.int32)[numbers]
