"""Dates and amounts that are written as text, read for er_golden to order them and add them up."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import text_scalar, to_arrow, to_flags, to_numpy
from erduck.bridge.ids import ranks
from erduck.profiles.dates import DATE, ORDERS
from erduck.profiles.numbers import COMMA_DECIMAL, MARKS, NUMBER, POINT_DECIMAL
from erduck.profiles.patterns import count_matching
from erduck.profiles.spelling import magnitudes, rewrite
from erduck.tables import Flags, Ints

_STRAYS = 0.05  # fewer values in the other notation than this share are slips, and more make a mixed column
_TWO_NUMBERS = r"^(?:[a-z]+,? )?(?P<first>\d\d?)[-/. ]+(?P<second>\d\d?)[-/. ]+\d"
_AFTER_THE_CLOCK = (
    r"\d:\d\d(?::\d\d)?(?P<fraction>\.\d+)? ?(?:[ap]m)? ?(?:z|utc|(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_SCIENTIFIC = r"^-?\d+(\.\d+)?e[-+]?\d\d?$"


class Reading(NamedTuple):
    """Each text's place in order, or -1 if it cannot be read, and for amounts its plain spelling."""

    places: Ints
    amounts: pa.Array | None = None


def as_dates(texts: pa.Array) -> dict[str, Reading]:
    """By each order of day and month that the folded texts leave open."""
    if not count_matching(texts, DATE):
        return {}
    numbers = pc.extract_regex(texts, _TWO_NUMBERS)
    first, second = (_part(numbers, name) for name in ("first", "second"))
    orders = _left_open(ORDERS, first > 12, second > 12) if first.any() else ORDERS[:1]
    # Matching has no use for fractions of a second or for zones, so its reader drops them.
    clock = pc.extract_regex(texts, _AFTER_THE_CLOCK)
    is_west = to_flags(pc.equal(clock.field("sign"), text_scalar("-")))
    zones = np.where(is_west, -60, 60) * (60 * _part(clock, "hours") + _part(clock, "minutes"))
    readings = {}
    for order in orders:
        seconds = np.round(magnitudes(rewrite(texts, order), "date") * 86400) - zones + _part(clock, "fraction")
        places = np.unique(seconds, return_inverse=True)[1]
        readings[order] = Reading(np.where(np.isnan(seconds), -1, places).astype(np.int32))
    return readings


def as_amounts(texts: pa.Array) -> dict[str, Reading]:
    """By each decimal mark that the folded texts leave open."""
    # A plus sign or two zeros would be taken for the start of a phone number.
    texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, r"(\D) | (\D)", r"\1\2"), r"^\+?0*(\d)", r"\1")
    digits = pc.replace_substring_regex(texts, r"^[^\d.,]+|[^\d]+$", "")
    point, comma = (_matches(digits, pattern) & _matches(texts, NUMBER) for pattern in (POINT_DECIMAL, COMMA_DECIMAL))
    point, comma = point & ~_matches(digits, "^0,"), comma & ~_matches(digits, r"^0\.")  # 0.125 is never 125
    is_scientific = _matches(texts, _SCIENTIFIC)
    by_point, by_comma = (rewrite(texts, mark) for mark in MARKS)
    readings = {}
    for mark in _left_open(MARKS, point & ~comma, comma & ~point):
        amounts = pc.if_else(to_arrow(comma & ~point if mark == MARKS[0] else comma), by_comma, by_point)
        amounts = pc.if_else(to_arrow(is_scientific), texts, amounts)
        has_its_sign = _matches(texts, "[-(]") == _matches(amounts, "^-")
        is_read = is_scientific | ((point | comma) & has_its_sign & _matches(amounts, r"^-?\d+(\.\d+)?$"))
        places = np.full(len(texts), -1, np.int32)
        places[is_read] = ranks(amounts.filter(to_arrow(is_read)), "DOUBLE")
        readings[mark] = Reading(places, amounts)
    return readings


def date_format(text: str, order: str) -> str:
    """For strptime, of a date that begins with its day and month as numbers."""
    codes = iter([*(("%d", "%m") if order == ORDERS[0] else ("%m", "%d")), "%Y", "%H", "%M", "%S", "%f"])
    written = re.sub(r"\d+", lambda _: next(codes, ""), re.sub(r"(?<=:\d\d) ?[-+][\d:]+$", "%z", text.strip()))
    if not re.match(r"\D*\d+\D+\d+\D+\d{4}", text):
        written = written.replace("%Y", "%y")
    with_noon = re.sub(r"(?i)(?<!%)[ap]m", "%p", written)
    return written if with_noon == written else with_noon.replace("%H", "%I")


def _left_open(notations: tuple[str, ...], *fits_only: Flags) -> tuple[str, ...]:
    votes = [int(fits.sum()) for fits in fits_only]
    return tuple(notation for notation, own in zip(notations, votes, strict=True) if own >= _STRAYS * max(votes))


def _matches(texts: pa.Array, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(texts, pattern))


def _part(found: pa.StructArray, name: str) -> NDArray[np.float64]:
    """A group of a pattern as a number, and 0 where it is absent."""
    padded = pc.binary_join_element_wise(text_scalar("0"), pc.struct_field(found, name), text_scalar(""))
    return to_numpy(padded, np.float64, missing=0)
