"""Given names and their nicknames, from the `nicknames` package, as tables that a kernel looks words up in."""

import functools

import numpy as np
from nicknames import name_triplets

from erduck.arrays import text_array
from erduck.compiled import int64, subroutine
from erduck.profiles.words import split_words
from erduck.tables import Flags

_SLOTS = 1 << 20  # so that one word or pair in three hundred is taken for a name by chance


@functools.cache
def name_table() -> Flags:
    """Marks the slot of each name, and of each name together with one of its nicknames."""
    pairs = [(one, other) for one, _, other in name_triplets() if (one + other).isalpha()]
    hashes = split_words(text_array([name for pair in pairs for name in pair])).hashes.astype(np.uint32).reshape(-1, 2)
    table = np.zeros(_SLOTS, np.bool_)
    table[hashes % _SLOTS] = table[hashes.sum(axis=1) % _SLOTS] = True
    return table


@subroutine
def is_given_name(table: Flags, word_hash: int) -> bool:
    return table[int64(word_hash) & _SLOTS - 1]


@subroutine
def is_nickname(table: Flags, one: int, other: int) -> bool:
    """Whether either of two given names is short for the other."""
    return table[int64(one) + int64(other) & _SLOTS - 1]
