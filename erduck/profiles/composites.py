"""Finds columns that hold one value between them: a latitude and a longitude, or a year, a month and a day."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import encode, text_scalar
from erduck.profiles.columns import Column, Reading, joined, read_again
from erduck.profiles.patterns import Sample
from erduck.profiles.spelling import Kind, magnitudes
from erduck.tables import Table

COORDINATES, DATE_PARTS = "coordinates", "date parts"

_NORTH, _EAST = (
    re.compile(r"(?<![a-z])lat(itude)?(?![a-z])"),
    re.compile(r"(?<![a-z])(lon|lng|long|longitude)(?![a-z])"),
)
_DATE_PARTS = {"year": (1500, 2100), "month": (1, 12), "day": (1, 31)}
_FITTING = 0.95  # of a column's values must lie in a part's range; the rest are typing errors
_TELLING_ROWS = 30  # fewer could fill a range by chance, so there the columns' names must say what they hold


def with_composites(columns: list[Column], kinds: dict[str, Kind]) -> list[Column]:
    """The columns, with the parts of each position and date made one. `kinds` has what the user said."""
    numeric = [column for column in columns if column.kind in ("code", "quantity") and len(column.values)]
    said = {kind: [c for c in numeric if kinds.get(c.name.lower()) == kind] for kind in ("position", "date")}
    free = [column for column in numeric if column.name.lower() not in kinds]
    found = [_position(*pair) for pair in _coordinate_pairs(said["position"] or free, bool(said["position"]))]
    if parts := _date_parts(said["date"] if len(said["date"]) == 3 else free):
        found.append(composite(parts, DATE_PARTS))
    taken = {part.name for composite in found for part in composite.parts}
    return [column for column in columns if column.name not in taken] + found


def read_as(table: Table, reading: Reading) -> Column:
    """A column, or several as one, as they were once read."""
    if not reading.parts:
        return read_again(table, reading)
    parts = [read_as(table, part) for part in reading.parts]
    if reading.notation in (COORDINATES, DATE_PARTS):
        return composite(parts, reading.notation)
    return joined(parts, reading.notation)


def _coordinate_pairs(columns: list[Column], declared: bool) -> list[tuple[Column, Column, bool]]:
    """Latitude, longitude, and whether it is sure which is which."""
    angles = [c for c in columns if (declared or c.kind == "quantity") and _share_within(c, -180, 180) >= _FITTING]
    north, east = ({hint.sub("", _words(c)): c for c in angles if hint.search(_words(c))} for hint in (_NORTH, _EAST))
    if named := [(north[rest], east[rest], True) for rest in sorted(north.keys() & east.keys())]:
        return named
    precise = [c for c in angles if declared or Sample(c.values).share(r"\.\d{4}") > 0.5]
    if len(precise) != 2:
        return []
    one, other = sorted(precise, key=lambda column: (_share_within(column, -90, 90) < _FITTING, column.name.lower()))
    return [(one, other, _share_within(other, -90, 90) < _FITTING)] if _share_within(one, -90, 90) >= _FITTING else []


def _position(north: Column, east: Column, is_sure: bool) -> Column:
    found = composite([north, east], COORDINATES)
    if is_sure:
        return found
    other = composite([east, north], COORDINATES)
    return replace(found, other_reading=replace(other, name=found.name, source=found.source, parts=found.parts))


def _date_parts(columns: list[Column]) -> list[Column]:
    """The one column that fits each part, if every part has one."""
    small = [column for column in columns if column.kind == "code" and len(column.values) < 700]
    parts = []
    for name, (low, high) in _DATE_PARTS.items():
        fitting = [column for column in small if _share_within(column, low, high) >= _FITTING]
        chosen = [column for column in fitting if name in column.name.lower()] or [
            column
            for column in fitting
            if len(column.codes) >= _TELLING_ROWS and (name == "year" or _fills(column, high))
        ]
        if len(chosen) != 1:
            return []
        parts += chosen
        small = [column for column in small if column is not chosen[0]]
    return parts


def _fills(column: Column, highest: int) -> bool:
    """Months and days are spread evenly, where volumes, ratings and counts favour low numbers."""
    return 0.3 < _share_within(column, 1, highest // 2) < 0.7 and _share_within(column, 0.85 * highest, highest) > 0


def composite(parts: list[Column], notation: str) -> Column:
    kind: Kind = "position" if notation == COORDINATES else "date"
    if kind == "position":
        texts = pc.binary_join_element_wise(*(column.texts() for column in parts), text_scalar(" "))
    else:
        texts = _date(parts)
    name, source = " + ".join(part.name for part in parts), parts[0].source
    reading = Reading(name, source, kind, notation, tuple(part.reading for part in parts))
    return Column(name, source, *encode(texts), kind, parts=tuple(parts), reading=reading)


def _date(parts: list[Column]) -> pa.Array:
    """A missing part is written as zeros, so that the others still count."""
    digits = [
        pc.ascii_lpad(pc.coalesce(c.texts(), text_scalar("")), n, "0") for c, n in zip(parts, (4, 2, 2), strict=True)
    ]
    texts = pc.binary_join_element_wise(*digits, text_scalar(""))
    return pc.if_else(pc.match_like(texts, "0" * 8), pa.nulls(len(texts), texts.type), texts)


def _words(column: Column) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.name).lower()


def _share_within(column: Column, low: float, high: float) -> float:
    numbers: NDArray = magnitudes(
        column.texts(np.arange(0, len(column.codes), 1 + len(column.codes) // 2000)).drop_null(), "code"
    )
    return float(((low <= numbers) & (numbers <= high)).sum() / max(len(numbers), 1))
