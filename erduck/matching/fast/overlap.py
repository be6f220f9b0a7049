"""Finds each word and trigram of one record in the other: in the same field, in another, or in another spelling."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import float32, int64, subroutine
from erduck.matching.fast.strings import INITIAL, acronym_start, word_likeness
from erduck.profiles.given_names import name_table
from erduck.profiles.records import GRAM_LETTERS, Records, letter_count
from erduck.profiles.statistics import GRAM_SLOTS, gram_slot, slide
from erduck.profiles.words import PLAIN
from erduck.tables import Flags, Floats, Ints

MOST_WORD_PAIRS = 1000  # longer values are not searched for typing errors or for words in the same place
FOUND = 0.5  # a word with less credit is unshared

_IN_ONE_PIECE = 0.85  # the credit of a word whose letters the other value has, but not as one word
_LAST_STAMP = 1 << 30
_local = threading.local()


class Scratch(NamedTuple):
    """One thread's working memory. Most arrays are by side. A mark is the pair's stamp above a bit for each field."""

    gram_marks: NDArray[np.uint64]
    word_marks: NDArray[np.uint64]  # with each word's hash beside its mark
    here: Floats  # each word's credit in the same field
    anywhere: Floats
    partners: Ints  # the other value's word that gave the credit, or -1
    names: Flags
    places: NDArray[np.int64]
    stamp: NDArray[np.int64]  # counts the pairs, so that the marks never need clearing

    @classmethod
    def of_this_thread(cls, most_words: int) -> "Scratch":
        """For records of at most so many words."""
        kept = getattr(_local, "scratch", None)
        if kept is None or kept.here.shape[1] < most_words or kept.stamp[0] > _LAST_STAMP:
            room = 1 << max(most_words, 64).bit_length()
            marks = np.zeros((2, GRAM_SLOTS), np.uint64), np.zeros((2, 4 * room, 2), np.uint64)
            (here, anywhere), partners = np.zeros((2, 2, room), np.float32), np.zeros((2, room), np.int32)
            places, stamp = np.zeros(1024, np.int64), np.zeros(1, np.int64)
            _local.scratch = cls(*marks, here, anywhere, partners, name_table(), places, stamp)
        return _local.scratch


@subroutine
def field_bit(field: int) -> int:
    return 1 << (field & 31)


@subroutine
def word_range(records: Records, value: int) -> tuple[int, int]:
    return int64(records.values[value].first_word), int64(records.values[value + 1].first_word)


@subroutine
def _marked(mark: int, stamp: int) -> int:
    """The fields of a mark, if it is this pair's."""
    return (int64(mark) & 0xFFFFFFFF) * (int64(mark) >> 32 == stamp)


@subroutine
def _word_slot(marks: NDArray, side: int, word_hash: int, stamp: int) -> int:
    slot = word_hash & marks.shape[1] - 1
    while int64(marks[side, slot, 0]) >> 32 == stamp and marks[side, slot, 1] != word_hash:
        slot = slot + 1 & marks.shape[1] - 1
    return slot


@subroutine
def _fields_with(scratch: Scratch, side: int, word_hash: int, stamp: int) -> int:
    return _marked(scratch.word_marks[side, _word_slot(scratch.word_marks, side, word_hash, stamp), 0], stamp)


@subroutine
def mark_value(records: Records, value: int, field: int, side: int, stamp: int, grams: bool, scratch: Scratch) -> None:
    marks, bit = scratch.word_marks, stamp << 32 | field_bit(field)
    for place in range(*word_range(records, value)):
        word = records.words[place]
        for form in range(1 + (word.hash != word.spelling)):
            word_hash = int64(word.spelling if form else word.hash)
            slot = _word_slot(marks, side, word_hash, stamp)
            marks[side, slot, 0], marks[side, slot, 1] = _marked(marks[side, slot, 0], stamp) | bit, word_hash
    window, begin = 0, records.values[value].first_letter
    for letter in range(begin, begin + min(letter_count(records.values, value), GRAM_LETTERS) * grams):
        window = slide(window, records.letters[np.uint64(letter)])
        slot = gram_slot(window)
        scratch.gram_marks[side, slot] = _marked(scratch.gram_marks[side, slot], stamp) | bit


@subroutine
def find_grams(
    records: Records, value: int, field: int, side: int, stamp: int, scratch: Scratch
) -> tuple[float, float]:
    """The mass of the value's trigrams that the other record has in the same field, and in any."""
    window, begin, here, anywhere = 0, records.values[value].first_letter, float32(0), float32(0)
    for letter in range(begin, begin + min(letter_count(records.values, value), GRAM_LETTERS)):
        window = slide(window, records.letters[np.uint64(letter)])
        slot = gram_slot(window)
        fields, mass = _marked(scratch.gram_marks[1 - side, slot], stamp), records.gram_rarity[slot] ** 2
        here += mass * float32(fields & field_bit(field) != 0)
        anywhere += mass * float32(fields != 0)
    return float(here), float(anywhere)


@subroutine
def pair_words(left: Records, u: int, right: Records, v: int, scratch: Scratch) -> bool:
    """Give each word of two values a partner where it has one: equal words one to one, then like ones.

    Returns whether the values were short enough for that.
    """
    (x, x_end), (y, y_end), here, partners = word_range(left, u), word_range(right, v), scratch.here, scratch.partners
    if (x_end - x) * (y_end - y) > MOST_WORD_PAIRS:
        return False
    for one in range(x_end - x):
        here[0, one], partners[0, one] = 0, -1
    for other in range(y_end - y):
        here[1, other], partners[1, other] = 0, -1
    for one in range(x_end - x):
        for other in range(y_end - y):
            if left.words[x + one].hash == right.words[y + other].hash and partners[1, other] < 0:
                here[0, one], here[1, other], partners[0, one], partners[1, other] = 1, 1, other, one
                break
    _pair_like_words(left, u, right, v, scratch)
    _credit_acronyms(left, u, right, v, 0, scratch)
    _credit_acronyms(right, v, left, u, 1, scratch)
    return True


@subroutine
def _pair_like_words(left: Records, u: int, right: Records, v: int, scratch: Scratch) -> None:
    (x, x_end), (y, y_end), here, partners = word_range(left, u), word_range(right, v), scratch.here, scratch.partners
    for one in range(x_end - x):
        if here[0, one] == 1:
            continue
        for other in range(y_end - y):
            if here[1, other] < 1 or left.words[x + one].dimension:
                likeness = word_likeness(left, x + one, right, y + other, scratch.names, scratch.places)
                if likeness > here[0, one]:
                    here[0, one], partners[0, one] = likeness, other
                if likeness > here[1, other]:
                    here[1, other], partners[1, other] = likeness, one


@subroutine
def _credit_acronyms(own: Records, value: int, theirs: Records, other_value: int, side: int, scratch: Scratch) -> None:
    (first, end), (other_first, other_end) = word_range(own, value), word_range(theirs, other_value)
    for place in range(first, end):
        length = letter_count(own.words, place)
        if scratch.here[side, place - first] == 0 and 2 <= length <= 6 and own.words[place].shape == PLAIN:
            begin = acronym_start(own, place, theirs, other_first, other_end)
            if begin >= 0:
                scratch.here[side, place - first] = INITIAL
                for other in range(begin - other_first, begin - other_first + length):
                    scratch.here[1 - side, other] = max(scratch.here[1 - side, other], INITIAL)


@subroutine
def find_words(records: Records, value: int, field: int, side: int, stamp: int, paired: bool, scratch: Scratch) -> None:
    """Complete each word's credit in the same field, and give it its credit anywhere."""
    first, end = word_range(records, value)
    for place in range(first, end):
        word, here = records.words[place], scratch.here[side, place - first] if paired else float32(0)
        anywhere = here
        if here < 1:
            fields = _fields_with(scratch, 1 - side, int64(word.hash), stamp)
            if word.hash != word.spelling:
                fields |= _fields_with(scratch, 1 - side, int64(word.spelling), stamp)
            length = letter_count(records.words, place)
            # A repeat of a longer word adds nothing, but a second 3 may be another number.
            if fields & field_bit(field) and (not paired or (length > 2 and np.isnan(word.amount))):
                here = anywhere = float32(1)
            elif fields & ~field_bit(field):
                anywhere = float32(1)
            elif here < _IN_ONE_PIECE and 4 <= length <= 30 and np.isnan(word.amount):
                fields = _fields_with_letters(records, place, 1 - side, stamp, scratch)
                anywhere = float32(_IN_ONE_PIECE) if fields else anywhere
                here = float32(_IN_ONE_PIECE) if fields & field_bit(field) else here
        scratch.here[side, place - first], scratch.anywhere[side, place - first] = here, anywhere


@subroutine
def _fields_with_letters(records: Records, word: int, side: int, stamp: int, scratch: Scratch) -> int:
    """The fields that have all of a word's trigrams, as when it is written there in two words or within a longer."""
    begin, window, fields = int64(records.words[word].first_letter), 0, 0xFFFFFFFF
    for letter in range(letter_count(records.words, word)):
        window = slide(window, records.letters[begin + letter])
        if letter >= 2:
            fields &= _marked(scratch.gram_marks[side, gram_slot(window)], stamp)
            if not fields:
                break
    return fields
