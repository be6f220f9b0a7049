"""Finds the columns that say nothing about which thing a row describes."""

import re

import numpy as np
import pyarrow.compute as pc

from erduck.arrays import to_flags, to_numpy
from erduck.profiles.columns import Column
from erduck.profiles.spelling import magnitudes

_KEY_NAME = re.compile(r"(^|[^a-z])(id|key|pk|uuid|guid|idx|index|rownum|row|rn|seq|unnamed)([^a-z]|$)")
_BOOKKEEPING_NAME = re.compile(r"load|creat|updat|modif|insert|ingest|import|export|extract|sync|etl|batch|snapshot")
_FEW_ROWS = 4  # this many may all describe one thing


def why_ignored(column: Column, others: list[Column]) -> str | None:
    """The reason to leave a column out, whatever it would be compared with. `others` are the other table's columns."""
    if not len(column.values):
        return "it is empty"
    if column.kind == "date" and _is_load_time(column):
        return "it records when the rows were loaded"
    if len(column.values) < len(column.codes):
        return None
    if _is_counter(column):
        return "it counts the rows"
    if _is_key(column) and not any(_shares_values(column, other) for other in others):
        return "it is a key that no two rows share"
    return None


def is_constant(sides: list[Column]) -> bool:
    """Whether each table has one value throughout, as with a tag that names the source."""
    if any(len(column.values) > 1 for column in sides):
        return False
    agreed = sides[0].values.equals(sides[-1].values)
    return sum(len(column.codes) for column in sides) > (_FEW_ROWS if agreed else 2)


def _is_load_time(column: Column) -> bool:
    if _BOOKKEEPING_NAME.search(column.name.lower()):
        return True
    days = magnitudes(column.values, "date")
    days = days[~np.isnan(days)]
    return bool(len(days) and " " in column.values[0].as_py() and np.ptp(days) < 1 / 24)


def _is_counter(column: Column) -> bool:
    """Whole numbers with few gaps, perhaps behind a common prefix."""
    prefix = re.match(r"\D{0,12}", column.values[0].as_py())[0]  # type: ignore[index]
    if column.kind == "date" or not pc.all(pc.starts_with(column.values, prefix)).as_py():
        return False
    digits = pc.utf8_slice_codeunits(column.values, len(prefix))
    if not pc.all(pc.match_substring_regex(digits, r"^\d{1,18}$")).as_py():
        return False
    numbers = to_numpy(digits, np.int64)
    if np.ptp(numbers) >= 1.2 * len(numbers):
        return False
    # 'Store 1' to 'Store 90' are names, and three years in a row are chance.
    looks_counted = not prefix.endswith(" ") and (len(numbers) >= 10 or numbers.min() <= 1)
    return looks_counted or (len(numbers) > 1 and _named_like_key(column))


def _is_key(column: Column) -> bool:
    if _named_like_key(column):
        return not pc.any(pc.match_substring(column.values, " ")).as_py()
    return column.kind == "text" and pc.all(pc.match_substring_regex(column.values, "^[0-9a-f-]{16,}$")).as_py()


def _named_like_key(column: Column) -> bool:
    return bool(_KEY_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.name).lower()))


def _shares_values(column: Column, other: Column) -> bool:
    comparable = other.kind == column.kind and len(other.values) > len(other.codes) // 10
    return comparable and bool(to_flags(pc.is_in(column.values, other.values)).any())
