"""Rewrites a column of dates or numbers into one spelling, decided from the column's own values."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import evenly, text_scalar, to_arrow, to_numpy

Kind = Literal["text", "code", "quantity", "date"]

_TYPICAL = 0.7  # the share of a column's values that decides its kind; the rest are typing errors and notes
_MONTHS = "jan|ene|gen feb|fev mar|mrt apr|avr|abr ma[yig]|mei jun|juin|giu jul|juil|lug aug|aou|ago se[pt] o[ckt]t|out nov de[cz]|dic"  # noqa: E501
_NAME = "(?:" + _MONTHS.replace(" ", "|") + r")[a-z]{0,7}"
_GAP = r"(?:st|nd|rd|th)?(?:[-/., ]+(?:de |of )?|[年月] ?)"
_START = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"日?(?:[t, ]+(?P<time>\d\d?:\d\d(?::\d\d)?)(?:\.\d+)? ?(?P<noon>[ap]m)? ?(?:z|utc|[-+][\d:]+)?)?$"
_YEAR_FIRST = rf"{_START}(?P<year>\d{{4}}){_GAP}(?P<month>\d\d?|{_NAME}){_GAP}(?P<day>\d\d?){_TIME}"
_DAY_FIRST = rf"{_START}(?P<day>\d\d?){_GAP}(?P<month>\d\d?|{_NAME}){_GAP}(?P<year>\d{{4}}|\d\d){_TIME}"
_MONTH_FIRST = rf"{_START}(?P<month>\d\d?|{_NAME}){_GAP}(?P<day>\d\d?){_GAP}(?P<year>\d{{4}}|\d\d){_TIME}"
_PLAIN_DATE = r"^(1[5-9]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])( \d{6})?$"

_UNIT = r"(?:[$%]|usd|eur|gbp|chf|aud|cad)"
_NUMBER = rf"^{_UNIT}? ?[-+(]*\.?\d[\d ().,'/-]*{_UNIT}?$"
_POINT_DECIMAL = r"^[-+]?(\d*|\d{1,3}([, ']\d{2,3})*[, ']\d{3})(\.\d+)?$"
_COMMA_DECIMAL = r"^[-+]?(\d*|\d{1,3}([. ']\d{3})+)(,\d+)?$"


class Readings(NamedTuple):
    """A column's values in the one spelling. There are two readings if nothing in the column decides between them."""

    kind: Kind
    values: list[pa.Array]


def respell(texts: pa.Array) -> Readings:
    sample = texts.take(to_arrow(evenly(len(texts), 300)))
    if _share(sample, r"\d") < _TYPICAL:
        return Readings("text", [texts])
    if _share(sample, _PLAIN_DATE) >= _TYPICAL:
        return Readings("date", [texts])
    if _share(sample, r"^\d+$") < 1 and _share(sample, f"{_YEAR_FIRST}|{_DAY_FIRST}|{_MONTH_FIRST}") >= 0.5:
        orders = [_DAY_FIRST, _MONTH_FIRST]
        return Readings("date", _likeliest([_dates(texts, order) for order in orders], _PLAIN_DATE))
    if _share(sample, _NUMBER) >= _TYPICAL:
        readings = _numbers(texts)
        return Readings("quantity" if _share(readings[0], r"^-?\d*\.\d+$") > 0.2 else "code", readings)
    return Readings("text", [texts])


def magnitudes(texts: pa.Array, kind: Kind) -> NDArray[np.float64]:
    """Respelled values on a line, so that near ones can be found: days for dates. NaN for what is not a value."""
    pattern = _PLAIN_DATE if kind == "date" else r"^-?\d{0,18}\.?\d+$"
    valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, pa.nulls(len(texts), texts.type))
    numbers = to_numpy(pc.replace_substring(valid, " ", "."), np.float64, missing=np.nan)
    if kind != "date":
        return numbers
    day, clock = np.floor(numbers), numbers % 1 * 1e6
    seconds = clock // 10000 * 3600 + clock // 100 % 100 * 60 + clock % 100
    return day // 10000 * 365.25 + day // 100 % 100 * 30.44 + day % 100 + seconds / 86400


def _share(texts: pa.Array, pattern: str) -> float:
    return (pc.sum(pc.match_substring_regex(texts, pattern)).as_py() or 0) / max(len(texts), 1)


def _likeliest(readings: list[pa.Array], valid: str) -> list[pa.Array]:
    """The reading under which more values are valid, or both if they tie and differ."""
    first, second = (_share(reading, valid) for reading in readings)
    if first == second and not readings[0].equals(readings[1]):
        return readings
    return [readings[second > first]]


def _dates(texts: pa.Array, order: str) -> pa.Array:
    """As YYYYMMDD, then HHMMSS unless it is midnight. A named month is read whatever the order."""
    spelled = texts
    named_only = (_MONTH_FIRST if order == _DAY_FIRST else _DAY_FIRST).replace(r"<month>\d\d?|", "<month>")
    for pattern in (_YEAR_FIRST, order, named_only):
        found = pc.match_substring_regex(texts, pattern)
        if pc.any(found).as_py():
            spelled = pc.replace_with_mask(spelled, found, _plain_dates(pc.extract_regex(texts.filter(found), pattern)))
    return spelled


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


def _numbers(texts: pa.Array) -> list[pa.Array]:
    """Decimals with a point and no idle zeros; other digits, such as phone numbers, without their punctuation."""
    if pc.all(pc.ascii_is_decimal(texts)).as_py():
        return [_without_leading_zeros(texts)]
    numeric = pc.match_substring_regex(texts, _NUMBER)
    bare = pc.replace_substring_regex(texts, rf" ?{_UNIT} ?", "")
    digits = pc.if_else(numeric, pc.replace_substring_regex(bare, r"\(0\)|\D", ""), texts)
    point, comma = _share(bare, _POINT_DECIMAL), _share(bare, _COMMA_DECIMAL)
    readings = []
    for share, pattern, grouping in ((point, _POINT_DECIMAL, r"[+, ']"), (comma, _COMMA_DECIMAL, r"[+. ']")):
        if share == max(point, comma):
            decimal = pc.replace_substring(pc.replace_substring_regex(bare, grouping, ""), ",", ".")
            decimal = pc.replace_substring_regex(decimal, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
            is_decimal = pc.and_(numeric, pc.match_substring_regex(bare, pattern))
            readings.append(_without_leading_zeros(pc.if_else(is_decimal, decimal, digits)))
    return readings[:1] if readings[0].equals(readings[-1]) else readings


def _without_leading_zeros(texts: pa.Array) -> pa.Array:
    """A postcode stored as an integer has lost them already."""
    return pc.if_else(pc.starts_with(texts, "0"), pc.ascii_lpad(pc.ascii_ltrim(texts, "0"), 1, "0"), texts)
