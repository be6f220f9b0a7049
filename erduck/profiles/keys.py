"""Decides which values a rule takes as the same key.

Cleaning drops what is most often decoration: punctuation, a calling code, letter case. Two values that clean alike are
one key unless both give such a detail and give it differently, as `1-23` and `12-3` do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import as_text, encode, take, text_array, text_scalar, to_flags
from erduck.hashing import hash_texts
from erduck.pairs import Pairs
from erduck.profiles.columns import Column, Reading
from erduck.profiles.folding import fold, is_placeholder
from erduck.profiles.numbers import CALLING_CODE
from erduck.profiles.patterns import Sample
from erduck.tables import Flags, Ints, Table

_SHORT_NUMBER = 7  # digits; a longer one is often grouped as each writer likes
_DIALLED = r"^\(?[+0](\D*\d){8}"
_SHORT_CODE = r"^([A-Za-z]{2,3}|[A-Z]{4,5})$"
# A capital after a small letter, in one token that is neither a mail address nor words run together.
_RANDOM_CASE = r"^(?![a-z]*+([._'-]?[A-Z][a-z]++)+(?<=[a-z]{2})\d*$)[^\s@]*[a-z]\d*[A-Z][^\s@]*$"


class Detail(NamedTuple):
    """By row, as hashes. Two rows conflict if they have the same form and different values. Form 0 is no detail."""

    form: NDArray[np.int64]
    value: NDArray[np.int64]


class Keys(NamedTuple):
    cleaned: Ints  # by row: a number for its cleaned value, or -1
    details: Sequence[Detail]

    def are_equal(self, pairs: Pairs) -> Flags:
        equal = (self.cleaned[pairs.a] == self.cleaned[pairs.b]) & (self.cleaned[pairs.a] >= 0)
        for form, value in self.details:
            equal &= (form[pairs.a] != form[pairs.b]) | (value[pairs.a] == value[pairs.b])
        return equal

    def distinctions(self) -> NDArray[np.int64]:
        """By row: a hash of the details that are in conflict among the rows with its cleaned value, or 0."""
        found = np.zeros(len(self.cleaned), np.int64)
        for form, value in self.details:
            rows = np.flatnonzero((form != 0) & (self.cleaned >= 0))
            rows = rows[np.lexsort((value[rows], form[rows], self.cleaned[rows]))]
            x, y = rows[:-1], rows[1:]
            contested = self.cleaned[
                x[(self.cleaned[x] == self.cleaned[y]) & (form[x] == form[y]) & (value[x] != value[y])]
            ]
            found = 31 * found + value * np.isin(self.cleaned, contested)
        return found


def as_keys(readings: list[Reading | None], tables: list[Table]) -> list[Reading | None]:
    """One column's reading in each table, with what its values show about letter case and placeholders."""
    given = [_given(table, reading)[1] for table, reading in zip(tables, readings, strict=True)]
    values = pa.concat_arrays(given)
    sample = Sample(values.filter(pc.invert(is_placeholder(fold(values)))))
    # Among country codes, NA is Namibia.
    longest = max(map(len, sample.matching(_SHORT_CODE))) if sample.share(_SHORT_CODE) >= 0.7 else 0
    return [
        reading and reading._replace(keeps_case=Sample(own).share(_RANDOM_CASE) >= 0.25, longest_code=min(longest, 3))
        for reading, own in zip(readings, given, strict=True)
    ]


def keys_of(cleaned: Ints, tables: Sequence[Table], readings: Sequence[Reading | None]) -> Keys:
    """`cleaned` is for the tables' rows in order."""
    sides = []
    for table, reading in zip(tables, readings, strict=True):
        codes, texts = _given(table, reading)
        sides.append((codes, _details(texts, bool(reading and reading.keeps_case))))
    details = [
        Detail(*(np.concatenate([np.append(own[at][part], 0)[codes] for codes, own in sides]) for part in range(2)))
        for at in range(len(sides[0][1]))
        if any(own[at].form.any() for _, own in sides)
    ]
    return Keys(cleaned, details)


def without_spaces(column: Column) -> Column:
    """People space a key as they like."""
    return column.rewritten(pc.replace_substring(column.values, " ", ""))


def marked_apart(column: Column, distinctions: NDArray[np.int64]) -> Column:
    """With a further word in each value that cleaning has made equal to another key."""
    distinct, places = np.unique(distinctions, return_inverse=True)
    marks = take(text_array([f"{mark % 10**9}" if mark else "" for mark in distinct.tolist()]), places)
    codes, values = encode(pc.ascii_rtrim(pc.binary_join_element_wise(column.texts(), marks, text_scalar(" ")), " "))
    return Column(column.name, column.source, codes, values, column.kind, reading=column.reading)


def _given(table: Table, reading: Reading | None) -> tuple[Ints, pa.Array]:
    """Each row's position among the distinct values as they were given. Only a plain column has details."""
    if reading is None or reading.parts or reading.is_nested or reading.kind in ("date", "position"):
        return np.full(len(table), -1, np.int32), pa.nulls(0, pa.large_string())
    codes, values = encode(table.with_others().columns[reading.source])
    return codes, pc.utf8_trim_whitespace(as_text(values))


def _details(texts: pa.Array, keeps_case: bool) -> list[Detail]:
    def replaced(texts: pa.Array, *steps: tuple[str, str]) -> pa.Array:
        for pattern, replacement in steps:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        return texts

    def where(pattern: str, among: pa.Array) -> Flags:
        return to_flags(pc.match_substring_regex(among, pattern))

    def detail(has: Flags, form: NDArray | int, values: pa.Array) -> Detail:
        return Detail(np.where(has, form, 0).astype(np.int64), np.where(has, hash_texts(values), 0))

    none = Detail(*np.zeros((2, len(texts)), np.int64))
    case = detail(where("[A-Za-z]", texts), 1, replaced(texts, ("[^A-Za-z]", ""))) if keeps_case else none
    folded = fold(texts)
    if not where(r"\d[ ()./-]+\d|^\(?(\+|00)", folded).any():
        return [case, none, none]
    is_dialled = where(_DIALLED, folded)
    calling = replaced(folded, (f"({CALLING_CODE}).*", r"\1"), (r"^\(?(\+|00) ?", ""))
    # What follows the first group of digits.
    groups = replaced(folded, (r"^\D*\d+|\D+$", ""), (r"\d", "0"), ("[a-z]", ""))
    is_short = ~where(rf"(\D*\d){{{_SHORT_NUMBER}}}", folded)
    is_grouped = where(r"^[ ()./-]+0", groups) & (is_short | (where("[./-]", groups) & ~is_dialled))
    is_grouped &= ~where(r",|^\D*[\d ']*\.\d+\D*$", folded)  # the marks of an amount have been read
    form = np.where(is_short, 1, hash_texts(replaced(groups, ("0+", "0"))))
    return [
        case,
        detail(where(CALLING_CODE, folded) & is_dialled, 1, calling),
        detail(is_grouped, form, replaced(groups, ("[^0]+", "-"))),
    ]
