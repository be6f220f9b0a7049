"""Finds the columns that say nothing about which thing a row describes. Looks raise a doubt, and the rows decide."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import evenly, join_texts, renumber, to_flags, to_numpy
from erduck.profiles.columns import Column
from erduck.profiles.patterns import Sample
from erduck.profiles.spelling import magnitudes
from erduck.tables import Ints

_KEY_NAME = re.compile(r"(^|[^a-z])(id|key|pk|uuid|guid|idx|index|rownum|row|rn|seq|unnamed)([^a-z]|$)")
_BOOKKEEPING_NAME = re.compile(r"load|creat|updat|modif|insert|ingest|import|export|extract|sync|etl|batch|snapshot")
_FEW_ROWS = 4  # this many may all describe one thing
_MOST_LOADS = 10  # a table may be several files stacked, each with its own counter and load time
_HOUR = 1 / 24
_TESTED_PAIRS = 1000
_LEAST_GAIN = 0.02  # in the share of words that two rows have in common


def reasons_to_ignore(columns: list[Column], others: list[Column]) -> list[str | None]:
    """Why to leave out each of a table's columns, if at all. `others` are the other table's, if there is one."""
    hints = [_bookkeeping(column, others) for column in columns]
    rest = [column for column, hint in zip(columns, hints, strict=True) if not hint]
    return [
        hint if hint and not (len(column.values) and _predicts_others(column, rest, others)) else None
        for column, hint in zip(columns, hints, strict=True)
    ]


def _bookkeeping(column: Column, others: list[Column]) -> str | None:
    """What a column looks like, if that is something that a database adds to its rows."""
    if not len(column.values):
        return "it is empty"
    if column.kind == "date" and _is_load_time(column):
        return "it records when the rows were loaded"
    distinct = len(column.values) == len(column.codes)
    if (distinct or 50 <= len(column.values) >= len(column.codes) / _MOST_LOADS) and _is_counter(column):
        return "it counts the rows"
    # Cleaning makes Kq7A and Kq7a equal. Where it does so often, the rows can show whether they are one key.
    is_folded = column.was_distinct and len(column.codes) - len(column.values) >= _FEW_ROWS
    if not (distinct or is_folded):
        return None
    sample = Sample(column.values)
    is_key = _is_key(column, sample) or _is_serial(sample, others)
    if is_key and (is_folded or not any(_shares_values(column, other) for other in others)):
        return "it is a key that no two rows share"
    return None


def _predicts_others(column: Column, rest: list[Column], others: list[Column]) -> bool:
    """Whether rows that are equal in the column are also alike in the rest, far beyond chance."""
    if others:
        twin = max(others, key=lambda other: (other.kind == column.kind) and _shared_count(column, other))
        places = to_numpy(pc.index_in(column.values, twin.values), np.int32)
        partners = np.append(_a_row_of(twin), -1)[renumber(column.codes, places)]
        others = [other for other in others if other is not twin]
    else:
        partners, others = np.append(_a_row_of(column), -1)[column.codes], rest
        partners[partners == np.arange(len(partners))] = -1
    rows = np.flatnonzero(partners >= 0)
    rows = rows[evenly(len(rows), _TESTED_PAIRS)]
    if len(rows) < _FEW_ROWS or not rest or not others:
        return False
    own, theirs = _word_sets(rest, rows), _word_sets(others, partners[rows])
    # Rows that were loaded together often stand together, so a neighbour's partner is the fairest comparison.
    together, apart = (
        np.array([len(x & y) / (len(x | y) or 1) for x, y in zip(own, side, strict=True)])
        for side in (theirs, theirs[1:] + theirs[:1])
    )
    gain = together - apart
    return bool(gain.mean() > _LEAST_GAIN + 3 * gain.std() / np.sqrt(len(gain)))


def _a_row_of(column: Column) -> Ints:
    rows = np.zeros(len(column.values) + 1, np.int32)
    rows[column.codes] = np.arange(len(column.codes))
    return rows[:-1]


def _word_sets(columns: list[Column], rows: NDArray) -> list[set[str]]:
    texts = join_texts([pc.utf8_slice_codeunits(column.texts(rows), 0, 200) for column in columns[:50]])
    return [set(text.split()) for text in texts.to_pylist()]


def _shared_count(column: Column, other: Column) -> int:
    return int(to_flags(pc.is_in(column.values[:_TESTED_PAIRS], other.values)).sum())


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


def _is_key(column: Column, sample: Sample) -> bool:
    if _named_like_key(column):
        return not pc.any(pc.match_substring(column.values, " ")).as_py()
    if sample.share("^[0-9a-f-]{16,}$") == 1 or _are_row_links(sample):
        return True
    return _has_one_length(sample) and sample.share(r"^[\w+/=-]{12,}$") == 1 and sample.share(r"[a-z]\d+[a-z]") > 0.5


def _has_one_length(sample: Sample) -> bool:
    return len({len(text) for text in sample.texts}) == 1 and len(sample.texts) >= 10


def _are_row_links(sample: Sample) -> bool:
    """Web addresses that differ only in their numbers. One with a name in it is evidence."""
    are_links = sample.share(r"^\S*[a-z]\.[a-z]\S*/\S*$") == 1
    return are_links and len(_forms(sample)) <= min(_MOST_LOADS, len(sample.texts) // 10)


def _is_serial(sample: Sample, others: list[Column]) -> bool:
    """Numbers of one length behind one stem. If the other table has no such column, it may quote them in a text."""
    if not _has_one_length(sample) or sample.share(r"^[a-z]\S*\d{4}$") < 1:
        return False
    forms = _forms(sample)
    return len(forms) == 1 and (not others or any(_forms(Sample(other.values)) == forms for other in others))


def _forms(sample: Sample) -> set[str]:
    return {re.sub(r"[0-9a-f-]{32,}|\d+", "0", text) for text in sample.texts}


def _named_like_key(column: Column) -> bool:
    return bool(_KEY_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.name).lower()))


def _shares_values(column: Column, other: Column) -> bool:
    comparable = other.kind == column.kind and len(other.values) > len(other.codes) // 10
    return comparable and bool(to_flags(pc.is_in(column.values, other.values)).any())
