"""How alike two short runs of letters are."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_count, subroutine
from erduck.matching.fast.evidence import WORD_LETTERS, WORD_START, WORD_TRAITS
from erduck.matching.fast.lexicon import COMMON, FIRST_COLOUR
from erduck.profiles.words import PLAIN
from erduck.tables import Ints

LONGEST_EDITED = 63  # letters; one machine word holds a column of the distance table


@subroutine
def edit_distance(letters: NDArray, x: int, x_length: int, y: int, y_length: int, places: NDArray) -> int:
    """Insertions, deletions, substitutions and swaps of neighbours, by Hyyrö's bit-parallel method.

    `places` is zeroed scratch of 1024 integers.
    """
    if x_length == 0:
        return y_length
    for at in range(x_length):
        places[letters[np.uint64(x + at)] & 1023] |= 1 << at
    rises, falls, same, earlier, distance, top = -1, 0, 0, 0, x_length, x_length - 1
    for at in range(y_length):
        equal = places[letters[np.uint64(y + at)] & 1023]
        same = ((~same & equal) << 1 & earlier) | (((equal & rises) + rises) ^ rises) | equal | falls
        up, down = falls | ~(same | rises), same & rises
        distance += (up >> top & 1) - (down >> top & 1)
        up, down = up << 1 | 1, down << 1
        rises, falls, earlier = down | ~(same | up), up & same, equal
    for at in range(x_length):
        places[letters[np.uint64(x + at)] & 1023] = 0
    return distance


@subroutine
def word_likeness(words: Ints, letters: NDArray, short: int, long: int, places: NDArray) -> float:
    """From 0 to 1: a typing error, a nickname, an initial or an abbreviation."""
    if words[short + 1, WORD_START] - words[short, WORD_START] > words[long + 1, WORD_START] - words[long, WORD_START]:
        short, long = long, short
    x, y = words[short, WORD_START], words[long, WORD_START]
    x_length, y_length = words[short + 1, WORD_START] - x, words[long + 1, WORD_START] - y
    meaning, other_meaning = words[short, WORD_TRAITS] >> 2, words[long, WORD_TRAITS] >> 2
    if meaning > COMMON and meaning == other_meaning:
        return 0.9
    if min(meaning, other_meaning) >= FIRST_COLOUR:
        return 0.0
    plain = words[short, WORD_TRAITS] & 3 == PLAIN and words[long, WORD_TRAITS] & 3 == PLAIN
    likeness = 0.0
    if plain and letters[x] == letters[y] and not words[short, WORD_LETTERS] & ~words[long, WORD_LETTERS]:
        taken = at = umlauts = 0
        while taken < x_length and at < y_length:
            same = letters[x + taken] == letters[y + at]
            umlauts += not same and letters[y + at] == 101 and letters[y + at - 1] in (97, 111, 117)  # ae, oe or ue
            taken += same
            at += 1
        if taken == x_length and x_length + umlauts == y_length:
            return 1.0
        if taken == x_length:
            likeness = 0.7 if x_length == 1 else 0.85 if at == x_length else 0.75 if x_length <= 4 else 0.0
    allowed = (y_length + 1) // 4 if plain else int(y_length >= 6)
    different = bit_count(words[short, WORD_LETTERS] ^ words[long, WORD_LETTERS])
    if y_length - x_length <= allowed and different <= 2 * allowed and y_length <= LONGEST_EDITED:
        distance = edit_distance(letters, x, x_length, y, y_length, places)
        if distance <= allowed:
            likeness = max(likeness, (1 - distance / y_length) * (1.0 if plain or distance == 0 else 0.6))
    return likeness


@subroutine
def acronym_span(words: Ints, letters: NDArray, word: int, first: int, end: int) -> int:
    """Where the words between `first` and `end` begin to spell `word` with their initials, or -1."""
    start, length = words[word, WORD_START], words[word + 1, WORD_START] - words[word, WORD_START]
    for begin in range(first, end - length + 1):
        taken = 0
        while taken < length and letters[words[begin + taken, WORD_START]] == letters[start + taken]:
            taken += 1
        if taken == length:
            return begin
    return -1
