"""Finds the columns that say nothing about which thing a row describes."""

import re

import numpy as np
import pyarrow.compute as pc

from erduck.arrays import to_flags, to_numpy
from erduck.profiles.columns import Column
from erduck.profiles.patterns import Sample
from erduck.profiles.spelling import magnitudes

_KEY_NAME = re.compile(r"(^|[^a-z])(id|key|pk|uuid|guid|idx|index|rownum|row|rn|seq|unnamed)([^a-z]|$)")
_BOOKKEEPING_NAME = re.compile(r"load|creat|updat|modif|insert|ingest|import|export|extract|sync|etl|batch|snapshot")
_FEW_ROWS = 4  # this many may all describe one thing
_MOST_LOADS = 10  # a table may be several files stacked, each with its own counter and load time
_HOUR = 1 / 24


def why_ignored(column: Column, others: list[Column]) -> str | None:
    """The reason to leave a column out, whatever it would be compared with. `others` are the other table's columns."""
    if not len(column.values):
        return "it is empty"
    if column.kind == "date" and _is_load_time(column):
        return "it records when the rows were loaded"
    distinct = len(column.values) == len(column.codes)
    if (distinct or 50 <= len(column.values) >= len(column.codes) / _MOST_LOADS) and _is_counter(column):
        return "it counts the rows"
    if distinct and _is_key(column) and not any(_shares_values(column, other) for other in others):
        return "it is a key that no two rows share"
    return None


def is_constant(sides: list[Column]) -> bool:
    """Whether each table has one value throughout, as with a tag that names the source."""
    if any(len(column.values) > 1 for column in sides):
        return False
    agreed = sides[0].values.equals(sides[-1].values)
    return sum(len(column.codes) for column in sides) > (_FEW_ROWS if agreed else 2)


def _is_load_time(column: Column) -> bool:
    """Named so, or holding times that fall in a few short bursts."""
    if _BOOKKEEPING_NAME.search(column.name.lower()):
        return True
    if Sample(column.values).share(r"^\d{8} \d{6}$") < 0.5:
        return False
    days = magnitudes(column.values, "date")
    gaps = np.diff(np.sort(days[~np.isnan(days)]))
    loads = 1 + np.count_nonzero(gaps > _HOUR)
    return bool(loads <= min(_MOST_LOADS, 1 + len(column.codes) // 30) and gaps[gaps <= _HOUR].sum() < loads * _HOUR)


def _is_counter(column: Column) -> bool:
    """Whole numbers with few gaps, perhaps behind a common prefix."""
    first = re.fullmatch(r"(\D{0,12})\d+", column.values[0].as_py())
    if not first or column.kind == "date" or not pc.all(pc.starts_with(column.values, prefix := first[1])).as_py():
        return False
    digits = pc.utf8_slice_codeunits(column.values, len(prefix))
    if not pc.all(pc.match_substring_regex(digits, r"^\d{1,18}$")).as_py():
        return False
    numbers = to_numpy(digits, np.int64)
    if np.ptp(numbers) >= 1.2 * len(numbers):
        return False
    counts = column.counts()[np.argsort(numbers)]
    if counts.sum() < len(column.codes) or (np.diff(counts) > 0).any():  # each restart runs from the lowest number
        return False
    # 'Store 1' to 'Store 90' are names, and three years in a row are chance.
    looks_counted = not prefix.endswith(" ") and (len(numbers) >= 10 or numbers.min() <= 1)
    return looks_counted or (len(numbers) > 1 and _named_like_key(column))


def _is_key(column: Column) -> bool:
    if _named_like_key(column):
        return not pc.any(pc.match_substring(column.values, " ")).as_py()
    sample = Sample(column.values)
    if sample.share("^[0-9a-f-]{16,}$") == 1:
        return True
    one_length = len({len(text) for text in sample.texts}) == 1 and len(sample.texts) >= 10
    return one_length and sample.share(r"^[\w+/=-]{12,}$") == 1 and sample.share(r"[a-z]\d+[a-z]") > 0.5


def _named_like_key(column: Column) -> bool:
    return bool(_KEY_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.name).lower()))


def _shares_values(column: Column, other: Column) -> bool:
    comparable = other.kind == column.kind and len(other.values) > len(other.codes) // 10
    return comparable and bool(to_flags(pc.is_in(column.values, other.values)).any())
