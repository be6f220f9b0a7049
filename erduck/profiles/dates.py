"""Reads dates and times in their common spellings."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import text_scalar, to_arrow, to_numpy
from erduck.profiles.patterns import count_matching, likeliest

_MONTHS = "jan|ene|gen feb|fev mar|mrt apr|avr|abr ma[yig]|mei jun|juin|giu jul|juil|lug aug|aou|ago se[pt] o[ckt]t|out nov de[cz]|dic"  # noqa: E501
_NAME = "(?:" + _MONTHS.replace(" ", "|") + r")[a-z]{0,7}"
_GAP = r"(?:st|nd|rd|th)?(?:[-/., ]+(?:de |of )?|[年月] ?)"
_START = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"日?(?:[t, ]+(?P<time>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)? ?(?P<noon>[ap]m)? ?(?:z|utc|[-+][\d:]+)?)?$"
_YEAR_FIRST = rf"{_START}(?P<year>\d{{4}}){_GAP}(?P<month>\d\d?|{_NAME}){_GAP}(?P<day>\d\d?){_TIME}"
_DAY_FIRST = rf"{_START}(?P<day>\d\d?){_GAP}(?P<month>\d\d?|{_NAME}){_GAP}(?P<year>\d{{4}}|\d\d){_TIME}"
_MONTH_FIRST = rf"{_START}(?P<month>\d\d?|{_NAME}){_GAP}(?P<day>\d\d?){_GAP}(?P<year>\d{{4}}|\d\d){_TIME}"
DATE = "|".join(re.sub(r"P<\w+>", ":", pattern) for pattern in (_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST))
PLAIN_DATE = r"^(1[5-9]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])( \d{6})?$"
DAY_NUMBER = r"^[1-5]?\d{4}(\.0+)?$"
ORDERS = DAY_FIRST, MONTH_FIRST = "day first", "month first"


def read_dates(texts: pa.Array, order: str | None = None) -> dict[str, pa.Array]:
    """As YYYYMMDD, then HHMMSS unless it is midnight. A value that cannot be in the column's order takes the other."""
    if pc.all(pc.ascii_is_decimal(texts := _read_iso(texts)), min_count=0).as_py():
        return {order or DAY_FIRST: texts}
    texts = _read(texts, _YEAR_FIRST)
    if count_matching(texts, PLAIN_DATE) == len(texts):
        return {order or DAY_FIRST: texts}
    day_first, month_first = _read(texts, _DAY_FIRST), _read(texts, _MONTH_FIRST)
    fits_day, fits_month = (pc.match_substring_regex(reading, PLAIN_DATE) for reading in (day_first, month_first))
    readings = {
        DAY_FIRST: pc.if_else(pc.and_not(fits_month, fits_day), month_first, day_first),
        MONTH_FIRST: pc.if_else(pc.and_not(fits_day, fits_month), day_first, month_first),
    }
    if order:
        return {order: readings[order]}
    numeric = pc.invert(pc.match_substring_regex(texts, _NAME))  # a named month says nothing about the order
    return likeliest(readings, [pc.sum(pc.and_(fits, numeric)).as_py() for fits in (fits_day, fits_month)])


def read_day_numbers(texts: pa.Array) -> pa.Array:
    """Dates that a spreadsheet saved as the number of days since 1899-12-30."""
    counted = pc.match_substring_regex(texts, DAY_NUMBER)
    days = to_numpy(texts.filter(counted), np.float64).astype(np.int32) - 25_569
    dates = pc.replace_substring(to_arrow(days).cast(pa.date32()).cast(texts.type), "-", "")
    return pc.replace_with_mask(texts, counted, dates)


def _read_iso(texts: pa.Array) -> pa.Array:
    """DuckDB writes its own dates so, and they need none of the long patterns."""
    is_iso = pc.all(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d$")).as_py()
    return pc.replace_substring(texts, "-", "") if is_iso else texts


def _read(texts: pa.Array, pattern: str) -> pa.Array:
    parts = pc.extract_regex(texts, pattern)
    if parts.null_count == len(texts):
        return texts
    return pc.replace_with_mask(texts, parts.is_valid(), _plain_dates(parts.drop_null()))


def _plain_dates(parts: pa.StructArray) -> pa.Array:
    month = parts.field("month")
    if not pc.all(pc.ascii_is_decimal(month)).as_py():
        for number, names in enumerate(_MONTHS.split(), 1):
            month = pc.replace_substring_regex(month, f"^({names}).*", str(number))
    year = pc.replace_substring_regex(parts.field("year"), r"^([0-2]\d)$", r"20\1")
    year = pc.replace_substring_regex(year, r"^(\d\d)$", r"19\1")
    padded = [pc.ascii_lpad(part, 2, "0") for part in (month, parts.field("day"))]
    return pc.binary_join_element_wise(year, *padded, _plain_times(parts), text_scalar(""))


def _plain_times(parts: pa.StructArray) -> pa.Array:
    time = parts.field("time")
    if not pc.max(pc.binary_length(time)).as_py():
        return time
    with_seconds = pc.replace_substring_regex(time, r"^(\d+:\d+)$", r"\1:00")
    clock = to_numpy(pc.ascii_lpad(pc.replace_substring(with_seconds, ":", ""), 6, "0"), np.int64)
    morning, evening = (to_numpy(pc.starts_with(parts.field("noon"), half), np.int64) for half in "ap")
    clock = np.where(morning | evening, clock % 120000 + evening * 120000, clock)
    digits = pc.ascii_lpad(to_arrow(clock).cast(time.type), 6, "0")
    return pc.replace_substring(pc.ascii_lpad(digits, 7, " "), " 000000", "")
