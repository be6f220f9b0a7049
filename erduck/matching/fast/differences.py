"""Distinguishing tokens: two values that are alike but for a number, a letter, an amount or a word in one place."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import subroutine
from erduck.matching.fast.features import F
from erduck.matching.fast.overlap import FOUND, Scratch, word_range
from erduck.matching.fast.strings import INITIAL, LONGEST_EDITED, edit_distance
from erduck.profiles.records import Records, letter_count
from erduck.profiles.words import CODE_PART, NUMBER

_FIRST_IDEOGRAPH = 0x3400
_COMMON_WORD = 0.4  # beside the token, a word of this share of its rarity may be unshared too, such as a legal form


@subroutine
def _is_marker(records: Records, word: int) -> bool:
    """A number, a numeral, or a word as short as `B` or `Jr`. One ideograph is a whole word."""
    is_short = (
        letter_count(records.words, word) <= 2 and records.letters[records.words[word].first_letter] < _FIRST_IDEOGRAPH
    )
    return is_short or records.words[word].shape == NUMBER or not np.isnan(records.words[word].amount)


@subroutine
def _same_place(scratch: Scratch, one: int, other: int, x_count: int, y_count: int) -> int:
    """On how many sides two words have the same neighbour. A value's start and end count as neighbours."""
    partners = scratch.partners
    before = one == other if min(one, other) == 0 else partners[0, one - 1] == other - 1
    ends = (one == x_count - 1) + (other == y_count - 1)
    return before + (ends == 2 if ends else partners[0, one + 1] == other + 1)


@subroutine
def describe_differences(left: Records, u: int, right: Records, v: int, scratch: Scratch, row: NDArray) -> None:
    """For two values whose words have been paired and credited."""
    (x, x_end), (y, y_end) = word_range(left, u), word_range(right, v)
    for one in range(x_end - x):
        word, partner = left.words[x + one], scratch.partners[0, one]
        if scratch.here[0, one] == 1 and partner >= 0 and word.shape == NUMBER and not word.dimension:
            row[F.moved_marker] = max(row[F.moved_marker], not _same_place(scratch, one, partner, x_end - x, y_end - y))
        _describe_spellings(
            word.count, right.words[y + max(partner, 0)].count, scratch.here[0, one] * (partner >= 0), row
        )
        # A word may stand elsewhere in the other record, but a marker there means something else.
        is_marker = _is_marker(left, x + one)
        if (scratch.here[0, one] if is_marker else scratch.anywhere[0, one]) >= FOUND:
            continue
        for other in range(y_end - y):
            if (scratch.here[1, other] if is_marker else scratch.anywhere[1, other]) >= FOUND:
                continue
            rival, sides = right.words[y + other], _same_place(scratch, one, other, x_end - x, y_end - y)
            if word.dimension and word.dimension == rival.dimension:
                row[F.other_amount] = 1
            if word.is_given_name or rival.is_given_name:
                named = (
                    (word.is_given_name + rival.is_given_name)
                    / 2
                    * (not is_marker and not _is_marker(right, y + other))
                )
                row[F.other_given_name] = max(row[F.other_given_name], named * (0.5 + (sides > 0) / 2))
            if not sides:
                continue
            longer = max(letter_count(left.words, x + one), letter_count(right.words, y + other))
            if is_marker + _is_marker(right, y + other) + (longer <= 3) >= 2:  # AA beside AAA too
                row[F.other_marker] = max(row[F.other_marker], 0.6 + 0.2 * sides)
                continue
            strength = (0.3 + 0.7 * min(word.rarity, rival.rarity)) * (0.6 + 0.2 * sides)
            if strength > row[F.other_word]:
                row[F.other_word] = strength
                row[F.other_word_likeness] = _letter_likeness(left, x + one, right, y + other, scratch)
    _describe_extras(left, x, x_end, 0, scratch, row)
    _describe_extras(right, y, y_end, 1, scratch, row)
    if row[F.words_least]:
        unshared = 2 * row[F.unshared_mass_most] / (1 - row[F.unshared_mass_most])
        is_alone = unshared - row[F.rarest_unshared_most] < _COMMON_WORD * row[F.rarest_unshared_most]
        has_marker = row[F.other_marker] + row[F.extra_suffix] + row[F.moved_marker] > 0
        row[F.one_marker] = row[F.other_amount] > 0 or (has_marker and (is_alone or not unshared))
        row[F.one_word] = is_alone and row[F.other_word] > 0 and not row[F.one_marker]


@subroutine
def _describe_spellings(count: float, other_count: float, credit: float, row: NDArray) -> None:
    if not FOUND <= credit < 1:
        return
    least, most = max(min(count, other_count), 1), max(count, other_count, 1)
    row[F.near_word_count_least] = max(row[F.near_word_count_least], 1 - 0.9 / np.sqrt(least))
    row[F.near_word_count_most] = max(row[F.near_word_count_most], 1 - 0.9 / np.sqrt(most))


@subroutine
def _letter_likeness(left: Records, one: int, right: Records, other: int, scratch: Scratch) -> float:
    x_length, y_length = letter_count(left.words, one), letter_count(right.words, other)
    if max(x_length, y_length) > LONGEST_EDITED:
        return 0.0
    x, y = left.words[one].first_letter, right.words[other].first_letter
    return 1 - edit_distance(left.letters, x, x_length, right.letters, y, y_length, scratch.places) / max(
        x_length, y_length
    )


@subroutine
def _describe_extras(records: Records, first: int, end: int, side: int, scratch: Scratch, row: NDArray) -> None:
    for place in range(first, end):
        word = records.words[place]
        if scratch.here[side, place - first] == np.float32(INITIAL):
            row[F.initials] = 1
        elif scratch.anywhere[side, place - first] < FOUND and _is_marker(records, place):
            row[F.extra_marker] = max(row[F.extra_marker], 0.5 + 0.5 * (not np.isnan(word.amount)))
            if word.shape == CODE_PART and place > first and scratch.here[side, place - first - 1] == 1:
                row[F.extra_suffix] = 1
