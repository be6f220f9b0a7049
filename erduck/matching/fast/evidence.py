"""A task's values laid out for comparing, with how rare each value, word and trigram is in these tables."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import text_array
from erduck.compiled import kernel, subroutine, uint64
from erduck.matching.fast.lexicon import COMMON, FIRST_NAME, meanings
from erduck.matching.fast.roles import field_roles
from erduck.profiles import Task
from erduck.profiles.spelling import magnitudes
from erduck.profiles.words import Words, split_words
from erduck.runtime import parallel_map
from erduck.tables import Floats, Ints

TEXT, CODE, QUANTITY, DATE = range(4)
GRAM_SLOTS = 1 << 16

# Columns of `values`, `words` and `fields`. What is read together lies together, to spare the cache.
FIRST_WORD, FIRST_LETTER = range(2)  # of `spans`
SURPRISE, GRAM_MASS, DIGIT_MASS, WORD_MASS, RAREST, RANK, MAGNITUDE, COUNT = range(8)
WORD_ID, WORD_START, WORD_TRAITS, WORD_LETTERS = range(4)
KIND, IMPORTANCE, KEY_SHARE, FILLED, ROLE, OWN = range(6)

_IMAGINED_RECORDS = 200  # mixed into every count, so that a tiny table falls back on what is usual
_USUAL_LETTERS = 80


class Evidence(NamedTuple):
    """Rarity runs from 0, for what every record has, to 1, for what only one has."""

    cells: Ints
    spans: Ints
    values: Floats
    words: Ints  # one row per word of each value
    letters: NDArray[np.uint16]
    word_rarity: Floats  # by id
    gram_rarity: Floats  # by slot
    fields: Floats
    scale: float  # the surprise, in nats, of what only one record has


class Vocabulary(NamedTuple):
    hashes: NDArray[np.uint64]
    counts: Floats  # records that have the word


def gather(task: Task) -> tuple[Evidence, Vocabulary]:
    records = len(task.cells)
    values = np.zeros((len(task.values) + 1, 8), np.float32)
    steps: list[Callable[[], Any]] = [lambda: split_words(task.values), lambda: _count(task, values)]
    split: Words = parallel_map(lambda step: step(), steps)[0]
    spans = np.stack([split.value_starts, split.starts[split.value_starts]], axis=1).astype(np.int32)
    vocabulary, meaning, word_rarity = _vocabulary(split, values[:-1, COUNT], records)
    words = np.zeros((len(split.ids) + 1, 4), np.int32)
    words[:-1, WORD_ID], words[:, WORD_START] = split.ids, split.starts
    words[:-1, WORD_TRAITS] = meaning[split.ids] << 2 | split.shapes

    gram_counts = np.zeros(GRAM_SLOTS, np.float32)
    _weigh(spans, words, split.letters, word_rarity, gram_counts, values, True)
    gram_rarity = _rarity(gram_counts, 0.005, records)
    _weigh(spans, words, split.letters, word_rarity, gram_rarity, values, False)
    fields = _describe_fields(task, values, spans, words)
    scale = float(np.log(records + _IMAGINED_RECORDS))
    evidence = Evidence(task.cells, spans, values, words, split.letters, word_rarity, gram_rarity, fields, scale)
    return evidence, vocabulary


def _rarity(counts: NDArray, usual_share: NDArray | float, records: int) -> Floats:
    imagined = records + _IMAGINED_RECORDS
    share = (np.minimum(counts, records) + _IMAGINED_RECORDS * usual_share) / imagined
    return np.clip(-np.log(share) / np.log(imagined / 2), 0.02, 1).astype(np.float32)


def _count(task: Task, values: Floats) -> None:
    """Fill in how often each value occurs, and for numbers and dates where it stands among the others."""
    for number, field in enumerate(task.fields):
        start, stop = task.value_starts[number : number + 2]
        counts = np.bincount(np.maximum(task.cells[:, number] + (1 - start), 0), minlength=stop - start + 1)[1:]
        own = values[start:stop]
        own[:, COUNT], own[:, RANK] = counts, np.nan
        # Were the table larger, a value would recur about as often as the field's other values do.
        repeats = (counts * (counts - 1.0)).sum() / (counts.sum() ** 2.0 + _IMAGINED_RECORDS)
        own[:, SURPRISE] = _rarity(counts, repeats + 0.002, int(counts.sum()))
        if field.kind != "text":
            numbers = magnitudes(task.values[start:stop], field.kind)
            order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
            own[order, RANK] = (np.cumsum(counts[order]) - counts[order] / 2) / max(counts.sum(), 1)
            own[:, MAGNITUDE] = numbers


@functools.cache
def _lexicon() -> tuple[NDArray[np.uint64], Ints]:
    """The known words' hashes in order, and their meanings."""
    known = meanings()
    split = split_words(text_array([*known]))
    order = np.argsort(split.hashes[split.ids])
    return split.hashes[split.ids][order], np.array([*known.values()], np.int32)[order]


def _vocabulary(split: Words, value_counts: Floats, records: int) -> tuple[Vocabulary, Ints, Floats]:
    size = len(split.hashes)
    counts = np.bincount(split.ids, np.repeat(value_counts, np.diff(split.value_starts)), size).astype(np.float32)
    lengths = np.zeros(size, np.int64)
    lengths[split.ids] = np.diff(split.starts)
    usual_share = np.array([0, 0.05, 0.03, 0.01, 0.003])[np.minimum(lengths, 4)]
    known, known_meanings = _lexicon()
    place = np.minimum(np.searchsorted(known, split.hashes), len(known) - 1)
    meaning = np.where(known[place] == split.hashes, known_meanings[place], np.int32(0))
    usual_share[meaning == COMMON], usual_share[meaning >= FIRST_NAME] = 0.3, 0.02
    return Vocabulary(split.hashes, counts), meaning, _rarity(counts, usual_share, records)


def _describe_fields(task: Task, values: Floats, spans: Ints, words: Ints) -> Floats:
    fields = np.zeros((len(task.fields), 6), np.float32)
    named = np.append(0, np.cumsum(words[:, WORD_TRAITS] >> 2 >= FIRST_NAME))
    with_name = np.zeros(len(fields))
    for number, field in enumerate(task.fields):
        start, stop = task.value_starts[number : number + 2]
        counts, own = values[start:stop, COUNT].astype(np.float64), spans[start : stop + 1]
        share = counts / max(counts.sum(), 1)
        letters = (share * np.diff(own[:, FIRST_LETTER])).sum()
        rows = [task.cells[side, number] for side in (slice(task.a_count), slice(task.b_start, None))]
        filled = math.prod(np.mean(side[:: 1 + len(side) // 20_000] >= 0) if len(side) else 0 for side in rows) ** 0.5
        importance = (share * values[start:stop, SURPRISE]).sum() * min(1, 1.5 * _USUAL_LETTERS / (letters + 1))
        key = (importance * filled) ** 2 * min(letters, 30) * (1 if field.kind == "text" else 0.3)
        fields[number, :ROLE] = ("text", "code", "quantity", "date").index(field.kind), importance, key, filled
        with_name[number] = (share * (np.diff(named[own[:, FIRST_WORD]]) > 0)).sum()
    fields[:, KEY_SHARE] /= max(fields[:, KEY_SHARE].sum(), 1e-12)
    fields[:, ROLE], fields[:, OWN] = field_roles(task, with_name, fields[:, KEY_SHARE])
    return fields


@subroutine
def damping(letters: int) -> float:
    """A long value counts as one of usual length, and a description as less: sources write their own."""
    share = _USUAL_LETTERS / (letters + 1.0)
    return min(1.0, share) * min(1.0, max(0.3, 1.5 * share))


@subroutine
def slide(window: int, letter: int) -> int:
    """The last three letters as one number. A value's first window is 0, so its first letters make grams too."""
    return (window << 16 | letter) & 0xFFFFFFFFFFFF


@subroutine
def gram_slot(window: int) -> int:
    return uint64(window) * uint64(0x9E3779B97F4A7C15) >> uint64(48)


@subroutine
def has_digit(window: int) -> bool:
    return (window & 0xFFF0 == 0x30) | (window & 0xFFF00000 == 0x300000) | (window >> 36 == 0x3)


@kernel
def _weigh(
    spans: Ints, words: Ints, letters: NDArray, word_rarity: Floats, grams: Floats, values: Floats, count: bool
) -> None:
    """With `count`, count the trigrams into `grams`. Otherwise `grams` is their rarity: add up each value's mass."""
    for value in range(len(spans) - 1):
        window = 0
        for at in range(spans[value, FIRST_LETTER], spans[value + 1, FIRST_LETTER]):
            window = slide(window, letters[at])
            if count:
                grams[gram_slot(window)] += values[value, COUNT]
            else:
                weight = grams[gram_slot(window)] * grams[gram_slot(window)]
                values[value, GRAM_MASS] += weight
                values[value, DIGIT_MASS] += weight * has_digit(window)
        if not count:
            for word in range(spans[value, FIRST_WORD], spans[value + 1, FIRST_WORD]):
                values[value, WORD_MASS] += word_rarity[words[word, WORD_ID]]
                values[value, RAREST] = max(values[value, RAREST], word_rarity[words[word, WORD_ID]])
                present = 0
                for at in range(words[word, WORD_START], words[word + 1, WORD_START]):
                    present |= 1 << letters[at] % 31
                words[word, WORD_LETTERS] = present
