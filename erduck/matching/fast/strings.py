"""How alike two short runs of letters are."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_count, int64, subroutine
from erduck.profiles.given_names import is_nickname
from erduck.profiles.records import Records, letter_count
from erduck.profiles.words import NUMBER, PLAIN
from erduck.tables import Flags

INITIAL = 0.7  # the likeness of a word and its first letter
_LONGEST_NICKNAME = 6  # letters; a longer one with another ending is as often a name of its own
_CONVERSION_ERROR = 0.015  # 12 oz is sold as 340 g
_RARER_SLIP = 100  # a short word that is so many times rarer than a like one is a slip of it, and no alternative
LONGEST_EDITED = 63  # letters; one machine word holds a column of the distance table


@subroutine
def edit_distance(left: NDArray, x: int, x_length: int, right: NDArray, y: int, y_length: int, places: NDArray) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours, by Hyyrö's bit-parallel method.

    `places` is zeroed scratch of 1024 integers.
    """
    if x_length == 0:
        return y_length
    for at in range(x_length):
        places[left[np.uint64(x + at)] & 1023] |= 1 << at
    rises, falls, same, earlier, distance, top = -1, 0, 0, 0, x_length, x_length - 1
    for at in range(y_length):
        equal = places[right[np.uint64(y + at)] & 1023]
        same = ((~same & equal) << 1 & earlier) | (((equal & rises) + rises) ^ rises) | equal | falls
        up, down = falls | ~(same | rises), same & rises
        distance += (up >> top & 1) - (down >> top & 1)
        up, down = up << 1 | 1, down << 1
        rises, falls, earlier = down | ~(same | up), up & same, equal
    for at in range(x_length):
        places[left[np.uint64(x + at)] & 1023] = 0
    return distance


@subroutine
def word_likeness(left: Records, one: int, right: Records, other: int, names: Flags, places: NDArray) -> float:
    """From 0 to 1: the same amount, a nickname, a typing error, an initial or an abbreviation."""
    x, y = left.words[one], right.words[other]
    if x.dimension == y.dimension and abs(x.amount - y.amount) <= _CONVERSION_ERROR * x.amount * (x.dimension > 0):
        unit_differs = left.words[one + 1].spelling != right.words[other + 1].spelling
        if x.amount == y.amount or unit_differs:
            return 1.0
    if x.spelling == y.spelling:
        return 1.0
    are_names = x.is_given_name and y.is_given_name
    x_length, y_length = letter_count(left.words, one), letter_count(right.words, other)
    if are_names and is_nickname(names, x.spelling, y.spelling):
        end_alike = left.letters[x.first_letter + x_length - 1] == right.letters[y.first_letter + y_length - 1]
        if end_alike or min(x_length, y_length) <= _LONGEST_NICKNAME:
            return 0.9
    longer, likeness = max(x_length, y_length), 0.0
    plain = x.shape == PLAIN and y.shape == PLAIN and np.isnan(x.amount + y.amount)
    if plain and left.letters[x.first_letter] == right.letters[y.first_letter]:
        if x_length < y_length and not x.alphabet & ~y.alphabet:
            likeness = _abbreviation(left.letters, x.first_letter, x_length, right.letters, y.first_letter, y_length)
        elif y_length < x_length and not y.alphabet & ~x.alphabet:
            likeness = _abbreviation(right.letters, y.first_letter, y_length, left.letters, x.first_letter, x_length)
    allowed = (longer + (longer > 3)) // 4 if plain else int(longer >= 6 and (x.shape == NUMBER) == (y.shape == NUMBER))
    if plain and not are_names and max(x.count, y.count) >= _RARER_SLIP * max(min(x.count, y.count), 1):
        allowed = max(allowed, 1)
    if abs(x_length - y_length) <= allowed and bit_count(x.alphabet ^ y.alphabet) <= 2 * allowed and 0 < allowed < 16:
        edits = edit_distance(left.letters, x.first_letter, x_length, right.letters, y.first_letter, y_length, places)
        if edits <= allowed:
            trust = 0.55 if are_names else 1.0 if plain else 0.65  # Joan is not John
            likeness = max(likeness, (1 - edits / longer) * trust)
    return likeness


@subroutine
def _abbreviation(short: NDArray, x: int, x_length: int, long: NDArray, y: int, y_length: int) -> float:
    taken = at = umlauts = 0
    while taken < x_length and at < y_length:
        same = short[x + taken] == long[y + at]
        umlauts += not same and long[y + at] == 101 and long[y + at - 1] in (97, 111, 117)  # ae, oe or ue
        taken += same
        at += 1
    if taken < x_length:
        return 0.0
    if x_length + umlauts == y_length:
        return 1.0
    if y_length == 3 and x_length == 2 and short[x] == short[x + 1]:
        return 0.0  # AA is not short for AAA
    return INITIAL if x_length == 1 else 0.85 if at == x_length else 0.75 if x_length <= 4 else 0.0


@subroutine
def acronym_start(short: Records, word: int, long: Records, first: int, end: int) -> int:
    """Where the words from `first` to `end` begin to spell `word` with their initials, or -1."""
    start, length = int64(short.words[word].first_letter), letter_count(short.words, word)
    for begin in range(first, end - length + 1):
        taken = 0
        while taken < length and long.letters[long.words[begin + taken].first_letter] == short.letters[start + taken]:
            taken += 1
        if taken == length:
            return begin
    return -1
