"""Rewrites a column of dates or numbers into one spelling, decided from the column's own values."""

import re
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import evenly, text_array, to_arrow, to_numpy
from erduck.options import Kind
from erduck.profiles.amounts import with_decimal_points
from erduck.profiles.dates import DATE, DAY_NUMBER, ORDERS, PLAIN_DATE, read_dates, read_day_numbers
from erduck.profiles.numbers import MARKS, NUMBER, read_numbers
from erduck.profiles.patterns import Sample
from erduck.profiles.positions import AXES, POSITION, read_positions

KINDS: tuple[Kind, ...] = get_args(Kind)

_TYPICAL = 0.7  # the share of a column's values that decides its kind; the rest are typing errors and notes
_MOST_TELLING = 20_000
_DATE_NAME = re.compile(r"(^|[^a-z])(date|dob|born|birthday|birthdate)([^a-z]|$)")
_SEVERAL_NUMBERS = r"\.\d+(,| |, )-?\d+\.\d|\d{3}, \(?\d{3}|\d{7} \d{7}"  # a position, or a list of phone numbers
_BETWEEN_ALIASES = {"semicolons": r" ?[;|] ?", "commas": r" ?[,/] ?"}


class Readings(NamedTuple):
    """A column's values in the one spelling, by notation. There are two if nothing in the column decides."""

    kind: Kind
    values: dict[str, pa.Array]


def respell(name: str, texts: pa.Array, counts: NDArray, kind: Kind | None = None) -> Readings:
    """`kind` is what the user said that the column holds."""
    sample = Sample(texts, counts)
    kind = kind or _kind_of(name, sample)
    if kind in ("text", "aliases"):
        notation = "text" if kind == "text" else "semicolons" if sample.share("[;|]") > 0 else "commas"
        return Readings(kind, {notation: rewrite(texts, notation)})
    is_bare = sample.share(r"^-?[\d.]+$") >= _TYPICAL
    if kind == "position" and not is_bare:
        return Readings(kind, read_positions(name, texts))
    if kind == "date" and is_bare and _counts_days(sample):
        return Readings(kind, {"day numbers": read_day_numbers(texts)})
    if kind == "date" and sample.share(r"^\d{1,4}$") < _TYPICAL:
        return Readings(kind, {ORDERS[0]: texts} if sample.share(r"^\d+$") == 1 else read_dates(texts))
    # Also the parts of a position or a date, which are put together later.
    readings = read_numbers(texts)
    has_decimals = kind == "quantity" or Sample(next(iter(readings.values()))).share(r"^-?\d*\.\d+$") > 0.2
    return Readings("quantity" if has_decimals else "code", readings)


def rewrite(texts: pa.Array, notation: str) -> pa.Array:
    """In a notation that `respell` once chose. Each value's result depends on that value alone."""
    if notation == "as given":
        return texts
    if notation == "text":
        return with_decimal_points(texts)
    if notation in _BETWEEN_ALIASES:
        return pc.replace_substring_regex(texts, _BETWEEN_ALIASES[notation], "; ")
    if notation == "day numbers":
        return rewrite(read_day_numbers(texts), ORDERS[0])
    if notation in AXES:
        return read_positions("", texts, notation)[notation]
    (rewritten,) = (read_dates if notation in ORDERS else read_numbers)(texts, notation).values()
    return rewritten


def alternatives(notation: str) -> tuple[str, ...]:
    """The notations under which one value can mean different things."""
    return ORDERS if notation in ORDERS else MARKS if notation in MARKS else ()


def evident_notation(texts: pa.Array, notation: str) -> str | None:
    """Which of its alternatives the values prove, as they do if an ambiguous one among them gets only one reading."""
    is_date = notation in ORDERS
    telling = texts.filter(pc.match_substring_regex(texts, r"^\D*\d\d?\D+\d\d?\D" if is_date else r"^[^+]*\d[.,]\d"))
    if not len(telling):
        return None
    telling = telling.take(to_arrow(evenly(len(telling), _MOST_TELLING)))
    ambiguous = text_array(["01/02/2003" if is_date else "1.234"])
    found, *others = (read_dates if is_date else read_numbers)(pa.concat_arrays([telling, ambiguous]))
    return None if others or found not in alternatives(notation) else found


def _kind_of(name: str, sample: Sample) -> Kind:
    """Any number counts as a code here, since only its reading shows whether it has decimals."""
    if sample.share(r"\d") < _TYPICAL:
        return "text"
    if sample.share(DATE) > 0 and sample.share(f"{PLAIN_DATE}|{DATE}") >= 0.5:
        return "date"
    if sample.share(PLAIN_DATE) >= _TYPICAL or (_DATE_NAME.search(name.lower()) and _counts_days(sample)):
        return "date"
    if sample.share(POSITION) >= _TYPICAL:
        return "position"
    return "code" if sample.share(NUMBER) - sample.share(_SEVERAL_NUMBERS) >= _TYPICAL else "text"


def _counts_days(sample: Sample) -> bool:
    return sample.share(DAY_NUMBER) >= _TYPICAL and sample.share(r"^\d{5}") > 0.5


def magnitudes(texts: pa.Array, kind: Kind) -> NDArray[np.float64]:
    """Respelled values on a line, so that near ones can be found: days for dates. NaN for what is not a value."""
    pattern = PLAIN_DATE if kind == "date" else r"^-?\d{0,18}\.?\d+$"
    valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, pa.nulls(len(texts), texts.type))
    numbers = to_numpy(pc.replace_substring(valid, " ", "."), np.float64, missing=np.nan)
    if kind != "date":
        return np.where(abs(numbers) < 1e36, numbers, np.nan)  # any more would overflow in single precision
    day, clock = np.nan_to_num(numbers, nan=19700101).astype(np.int64), numbers % 1 * 1e6
    month = ((day // 10000 - 1970) * 12 + day // 100 % 100 - 1).astype("datetime64[M]")
    seconds = np.round(clock) // 10000 * 3600 + np.round(clock) // 100 % 100 * 60 + np.round(clock) % 100
    return month.astype("datetime64[D]").astype(np.int64) + day % 100 - 1 + seconds / 86400
