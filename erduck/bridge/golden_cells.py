"""How er_golden takes one text column under one rule: as dates, as amounts or as text, or not at all."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import encode, take, to_flags
from erduck.bridge.parameters import shown
from erduck.bridge.sql_text import literal
from erduck.bridge.written_values import Reading, as_amounts, as_dates, date_format
from erduck.errors import ErduckError
from erduck.profiles.dates import ORDERS
from erduck.profiles.folding import fold, is_placeholder
from erduck.runtime import notify
from erduck.tables import Flags, Ints


class Cells(NamedTuple):
    column: str
    rule: str  # min, max, sum or newest_by
    texts: pa.Array
    entities: Ints


def read_cells(cells: Cells) -> Reading | None:
    """A place and an amount for each cell, or None if the column is to be ordered as text."""
    codes, distinct = encode(cells.texts)
    folded = fold(distinct)
    for kind, read in (("dates", as_dates), ("numbers", as_amounts))[cells.rule == "sum" :]:
        readings = {notation: _by_cell(reading, codes) for notation, reading in read(folded).items()}
        if not readings:
            continue
        first, *others = readings.values()
        is_read = first.places >= 0
        is_stray = ~is_read & ~to_flags(is_placeholder(folded))[codes]
        if cells.rule == "sum" and is_stray.any():
            raise ErduckError(
                f"The rule 'sum' needs numbers, but the column {shown(cells.column)} holds "
                f"{shown(_example(cells, is_stray))}. Correct that, or give the column another rule."
            )
        if is_read.sum() < is_stray.sum():
            continue
        if others and (differs := _differences(cells, first, others[0])).any():
            raise _ambiguous(cells, kind, differs)
        if is_stray.any():
            notify(
                f"{cells.rule} takes the column {shown(cells.column)} as {kind}, and passes over {is_stray.sum():,} "
                f"of its {len(codes):,} values, such as {shown(_example(cells, is_stray))}"
            )
        return first
    if cells.rule == "newest_by":
        notify(
            f"newest_by orders the column {shown(cells.column)} as text, since values such as "
            f"{shown(_example(cells, is_stray))} are neither whole dates nor numbers. If that is wrong, cast it"
        )
    return None


def _by_cell(reading: Reading, codes: Ints) -> Reading:
    places = reading.places[codes]
    return Reading(places, None if reading.amounts is None else take(reading.amounts, np.where(places < 0, -1, codes)))


def _differences(cells: Cells, one: Reading, other: Reading) -> Flags:
    """The cells that fare differently under the two readings."""
    if cells.rule == "sum":
        return to_flags(pc.not_equal(one.amounts, other.amounts))
    return _standings(cells, one.places) != _standings(cells, other.places)


def _standings(cells: Cells, places: Ints) -> NDArray:
    """How many of its entity's cells come before each. Under min and max, only whether any does."""
    last = int(places.max()) + 1
    firsts = cells.entities.astype(np.int64) * (last + 1)
    keys = firsts + np.where(places < 0, last, places if cells.rule == "min" else last - 1 - places)
    ordered = np.sort(keys)
    before = np.searchsorted(ordered, keys) - np.searchsorted(ordered, firsts)
    return before if cells.rule == "newest_by" else before > 0


def _ambiguous(cells: Cells, kind: str, differs: Flags) -> ErduckError:
    name = '"' + cells.column.replace('"', '""') + '"'
    if kind == "dates":
        is_open = to_flags(pc.match_substring_regex(cells.texts, r"^\D*(0?\d|1[0-2])[-/. ]+(0?\d|1[0-2])[-/. ]"))
        example = _example(cells, differs & is_open if (differs & is_open).any() else is_open)
        doubt = "has the day or the month first"
        casts = [f"strptime({name}, {literal(date_format(example, order))})" for order in ORDERS]
    else:
        is_open = to_flags(pc.match_substring_regex(cells.texts, r"^\D*\d{1,3}[.,]\d{3}\D*$"))
        example = _example(cells, differs & is_open if (differs & is_open).any() else differs)
        doubt = "has a decimal point or a decimal comma"
        casts = [f"replace({name}, ',', '')::DOUBLE", f"replace(replace({name}, '.', ''), ',', '.')::DOUBLE"]
    return ErduckError(
        f"The values of the column {shown(cells.column)} do not settle whether {shown(example)} {doubt}, and "
        f"{cells.rule} depends on it. Pass a view that casts the column, with {casts[0]} or with {casts[1]}."
    )


def _example(cells: Cells, among: Flags) -> str:
    """The least, as the cells arrive in any order."""
    return pc.min(take(cells.texts, np.flatnonzero(among))).as_py()
