"""Learns which words a task's matches keep, such as a colour, and which they often lack, such as a legal form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel
from erduck.pairs import Pairs
from erduck.profiles.records import Records
from erduck.tables import Floats, Ints

_SLOTS = 1 << 16
_SMOOTHING = 3.0  # matches; a word in fewer is neither essential nor dispensable


class WordHabits(NamedTuple):
    """By the slot of a word's hash, from 0 to 1. Slot 0 stands for no word."""

    essential: Floats
    dispensable: Floats

    @classmethod
    def none(cls) -> "WordHabits":
        return cls(*np.zeros((2, _SLOTS), np.float32))

    @classmethod
    def of(cls, records: Records, pairs: Pairs, unshared: NDArray[np.uint32], likely: Floats) -> "WordHabits":
        present = np.zeros(_SLOTS)
        _count(records, pairs.a, likely, present)
        _count(records, pairs.b, likely, present)
        lacked = np.bincount(unshared.ravel() % _SLOTS, np.repeat(likely, unshared[:1].size), _SLOTS)
        kept = np.maximum(present - lacked, 0) / 2
        lacked = np.maximum(lacked - 1, 0)  # the pair that is being judged may be one of them
        habits = np.stack([kept, lacked]) / (kept + lacked + _SMOOTHING)
        habits[:, 0] = 0
        return cls(*habits.astype(np.float32))


@kernel
def _count(records: Records, ends: Ints, likely: Floats, present: NDArray) -> None:
    for pair in range(len(ends)):
        for value in records.cells[ends[pair]]:
            if value >= 0:
                for place in range(records.values[value].first_word, records.values[value + 1].first_word):
                    present[records.words[place].hash % len(present)] += likely[pair]
