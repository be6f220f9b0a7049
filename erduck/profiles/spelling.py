"""Rewrites a column of dates or numbers into one spelling, decided from the column's own values."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import to_numpy
from erduck.profiles.dates import DATE, DAY_NUMBER, PLAIN_DATE, read_dates, read_day_numbers
from erduck.profiles.numbers import NUMBER, read_numbers
from erduck.profiles.patterns import Sample

Kind = Literal["text", "code", "quantity", "date"]

_TYPICAL = 0.7  # the share of a column's values that decides its kind; the rest are typing errors and notes
_DATE_NAME = re.compile(r"(^|[^a-z])(date|dob|born|birthday|birthdate)([^a-z]|$)")
_SEVERAL_NUMBERS = r"\.\d+(,| |, )-?\d+\.\d|\d{3}, \(?\d{3}|\d{7} \d{7}"  # a position, or a list of phone numbers


class Readings(NamedTuple):
    """A column's values in the one spelling. There are two readings if nothing in the column decides between them."""

    kind: Kind
    values: list[pa.Array]


def respell(name: str, texts: pa.Array, counts: NDArray) -> Readings:
    sample = Sample(texts, counts)
    if sample.share(r"\d") < _TYPICAL:
        return Readings("text", [texts])
    if sample.share(r"^\d+$") < 1 and sample.share(DATE) > 0 and sample.share(f"{PLAIN_DATE}|{DATE}") >= 0.5:
        return Readings("date", read_dates(texts))
    if sample.share(PLAIN_DATE) >= _TYPICAL:
        return Readings("date", [texts])
    if _DATE_NAME.search(name.lower()) and sample.share(DAY_NUMBER) >= _TYPICAL and sample.share(r"^\d{5}") > 0.5:
        return Readings("date", [read_day_numbers(texts)])
    if sample.share(NUMBER) - sample.share(_SEVERAL_NUMBERS) >= _TYPICAL:
        readings = read_numbers(texts)
        return Readings("quantity" if Sample(readings[0]).share(r"^-?\d*\.\d+$") > 0.2 else "code", readings)
    return Readings("text", [texts])


def magnitudes(texts: pa.Array, kind: Kind) -> NDArray[np.float64]:
    """Respelled values on a line, so that near ones can be found: days for dates. NaN for what is not a value."""
    pattern = PLAIN_DATE if kind == "date" else r"^-?\d{0,18}\.?\d+$"
    valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, pa.nulls(len(texts), texts.type))
    numbers = to_numpy(pc.replace_substring(valid, " ", "."), np.float64, missing=np.nan)
    if kind != "date":
        return numbers
    day, clock = np.floor(numbers), numbers % 1 * 1e6
    seconds = clock // 10000 * 3600 + clock // 100 % 100 * 60 + clock % 100
    return day // 10000 * 365.25 + day // 100 % 100 * 30.44 + day % 100 + seconds / 86400
