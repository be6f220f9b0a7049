"""How often each value, word and trigram occurs, counted by hash, and the rarity (IDF) that follows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import subroutine, uint64
from erduck.tables import Floats

GRAM_SLOTS = 1 << 16
QUANTILES = 513
SMOOTHING = 200  # records of usual content that are added to every count, so that a tiny table has rarities too


class TermStats(NamedTuple):
    """A term's slot is the low bits of its hash, so the counts of two batches add up."""

    records: int
    values: Floats  # the records that have a value in a field
    words: Floats
    grams: Floats
    filled: Floats  # by field: the records that have a value
    repeats: Floats  # by field: the chance that two records have the same value
    quantiles: NDArray[np.float64]  # by field: of its numbers or dates

    def with_a_query(self) -> "TermStats":
        """Each term once more, as a query that matches a stored record would make it in a link."""
        values, words, grams = (counts + (counts > 0) for counts in (self.values, self.words, self.grams))
        return self._replace(records=self.records + 1, values=values, words=words, grams=grams, filled=self.filled + 1)

    def at_least(self, known: "TermStats") -> "TermStats":
        """With each count raised to that of a larger job. It changes nothing on that job's own rows."""
        values, words, grams = (_greater(own, other) for own, other in zip(self[1:4], known[1:4], strict=True))
        # Dates and amounts drift, so a batch's own spread counts as soon as it has enough rows to show one.
        trust = self.filled / (self.filled + np.minimum(known.filled, SMOOTHING) + 1e-9)
        return TermStats(
            max(self.records, known.records),
            values,
            words,
            grams,
            np.maximum(self.filled, known.filled),
            np.where(self.filled > known.filled, self.repeats, known.repeats),
            known.quantiles + trust[:, None] * (self.quantiles - known.quantiles),
        )


def _greater(counts: Floats, others: Floats) -> Floats:
    slots = min(len(counts), len(others))
    return np.maximum(counts.reshape(-1, slots), others.reshape(-1, slots)).ravel()


def slots_for(terms: int) -> int:
    """Enough that few terms share one."""
    return 1 << max(2 * terms, min(64 * terms, 1 << 20), 1024).bit_length()


@subroutine
def rarity(count: float, usual_share: float, records: float) -> float:
    """IDF, scaled to run from 0, for what every record has, to 1, for what only two have."""
    total = np.float32(records + SMOOTHING)
    share = np.float32(min(count, records) + SMOOTHING * usual_share) / total
    return min(max(-np.log(share) / np.log(total / 2), 0.02), 1.0)


@subroutine
def slide(window: int, letter: int) -> int:
    """The last three letters as one number. A value's first window is 0, so its first letters make trigrams too."""
    return (window << 16 | letter) & 0xFFFFFFFFFFFF


@subroutine
def gram_slot(window: int) -> int:
    return uint64(window) * uint64(0x9E3779B97F4A7C15) >> uint64(48)
