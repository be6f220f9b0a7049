"""The tokens by which the fast matcher looks records up. One scheme serves every size and kind of table.

In order, as far as a record's allowance goes: its words, pairs of words that are too common alone, and its trigrams.
A number, date or position also has the grid cells that it lies in as words, so that near values meet.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import float64, int64, kernel, mix, prefetch, subroutine
from erduck.filtering.index import Tokens
from erduck.filtering.sketches import SKETCH_BITS, Sketches
from erduck.profiles.positions import METRES_PER_DEGREE
from erduck.profiles.records import DATE, POSITION, QUANTITY, Records, damping, letter_count
from erduck.profiles.statistics import gram_slot, slide
from erduck.tables import Ints

_GRAM_LETTERS = 60  # of each value
_LONG_GRAM = 5  # letters, where a trigram is too common to be read
_CELL_METRES = (300.0, 6_000.0)
_PAIRED_FROM = 1 / 16  # of the budget: words that are this common also form pairs
_SEEN_SLOTS = 1 << 12
_SKETCHED_LETTERS = 160  # of a record, so that at most about half of its bits are set


class Scheme(NamedTuple):
    allowance: int  # tokens per record
    budget: int  # postings that a query may read; a word with more is no token
    keys: int  # words of a record that are paired with each other
    gram_length: int
    fields: Ints
    records: int  # of the task
    least_count: int  # of a word that is a token. In a stored index, even one that no record has may yet come
    is_sketched: bool


class _Draft(NamedTuple):
    seen: NDArray[np.int64]
    keys: NDArray[np.float64]  # by priority: the token, its priority and its rarity; the last row is scratch
    tokens: Tokens


def tokenise(records: Records, scheme: Scheme, start: int, stop: int) -> Tokens:
    room = (stop - start) * (scheme.allowance + 1) + 1
    tokens = Tokens(
        np.zeros(stop - start + 1, np.int64),
        np.empty(room, np.uint32),
        np.empty(room, np.float32),
        np.zeros(stop - start, np.float32),
        np.zeros((stop - start, SKETCH_BITS // 64 * scheme.is_sketched), np.int64),
    )
    _tokenise(records, scheme, start, _Draft(np.zeros(_SEEN_SLOTS, np.int64), np.zeros((scheme.keys + 1, 3)), tokens))
    return tokens._replace(ids=tokens.ids[: tokens.starts[-1]], weights=tokens.weights[: tokens.starts[-1]])


@subroutine
def _emit(draft: _Draft, token: int, weight: float, record: int, written: int, limit: int) -> int:
    """Write a token, unless the record has it already or has no room left."""
    token &= 0xFFFFFFFF
    draft.tokens.ids[np.uint64(written)], draft.tokens.weights[np.uint64(written)] = token, weight
    mark = record << 32 | token
    fresh = draft.seen[token & _SEEN_SLOTS - 1] != mark
    draft.seen[token & _SEEN_SLOTS - 1] = mark
    return written + (fresh & (written < limit))


@subroutine
def _offer(keys: NDArray, held: int, token: int, priority: float, rarity: float) -> int:
    """Keep the keys of highest priority, in order."""
    slot = held
    while slot > 0 and keys[slot - 1, 1] < priority:
        keys[slot, 0], keys[slot, 1], keys[slot, 2] = keys[slot - 1, 0], keys[slot - 1, 1], keys[slot - 1, 2]
        slot -= 1
    keys[slot, 0], keys[slot, 1], keys[slot, 2] = token & 0xFFFFFFFF, priority, rarity
    return min(held + 1, len(keys) - 1)


@subroutine
def _cell(records: Records, scheme: Scheme, field: int, at: int, grid: int) -> int:
    """Grids come in pairs that are half a cell apart, so that near values share a cell in one of them."""
    value, offset = records.values[at], grid % 2 / 2
    if records.kinds[field] != POSITION:
        cells = np.sqrt(scheme.records) / (5 if records.kinds[field] == QUANTITY else 10)
        return mix(int64(value.rank * cells + offset), 4 * field + grid)
    per_degree = METRES_PER_DEGREE / _CELL_METRES[grid // 2]
    north = np.floor(value.number * per_degree + offset)
    east = np.floor(value.rank * per_degree * np.cos(np.radians(north / per_degree)) + offset)
    return mix(mix(int64(north), int64(east)), 4 * field + grid)


@subroutine
def _emit_cells(
    records: Records, scheme: Scheme, draft: _Draft, of: tuple, written: int, limit: int, held: int
) -> tuple:
    """`of` is a record and a field. Returns also the number of keys."""
    record, field = of
    at, kind, group = records.cells[record, field], records.kinds[field], records.groups[record]
    for grid in range(4 if kind == POSITION else 2 * (QUANTITY <= kind <= DATE)):
        if not np.isnan(records.values[at].number):
            cell = _cell(records, scheme, field, at, grid)
            held = _offer(draft.keys, held, cell, 0.6 if kind == POSITION else 0.05, 0.4)
            if kind == POSITION or scheme.budget**2 > 9 * scheme.records:
                written = _emit(draft, mix(cell, group), 1.0 if kind == POSITION else 0.1, record, written, limit)
    return written, held


@subroutine
def _emit_words(records: Records, scheme: Scheme, draft: _Draft, record: int, written: int, limit: int) -> tuple:
    """Returns also the number of keys, and the weight of the words that no other record has."""
    group, held, unshared, whole, whole_weight = records.groups[record], 0, 0.0, 0, 0.0
    for field in scheme.fields:
        at, kind = records.cells[record, field], records.kinds[field]
        if at < 0:
            continue
        whole += records.values[at].hash
        written, held = _emit_cells(records, scheme, draft, (record, field), written, limit, held)
        at = records.values[at].latin
        damp, best, best_rarity = damping(letter_count(records.values, at)), 0, 0.0
        whole_weight = max(whole_weight, min(10 * damp, 1.0))  # or it would drown the damped words of a huge text
        for place in range(records.values[at].first_word, records.values[at + 1].first_word * (kind != POSITION)):
            word = records.words[place]
            token, rarity = int64(word.hash), float64(word.rarity)
            if word.count < scheme.least_count:
                unshared += damp * rarity * rarity
                continue
            if word.count <= scheme.budget:
                written = _emit(draft, mix(token, group), 2 * damp * rarity * rarity, record, written, limit)
            if word.count < scheme.budget * _PAIRED_FROM:
                continue
            if letter_count(records.values, at) <= 2:  # a code means something else in each column
                token, rarity = records.values[at].hash, float64(records.values[at].rarity)
            if rarity > best_rarity:
                token, best, rarity, best_rarity = best, token, best_rarity, rarity
            if rarity > 0:  # each field's rarest word goes before any field's others
                held = _offer(draft.keys, held, token, 0.5 * damp * rarity, rarity)
        if best_rarity > 0:
            held = _offer(draft.keys, held, best, damp * best_rarity, best_rarity)
    return _emit(draft, mix(whole, group), whole_weight, record, written, limit + 1), held, unshared


@subroutine
def _emit_grams(records: Records, scheme: Scheme, draft: _Draft, record: int, written: int, limit: int) -> int:
    group = records.groups[record]
    least_rarity = np.log(scheme.records / scheme.budget) / np.log(scheme.records / 2 + 1)
    for field in scheme.fields:
        at = records.cells[record, field]
        if at < 0 or records.kinds[field] == QUANTITY or records.kinds[field] == POSITION:
            continue
        at = records.values[at].latin
        begin, length = records.values[at].first_letter, letter_count(records.values, at)
        damp, window, recent = damping(length), 0, 0
        for letter in range(begin, begin + min(length, _GRAM_LETTERS, limit - written)):
            window, recent = slide(window, records.letters[letter]), recent << 10 ^ records.letters[letter]
            rarity = records.gram_rarity[gram_slot(window)]
            letters = min(scheme.gram_length if rarity >= least_rarity else max(scheme.gram_length, _LONG_GRAM), 6)
            gram = mix(recent & (1 << 10 * letters) - 1, ~group)
            written = _emit(draft, gram, damp * max(rarity, least_rarity) ** 2, record, written, limit)
    return written


@subroutine
def _sketch(records: Records, scheme: Scheme, record: int, sketches: Sketches, row: int) -> None:
    """A long value gives a share of its trigrams, chosen by their hash so that two like values give the same."""
    room = float(_SKETCHED_LETTERS)
    for field in scheme.fields:
        at = records.cells[record, field]
        if at < 0 or room < 1 or records.kinds[field] == QUANTITY or records.kinds[field] == POSITION:
            continue
        at = records.values[at].latin
        share = damping(letter_count(records.values, at))
        for place in range(records.values[at].first_word, records.values[at + 1].first_word):
            window = 0
            for letter in range(records.words[place].first_letter, records.words[place + 1].first_letter):
                window = slide(window, records.letters[np.uint64(letter)])
                slot = int64(gram_slot(window))
                sketches[row, np.uint64(slot >> 14)] |= int64((slot & 255) < 256 * share) << (slot >> 8 & 63)
            room -= max(share, 0.1) * letter_count(records.words, place)
            if room < 1:
                break


@kernel
def _tokenise(records: Records, scheme: Scheme, first: int, draft: _Draft) -> None:
    tokens, keys, cells = draft.tokens, draft.keys, records.cells
    written, last = 0, first + len(tokens.sizes) - 1
    for record in range(first, last + 1):
        for field in scheme.fields:
            prefetch(records.values, cells[min(record + 4, last), field])
            prefetch(records.words, records.values[cells[min(record + 2, last), field]].first_word)
        begin, limit = written, written + scheme.allowance
        written, held, size = _emit_words(records, scheme, draft, record, written, limit)
        for one in range(held):
            for other in range(one):
                rarity = keys[one, 2] + keys[other, 2]
                if rarity > 0.6 or held < 4 or scheme.budget**2 > scheme.records:
                    pair = mix(int64(keys[one, 0]) + int64(keys[other, 0]), records.groups[record] + 77)
                    written = _emit(draft, pair, 0.5 * min(rarity, 1.0) ** 2, record, written, limit)
        if (
            2 * (limit - written) > scheme.allowance + 2 * held
        ):  # a few trigrams of the first field would not be worth it
            written = _emit_grams(records, scheme, draft, record, written, limit)
        if scheme.is_sketched:
            _sketch(records, scheme, record, tokens.sketches, record - first)
        for at in range(begin, written):
            size += tokens.weights[at]
        tokens.sizes[record - first], tokens.starts[record - first + 1] = size, written
