"""Reads coordinates, from one text or WKT, as `latitude longitude`, and measures the distance between two."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import text_scalar, to_numpy
from erduck.compiled import subroutine
from erduck.profiles.patterns import count_matching

EARTH_RADIUS = 6_371_009.0  # metres
METRES_PER_DEGREE = EARTH_RADIUS * np.pi / 180

_DEGREES = r"([-+]?\d{1,3}(?:\.\d+)?)"
_WKT = rf"^(?:srid=\d+;)? ?point ?z? ?\(? ?{_DEGREES} {_DEGREES}(?: [-\d.]+)? ?\)?$"
_PAIR = rf"^[(\[]? ?{_DEGREES}(?: ?[,;/] ?| ){_DEGREES}(?:; [-\d.]+)? ?[)\]]?$"
POSITION = rf"{_WKT}|^[(\[]? ?[-+]?\d{{1,3}}\.\d{{3,}}(?: ?[,;/] ?| )[-+]?\d{{1,3}}\.\d{{3,}}(?:; [-\d.]+)? ?[)\]]?$"
AXES = NORTH_FIRST, EAST_FIRST = "north first", "east first"


def read_positions(name: str, texts: pa.Array, order: str | None = None) -> dict[str, pa.Array]:
    """The likelier order of the two numbers first. WKT and GeoJSON begin with the longitude."""
    readings = {
        axes: pc.replace_substring_regex(pc.replace_substring_regex(texts, _PAIR, form), _WKT, r"\2 \1")
        for axes, form in zip(AXES, (r"\1 \2", r"\2 \1"), strict=True)
    }
    if order is None and count_matching(texts, _WKT):
        order = NORTH_FIRST
    elif order is None and name.endswith(".coordinates"):
        order = EAST_FIRST
    if order:
        return {order: readings[order]}
    possible = {axes: found for axes, found in readings.items() if not (abs(read_degrees(found)[0]) > 90).any()}
    return possible or {NORTH_FIRST: readings[NORTH_FIRST]}


def read_degrees(texts: pa.Array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Latitudes and longitudes, with NaN for what is no position."""
    parts = pc.extract_regex(texts, r"^\+?(?P<north>-?\d+(?:\.\d+)?) \+?(?P<east>-?\d+(?:\.\d+)?)$")
    north, east = (
        to_numpy(pc.coalesce(part.cast(pa.large_string()), text_scalar("nan")), np.float64) for part in parts.flatten()
    )
    return north, east


def in_space(north: NDArray, east: NDArray) -> NDArray[np.float64]:
    """Position by axis, in metres from the Earth's centre."""
    north, east = np.radians(north), np.radians(east)
    return EARTH_RADIUS * np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=1)


@subroutine
def metres_between(north: float, east: float, other_north: float, other_east: float) -> float:
    """Along the great circle."""
    half_sines = np.sin(np.radians(north - other_north) / 2), np.sin(np.radians(east - other_east) / 2)
    chord = half_sines[0] ** 2 + np.cos(np.radians(north)) * np.cos(np.radians(other_north)) * half_sines[1] ** 2
    return 2 * np.degrees(np.arcsin(np.sqrt(min(chord, 1.0)))) * METRES_PER_DEGREE
