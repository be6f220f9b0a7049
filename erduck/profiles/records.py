"""Records encoded for comparing: each distinct value once, as words and letters with their rarities."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import evenly, offsets_of, spread
from erduck.compiled import int64, kernel, mix, subroutine
from erduck.profiles.amounts import Amounts, read_amounts
from erduck.profiles.given_names import is_given_name, name_table
from erduck.profiles.positions import read_degrees
from erduck.profiles.scripts import transliterations
from erduck.profiles.spelling import KINDS, magnitudes
from erduck.profiles.statistics import GRAM_SLOTS, QUANTILES, SMOOTHING, TermStats, gram_slot, rarity, slide, slots_for
from erduck.profiles.task import Task
from erduck.profiles.words import NUMBER, Words, count_words, split_words
from erduck.runtime import in_chunks
from erduck.tables import Flags, Floats, Ints, Offsets

TEXT, CODE, QUANTITY, DATE, POSITION = map(KINDS.index, ("text", "code", "quantity", "date", "position"))
GRAM_LETTERS = 400  # of a value; beyond them only words are compared

VALUE = np.dtype(
    [
        ("number", "f8"),  # of a number or a date; a position's latitude
        ("hash", "i8"),  # equal for values that mean the same
        ("first_word", "u4"),
        ("first_letter", "u4"),
        ("latin", "i4"),  # the value in Latin letters, which is most often itself
        ("rank", "f4"),  # the share of the field's numbers below it; a position's longitude
        ("count", "f4"),
        ("rarity", "f4"),
        ("gram_mass", "f4"),  # sum of squared rarities
        ("word_mass", "f4"),  # sum of rarities
        ("number_mass", "f4"),
        ("rarest_word", "f4"),
    ],
    align=True,
)
WORD = np.dtype(
    [
        ("hash", "u4"),  # equal for words that mean the same
        ("spelling", "u4"),  # the hash of its letters
        ("first_letter", "u4"),
        ("alphabet", "u4"),  # a bit for each letter that it has
        ("count", "f4"),
        ("rarity", "f4"),
        ("amount", "f4"),
        ("dimension", "u1"),
        ("shape", "u1"),
        ("opens_item", "u1"),
        ("is_given_name", "u1"),
    ],
    align=True,
)
_USUAL_LETTERS, _USUAL_FIELDS = 80, 100
_USUAL_WORD_SHARES = (0.05, 0.05, 0.03, 0.015, 0.005, 0.003)  # by length: a short word is a common one in most tables
_USUAL_GRAM_SHARE, _USUAL_VALUE_SHARE = 0.005, 0.002
_CHUNK = 20_000


class Records(NamedTuple):
    """Any two batches that were encoded with one TermStats can be compared. `values` and `words` have an end mark."""

    cells: Ints  # record by field: a position in `values`, or -1
    groups: Ints  # records of different `exact` groups are never candidates
    kinds: Ints  # by field
    values: NDArray[np.void]
    words: NDArray[np.void]
    letters: NDArray[np.uint16]
    gram_rarity: Floats
    most_words: int  # no record has more

    def take(self, positions: Ints) -> "Records":
        """These records, with only the values that they use."""
        cells = self.cells[positions]
        used = np.unique(cells[cells >= 0])
        used = np.union1d(used, self.values["latin"][used])
        values = self.values[np.append(used, -1)]
        values["latin"] = np.searchsorted(used, values["latin"])
        (word_starts, words), (letter_starts, letters) = (
            _runs(self.values[first], used) for first in ("first_word", "first_letter")
        )
        own_words = self.words[np.append(words, -1)]
        moved = letter_starts - values["first_letter"]
        own_words["first_letter"] = own_words["first_letter"] + np.repeat(moved, np.append(np.diff(word_starts), 1))
        values["first_word"], values["first_letter"] = word_starts, letter_starts
        cells = np.where(cells < 0, cells, np.searchsorted(used, cells)).astype(np.int32)
        groups = self.groups[positions]
        return self._replace(cells=cells, groups=groups, values=values, words=own_words, letters=self.letters[letters])


def _runs(starts: NDArray, chosen: NDArray) -> tuple[Offsets, Offsets]:
    """Where the chosen runs would start if they stood side by side, and the positions that they cover now."""
    lengths = starts[chosen + 1].astype(np.int64) - starts[chosen]
    owner, place = spread(lengths)
    return offsets_of(lengths), starts[chosen][owner] + place


def encode(task: Task, stats: TermStats | None = None, known: TermStats | None = None) -> tuple[Records, TermStats]:
    """The task's records, weighed by `stats`, or else by their own counts and those that are `known`."""
    foreign, latin = transliterations(task.values, task.value_starts, always=stats is not None)
    texts = pa.concat_arrays([task.values, latin]) if len(latin) else task.values
    values = np.zeros(len(texts) + 1, VALUE)
    values["latin"] = np.arange(len(values))
    values["latin"][foreign] = np.arange(len(task.values), len(texts))
    field_of = np.repeat(np.arange(len(task.fields), dtype=np.int32), np.diff(task.value_starts))
    field_of = np.append(field_of, field_of[foreign])
    _count_values(task, values)
    values["count"][len(task.values) : -1] = values["count"][foreign]

    kinds = np.array([KINDS.index(field.kind) for field in task.fields], np.int32)
    # Counting first lets each chunk go straight to its place, so no word is held twice.
    counts = zip(*in_chunks(lambda start, stop: count_words(texts[start:stop]), len(texts), _CHUNK), strict=True)
    values["first_word"], values["first_letter"] = (offsets_of(np.concatenate(own)) for own in counts)
    words, gram_rarity = np.zeros(values["first_word"][-1] + 1, WORD), np.empty(GRAM_SLOTS, np.float32)
    letters, names = np.empty(values["first_letter"][-1], np.uint16), name_table()
    words["first_letter"][-1] = len(letters)
    most_words = min(int(np.diff(values["first_word"]).max(initial=0)) * len(kinds), len(words))
    records = Records(task.cells, task.groups, kinds, values, words, letters, gram_rarity, most_words)

    def lay_out(start: int, stop: int) -> None:
        split = split_words(texts[start:stop])
        letters[slice(*values["first_letter"][[start, stop]])] = split.letters
        _lay_out(split, read_amounts(split), names, field_of, records, start)

    in_chunks(lay_out, len(texts), _CHUNK)
    stats = stats or _term_stats(task, records)
    stats = stats.at_least(known) if known else stats
    _weigh_grams(stats, gram_rarity)
    in_chunks(lambda start, stop: _weigh(records, stats, field_of, start, stop), len(texts), _CHUNK)
    return records, stats


def _count_values(task: Task, values: NDArray) -> None:
    values["number"] = np.nan
    for number, field in enumerate(task.fields):
        start, stop = task.value_starts[number : number + 2]
        own, texts = values[start:stop], task.values[start:stop]
        own["count"] = np.bincount(np.maximum(task.cells[:, number] + (1 - start), 0), minlength=stop - start + 1)[1:]
        if field.kind == "position":
            own["number"], own["rank"] = read_degrees(texts)
        elif field.kind in ("code", "quantity", "date"):
            own["number"] = magnitudes(texts, field.kind)


def _term_stats(task: Task, records: Records) -> TermStats:
    filled, repeats = np.zeros((2, len(task.fields)), np.float32)
    quantiles = np.zeros((len(task.fields), QUANTILES))
    for number in range(len(task.fields)):
        own = records.values[slice(*task.value_starts[number : number + 2])]
        counts = own["count"].astype(np.float64)
        filled[number], repeats[number] = counts.sum(), (counts * (counts - 1)).sum() / (counts.sum() ** 2 + SMOOTHING)
        if CODE <= records.kinds[number] <= DATE:
            numbers = np.sort(records.values["number"][task.cells[evenly(len(task.cells), 50_000), number]])
            numbers = numbers[~np.isnan(numbers)]
            if len(numbers):
                quantiles[number] = np.interp(np.linspace(0, len(numbers) - 1, QUANTILES), range(len(numbers)), numbers)
    sizes = slots_for(len(records.values)), slots_for(len(records.words)), GRAM_SLOTS
    values, words, grams = (np.zeros(size, np.float32) for size in sizes)
    stats = TermStats(len(task.cells), values, words, grams, filled, repeats, quantiles)
    _count_terms(records, stats)
    for terms in (words, grams):  # in a thousand columns every word would be common by chance
        terms *= np.float32(min(1, _USUAL_FIELDS / max(len(task.fields), 1)))
    return stats


@subroutine
def damping(letters: int) -> float:
    """A long value counts as one of usual length, and a description as less, since each source writes its own."""
    share = _USUAL_LETTERS / (letters + 1.0)
    return min(1.0, share) * min(1.0, max(0.3, 1.5 * share))


@subroutine
def letter_count(items: NDArray, at: int) -> int:
    """Of a value or a word."""
    return int64(items[at + 1].first_letter) - int64(items[at].first_letter)


@kernel
def _lay_out(split: Words, amounts: Amounts, names: Flags, field_of: Ints, records: Records, start: int) -> None:
    first_word, first_letter = records.values[start].first_word, records.values[start].first_letter
    for at in range(len(split.value_starts) - 1):
        value = records.values[start + at]
        value.hash = mix(field_of[start + at], (value.number < 0) + 2 * (value.rank < 0))  # words have no signs
        for place in range(split.value_starts[at], split.value_starts[at + 1]):
            word = records.words[first_word + place]
            word.hash, word.spelling = amounts.hashes[place], split.hashes[place]
            word.first_letter, word.shape = first_letter + split.starts[place], split.shapes[place]
            word.amount, word.dimension = amounts.amount[place], amounts.dimension[place]
            word.opens_item = split.opens_item[place]
            word.is_given_name = word.shape != NUMBER and is_given_name(names, word.spelling)
            for letter in range(split.starts[place], split.starts[place + 1]):
                word.alphabet |= 1 << split.letters[letter] % 31
            value.hash = mix(value.hash, amounts.hashes[place])


@kernel
def _count_terms(records: Records, stats: TermStats) -> None:
    for at in range(len(records.values) - 1):
        value, following, window = records.values[at], records.values[at + 1], 0
        stats.values[value.hash & len(stats.values) - 1] += value.count
        for place in range(value.first_word, following.first_word):
            stats.words[records.words[place].hash & len(stats.words) - 1] += value.count
        for letter in range(value.first_letter, min(following.first_letter, value.first_letter + GRAM_LETTERS)):
            window = slide(window, records.letters[letter])
            stats.grams[gram_slot(window)] += value.count


@kernel
def _weigh_grams(stats: TermStats, rarities: Floats) -> None:
    unseen = rarity(1, _USUAL_GRAM_SHARE, stats.records)
    for slot in range(GRAM_SLOTS):
        count = stats.grams[slot]
        rarities[slot] = rarity(count, _USUAL_GRAM_SHARE, stats.records) if count > 1 else unseen


@subroutine
def _rank(quantiles: NDArray, field: int, number: float) -> float:
    low, size = 0, QUANTILES - 1
    while size > 1:
        low += size // 2 * (quantiles[field, low + size // 2] <= number)
        size -= size // 2
    gap = quantiles[field, low + 1] - quantiles[field, low]
    return (low + min(max((number - quantiles[field, low]) / (gap + 1e-30), -4.0), 4.0)) / QUANTILES


@kernel
def _weigh(records: Records, stats: TermStats, field_of: Ints, start: int, stop: int) -> None:
    for at in range(start, stop):
        value, following, field, window = records.values[at], records.values[at + 1], field_of[at], 0
        value.count = max(stats.values[value.hash & len(stats.values) - 1], 1)
        # Were the table larger, a value would recur about as often as the field's other values do.
        value.rarity = rarity(value.count, stats.repeats[field] + _USUAL_VALUE_SHARE, stats.filled[field])
        if CODE <= records.kinds[field] <= DATE:
            value.rank = _rank(stats.quantiles, field, value.number)
        for place in range(value.first_word, following.first_word):
            word = records.words[place]
            word.count = stats.words[word.hash & len(stats.words) - 1]
            usual = _USUAL_WORD_SHARES[min(letter_count(records.words, place), 5)]
            word.rarity = rarity(max(word.count, 1), usual, stats.records)
            value.word_mass += word.rarity
            value.number_mass += word.rarity * (word.shape == NUMBER)
            value.rarest_word = max(value.rarest_word, word.rarity)
        for letter in range(value.first_letter, min(following.first_letter, value.first_letter + GRAM_LETTERS)):
            window = slide(window, records.letters[letter])
            value.gram_mass += records.gram_rarity[gram_slot(window)] ** 2
