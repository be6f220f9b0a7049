"""The fast matcher's own join: rare words and trigrams, and on larger tables pairs of values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import float64, int64, kernel, prefetch, subroutine
from erduck.filtering.index import Search, Tokens, build_index, search
from erduck.filtering.join import unordered
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.evidence import Evidence, Vocabulary, damping, gram_slot, slide
from erduck.options import Options
from erduck.profiles import Task
from erduck.runtime import in_chunks
from erduck.tables import Floats, Ints, Pairs

WIDEST = 64  # neighbours per record, where all of them are close

_KEYS = 7  # values and words of a record that are paired with each other
_GRAM_LETTERS = 60  # of each value


class _Plan(NamedTuple):
    gram_length: int  # 0 for no grams
    keys: int
    commonest_word: float  # a word that more records have is not a token
    search: Search


def find_candidates(task: Task, evidence: Evidence, vocabulary: Vocabulary, options: Options, a_queries: bool) -> Pairs:
    """Pairs of positions in `cells`: the query first, or within one table the lower first."""
    a, b = range(task.a_count), range(task.b_start, len(task.cells))
    queries, indexed = (a, b) if a_queries else (b, a)
    plan = _plan(evidence, len(queries), task.within, options)
    groups = task.groups
    word_hashes = (vocabulary.hashes >> np.uint64(32)).astype(np.uint32)
    most, bands = _most_tokens(evidence, plan), np.sqrt(len(evidence.cells)) / 3

    def tokens(records: range) -> Tokens:
        room = int(most[evidence.cells[records.start : records.stop]].sum()) + len(records) * plan.keys**2
        starts, sizes = np.zeros(len(records) + 1, np.int64), np.zeros(len(records), np.float32)
        ids, weights = np.empty(room, np.uint32), np.empty(room, np.float32)
        _tokenise(
            *evidence, word_hashes, vocabulary.counts, groups, records.start, *plan[:3], bands,
            np.zeros(1 << 12, np.int64), np.zeros((plan.keys + 1, 3)), starts, ids, weights, sizes,
        )  # fmt: skip
        return Tokens(starts, ids[: starts[-1]], weights[: starts[-1]], sizes)

    def posted(start: int, stop: int) -> Tokens:
        part = tokens(indexed[start:stop])
        return part._replace(ids=part.ids.copy(), weights=np.empty(0, np.float32))

    index = build_index(*in_chunks(posted, len(indexed), 4096))
    found = search(index, lambda start, stop: tokens(queries[start:stop]), len(queries), plan.search)
    x, y = found.a + np.int32(queries.start), found.b + np.int32(indexed.start)
    same_group = groups[x] == groups[y] if options.exact else slice(None)  # hashes can collide
    pairs = Pairs(x[same_group], y[same_group])
    return unordered(pairs) if task.within else pairs


def _plan(evidence: Evidence, queries: int, within: bool, options: Options) -> _Plan:
    """Small tables get a nearly exact search. Larger ones get a fixed effort per record, so time stays linear."""
    records = len(evidence.cells)
    counts = evidence.values[:-1, layout.COUNT]
    word_count, letter_count = np.diff(evidence.spans, axis=0).T
    words = (counts * word_count).sum() / max(records, 1)
    letters = (counts * np.minimum(letter_count, _GRAM_LETTERS)).sum()
    large = records > 200_000
    budget = options.budget or int(np.clip(10_000_000 / (queries + 1), 80, 3000))
    always = options.k or int(np.clip(round(250_000 / (queries + 1)), 3, 10))
    settings = Search(options.k or WIDEST, options.metric or "cosine", budget, within, always, 0.3)
    keys = 0 if records < 8_000 else _KEYS + 3 if words < 9 and not large else _KEYS
    if options.q or (letters < 2_000_000 and records < 40_000) or (words < 6 and not large):
        return _Plan(options.q or 3, keys, np.inf, settings)
    if words < 6:
        return _Plan(5, keys, np.inf, settings)
    if large:
        return _Plan(0, keys, 60, settings._replace(discount=0.5, least=0.02, always=options.k or 5))
    return _Plan(0, keys, np.inf, settings)


def _most_tokens(evidence: Evidence, plan: _Plan) -> Ints:
    """By value, with 0 in the last place for a missing one."""
    words, letters = np.diff(evidence.spans, axis=0).T
    return np.append(words + 3 + (np.minimum(letters, _GRAM_LETTERS) if plan.gram_length else 0), np.int32(0))


@subroutine
def _mix(first: int, second: int) -> int:
    mixed = np.uint64(first) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(second) * np.uint64(0xC2B2AE3D27D4EB4F)
    return int64((mixed ^ mixed >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(32))


@subroutine
def _emit(token: int, weight: float, record: int, seen: NDArray, ids: NDArray, weights: Floats, written: int) -> int:
    """Write a token unless the record has it already."""
    ids[written], weights[written] = token, weight
    mark = record << 32 | token
    fresh = seen[token & 0xFFF] != mark
    seen[token & 0xFFF] = mark
    return written + fresh


@subroutine
def _offer(keys: NDArray, held: int, token: int, priority: float, rarity: float) -> int:
    """Keep the keys of highest priority, in order. The last row is scratch."""
    slot = held
    while slot > 0 and keys[slot - 1, 1] < priority:
        keys[slot, 0], keys[slot, 1], keys[slot, 2] = keys[slot - 1, 0], keys[slot - 1, 1], keys[slot - 1, 2]
        slot -= 1
    keys[slot, 0], keys[slot, 1], keys[slot, 2] = token, priority, rarity
    return min(held + 1, len(keys) - 1)


@kernel
def _tokenise(
    cells: Ints, spans: Ints, values: Floats, words: Ints, letters: NDArray, word_rarity: Floats, gram_rarity: Floats,
    fields: Floats, scale: float, word_hashes: NDArray, word_counts: Floats, groups: Ints, first: int,
    gram_length: int, key_count: int, commonest_word: float, bands: float,
    seen: NDArray, keys: NDArray, starts: NDArray, ids: NDArray, weights: Floats, sizes: Floats,
) -> None:  # fmt: skip
    written, last = 0, first + len(sizes) - 1
    for record in range(first, last + 1):
        group, held, unshared = groups[record] + 1, 0, 0.0
        for field in range(cells.shape[1]):
            prefetch(spans, 2 * cells[min(record + 4, last), field])
            prefetch(words, 4 * spans[max(cells[min(record + 2, last), field], 0), layout.FIRST_WORD])
            value = cells[record, field]
            if value < 0 or fields[field, layout.IMPORTANCE] == 0:
                continue
            begin, end = spans[value, layout.FIRST_LETTER], spans[value + 1, layout.FIRST_LETTER]
            damp, kind = damping(end - begin), fields[field, layout.KIND]
            best, best_rarity = 0, 0.0
            for word in range(spans[value, layout.FIRST_WORD], spans[value + 1, layout.FIRST_WORD]):
                word_id = words[word, layout.WORD_ID]
                token, rarity, count = (
                    int64(word_hashes[word_id]),
                    float64(word_rarity[word_id]),
                    word_counts[word_id],
                )
                if count < 2:
                    unshared += damp * rarity * rarity
                    continue
                if count <= commonest_word:
                    written = _emit(_mix(token, group), 2 * damp * rarity * rarity, record, seen, ids, weights, written)
                if rarity > best_rarity:
                    token, best, rarity, best_rarity = best, token, best_rarity, rarity
                if rarity > 0:  # each field's rarest word goes before any field's others
                    held = _offer(keys, held, token, 0.5 * damp * rarity, rarity)
            if best_rarity > 0:
                held = _offer(keys, held, best, damp * best_rarity, best_rarity)
            rank = values[value, layout.RANK] if kind >= layout.QUANTITY else np.nan
            if rank >= 0 and (cells.shape[1] < key_count or not key_count):
                width = bands if kind == layout.QUANTITY else bands / 10
                for grid in range(2):  # two grids, so that close values share at least one band
                    band = _mix(int64(rank * width + grid / 2), 2 * field + grid + 1)
                    held = _offer(keys, held, band, 0.5, np.log(width + 1) / scale)
                    if not key_count:
                        written = _emit(_mix(band, group), 0.15, record, seen, ids, weights, written)
            if kind == layout.TEXT and 2 * cells.shape[1] < key_count:  # with few fields, how each begins counts too
                opening = field + 1
                for at in range(begin, min(end, begin + 6)):
                    opening = _mix(opening, letters[at])
                    if at - begin in (2, 5):
                        held = _offer(keys, held, opening, 0.5, 0.1 * (at - begin) + 0.3)
            if gram_length and kind != layout.QUANTITY:
                window = recent = 0
                for at in range(begin, min(end, begin + _GRAM_LETTERS)):
                    window = slide(window, letters[at])
                    recent = (recent << 10 ^ letters[at]) & (1 << 10 * min(gram_length, 6)) - 1
                    rarity = gram_rarity[gram_slot(window)]
                    written = _emit(_mix(recent, -group), damp * rarity * rarity, record, seen, ids, weights, written)
        for one in range(held):
            for other in range(one):
                rarity = keys[one, 2] + keys[other, 2]
                if rarity > 0.6 or held < 4:
                    token = _mix(int64(keys[one, 0]) + int64(keys[other, 0]), group + 77)
                    written = _emit(token, 0.5 * min(rarity, 1.0) ** 2, record, seen, ids, weights, written)
        if held and commonest_word < np.inf:
            written = (
                _emit(_mix(int64(keys[0, 0]), group), 0.2 * keys[0, 2], record, seen, ids, weights, written)
                if held < 4
                else written
            )
        for at in range(starts[record - first], written):
            unshared += weights[at]
        sizes[record - first], starts[record - first + 1] = unshared, written
