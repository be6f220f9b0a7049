"""The inverted index and the reading of it, which serve the paper's join and the fast matcher alike."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import offsets_of
from erduck.compiled import bit_length, float64, int64, kernel, prefetch, subroutine
from erduck.filtering.sketches import Sketches, likeness
from erduck.pairs import Scored
from erduck.runtime import in_chunks, parallel_map
from erduck.sorting import sort_in_place
from erduck.tables import Floats, Ints, Offsets

METRICS = ("cosine", "dice", "jaccard")
_AHEAD = 24  # how many tokens ahead memory is requested; the index is far larger than the cache
_LENGTHS = 34  # powers of two
_UNCUT = np.empty(0, np.uint32)
_WORK_PER_CHUNK = 4_000_000  # postings, so that a cancelled job stops soon


class Tokens(NamedTuple):
    """The tokens of consecutive records. The overlap of two records is the weight of the tokens that both have."""

    starts: Offsets
    ids: NDArray[np.uint32]  # numbered from 0, or well-mixed hashes
    weights: Floats  # positive; an indexed record needs none
    sizes: Floats  # each record's total weight
    sketches: Sketches

    def part(self, start: int, stop: int) -> "Tokens":
        own = slice(start, stop)
        return Tokens(self.starts[start : stop + 1], self.ids, self.weights, self.sizes[own], self.sketches[own])


class Index(NamedTuple):
    starts: NDArray[np.uint32]  # by bucket, which is a token's high bits
    shift: int  # from a token to its bucket
    postings: NDArray[np.uint64]  # sorted; token in the high half, record in the low
    sizes: Floats
    sketches: Sketches


class Search(NamedTuple):
    k: int
    metric: str = "cosine"
    budget: int | None = None  # postings read per query, rarest tokens first; None reads all
    within: bool = False  # the queries are the indexed records, and none is its own neighbour
    always: int | None = None  # past this many neighbours, keep only those as similar as `close`
    close: float = 0.0
    least: float = 0.0  # the similarity that every neighbour needs
    discount: float = 0.0  # a token's weight is divided by 1 + discount * (further records that have it)
    reverse: int = 0  # each indexed record also keeps this many of the queries that met it
    sketch_power: int = 0  # past `least`, a similarity is scaled by this power of the two sketches' likeness
    least_share: float = 0.0  # of its query's greatest overlap, that every neighbour needs


class Found(NamedTuple):
    """What some of the queries found."""

    parts: list[Scored]
    met: Ints | slice  # indexed records
    best_queries: NDArray[np.int64]  # of each of those, as keys that sort by similarity


class _Limits(NamedTuple):
    """A search's settings as plain numbers."""

    k: int
    metric: int
    budget: int
    within: bool
    always: int
    close: float
    least: float
    discount: float
    sketch_power: int
    least_share: float


class _Scratch(NamedTuple):
    """One thread's state, by indexed record."""

    overlaps: Floats
    touched: Ints
    best_queries: NDArray[np.int64]  # best first: the similarity's order as bits, above the query's complement
    to_beat: Floats  # the order of the last of them
    by_length: NDArray[np.int64]  # the postings of one query's tokens, by the power of two of their number
    lengths: NDArray[np.uint32]

    @classmethod
    def of(cls, records: int, reverse: int, lengths: NDArray) -> "_Scratch":
        best_queries, to_beat = np.zeros((records, reverse), np.int64), np.zeros(records if reverse else 0, np.float32)
        overlaps, touched = np.zeros(records, np.float32), np.empty(records + 1, np.int32)
        return cls(overlaps, touched, best_queries, to_beat, np.zeros(_LENGTHS, np.int64), lengths)


def build_index(*parts: Tokens) -> Index:
    """Index the parts' records, numbered in order."""
    places = offsets_of(np.array([part.starts[-1] - part.starts[0] for part in parts]))
    firsts = offsets_of(np.array([len(part.sizes) for part in parts]))
    postings = np.empty(places[-1], np.uint64)
    parallel_map(lambda at: _post(*parts[at][:2], firsts[at], postings[places[at] :]), range(len(parts)))
    sort_in_place(postings)
    sizes, sketches = zip(*((part.sizes, part.sketches) for part in parts), strict=True)
    return index_of(postings, np.concatenate(sizes), np.concatenate(sketches))


def index_of(postings: NDArray[np.uint64], sizes: Floats, sketches: Sketches) -> Index:
    bits = (int(postings[-1]) >> 32).bit_length() if len(postings) else 0
    shift = max(0, bits - max(len(postings) // 4, min(len(postings), 1 << 18)).bit_length())
    starts = np.zeros((1 << bits - shift) + 2, np.uint32)  # with an empty bucket for the tokens beyond
    _mark_ends(postings, shift, starts[1:])
    return Index(np.maximum.accumulate(starts, out=starts), shift, postings, sizes, sketches)


def chunk_size(settings: Search, records: int) -> int:
    """Queries that are searched for at a time."""
    return int(np.clip(_WORK_PER_CHUNK // max(min(settings.budget or 1 << 62, 10 * records), settings.k), 8, 4096))


def search_range(
    index: Index, queries: Callable[[int, int], Tokens], settings: Search, asked: slice, lengths: NDArray = _UNCUT
) -> Found:
    """`lengths` is for an index whose lists were cut at the budget: by posting, the length that its list had."""
    records = len(index.sizes)
    k = max(1, min(settings.k, records))
    always = k if settings.always is None else min(settings.always, k)
    budget = settings.budget or len(index.postings) + 1
    metric, (close, least, discount) = METRICS.index(settings.metric), map(float, settings[5:8])
    bars = close, least, discount, settings.sketch_power, float(settings.least_share)
    limits = _Limits(k, metric, budget, settings.within, always, *bars)
    by_thread: dict[int, _Scratch] = defaultdict(lambda: _Scratch.of(records, settings.reverse, lengths))

    def chunk(start: int, stop: int) -> Scored:
        tokens, room = queries(start, stop), (stop - start) * k
        exact: NDArray = np.empty(room, np.float64)  # so that equal similarities stay equal
        found = Scored(np.empty(room, np.int32), np.empty(room, np.int32), exact)
        spans = np.empty((int(tokens.starts[-1] - tokens.starts[0]), 2), np.uint32)
        kept = _search(index, tokens, start, limits, spans, by_thread[threading.get_ident()], found)
        return Scored(found.a[:kept].copy(), found.b[:kept].copy(), found.score[:kept].astype(np.float32))

    parts = in_chunks(chunk, asked.stop, chunk_size(settings, records), asked.start)
    return Found(parts, slice(None), np.hstack([scratch.best_queries for scratch in by_thread.values()]))


def reverse_pairs(best_queries: NDArray[np.int64], metric: str) -> Scored:
    record, keys = np.nonzero(best_queries)[0].astype(np.int32), best_queries[best_queries > 0]
    order = (keys >> 32).astype(np.int32).view(np.float32).astype(np.float64)
    similarity = cast(Any, _similarity).py_func(order, METRICS.index(metric)).astype(np.float32)
    return Scored(~keys.astype(np.int32), record, similarity)


@kernel
def _post(starts: Offsets, ids: NDArray, first: int, postings: NDArray) -> None:
    for record in range(len(starts) - 1):
        for at in range(starts[record], starts[record + 1]):
            postings[at - starts[0]] = np.uint64(ids[at]) << np.uint64(32) | np.uint64(first + record)


@kernel
def _mark_ends(postings: NDArray, shift: int, ends: NDArray) -> None:
    for at in range(len(postings)):
        ends[postings[at] >> np.uint64(32 + shift)] = at + 1


@subroutine
def _run_of(postings: NDArray, low: int, high: int, token: int) -> tuple[int, int]:
    """Where a token's postings lie within its bucket."""
    if high - low <= 8:
        before = up_to = 0
        for at in range(low, high):
            held = int64(postings[np.uint64(at)] >> np.uint64(32))
            before += held < token
            up_to += held <= token
        return low + before, low + up_to
    return _first_from(postings, low, high, token), _first_from(postings, low, high, token + 1)


@subroutine
def _first_from(postings: NDArray, low: int, high: int, token: int) -> int:
    """A long bucket is mostly one token's, so its ends are tried first."""
    for step in range(64):
        if low == high:
            break
        middle = low if step == 0 else high - 1 if step == 1 else (low + high) >> 1
        if int64(postings[middle] >> np.uint64(32)) < token:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _search(
    index: Index, queries: Tokens, first: int, limits: _Limits, spans: NDArray, scratch: _Scratch, result: Scored
) -> int:
    buckets, starts, base, count = index.starts, queries.starts, queries.starts[0], len(spans)
    for at in range(count):
        prefetch(buckets, queries.ids[base + min(at + _AHEAD, count - 1)] >> index.shift)
        bucket = min(int64(queries.ids[base + at]) >> index.shift, len(buckets) - 2)
        spans[at, 0], spans[at, 1] = buckets[bucket], buckets[bucket + 1]
    found = 0
    for query in range(len(starts) - 1):
        own = (starts[query] - base, starts[query + 1] - base)
        longest, spare = _plan_reading(index, queries, own, limits, spans, scratch)
        met, unread = _read_postings(index, queries, own, limits, spans, scratch, (longest, spare))
        met = _keep_leading(index, limits, scratch, first + query, met) if limits.least_share else met
        found = _keep_nearest(index, queries, limits, scratch, (query, first + query, unread, met), result, found)
    return found


@subroutine
def _plan_reading(
    index: Index, queries: Tokens, own: tuple, limits: _Limits, spans: NDArray, scratch: _Scratch
) -> tuple:
    """Lists are taken by the power of two of their length, which spares a sort.

    Returns the first power that does not fit the budget, and the postings to spare for it.
    """
    wanted, last, base, by_length = 0, len(spans) - 1, queries.starts[0], scratch.by_length
    for at in range(own[0], own[1]):
        prefetch(index.postings, spans[min(at + _AHEAD, last), 0])
        prefetch(index.postings, int64(spans[min(at + _AHEAD, last), 1]) - 1)
        low, high = _run_of(index.postings, int64(spans[at, 0]), int64(spans[at, 1]), int64(queries.ids[base + at]))
        if len(scratch.lengths) and high > low:
            high = low + scratch.lengths[low]
        spans[at, 0], spans[at, 1] = low, high if high - low > limits.within else low
        wanted += spans[at, 1] - spans[at, 0]
    longest, spare = _LENGTHS - 1, limits.budget
    if wanted > limits.budget:
        for length in range(_LENGTHS):
            by_length[length] = 0
        for at in range(own[0], own[1]):
            by_length[bit_length(spans[at, 1] - spans[at, 0])] += spans[at, 1] - spans[at, 0]
        longest = 0
        while by_length[longest] <= spare:
            spare -= by_length[longest]
            longest += 1
    return longest, spare


@subroutine
def _read_postings(
    index: Index, queries: Tokens, own: tuple, limits: _Limits, spans: NDArray, scratch: _Scratch, plan: tuple
) -> tuple:
    """Returns the number of records met, and the weight of the tokens that were not read."""
    (longest, spare), met, unread, base = plan, 0, 0.0, queries.starts[0]
    for at in range(own[0], own[1]):
        low, high = int64(spans[at, 0]), int64(spans[at, 1])
        if low == high:
            continue
        weight = np.float32(queries.weights[base + at] / (1 + limits.discount * (high - low - 1 - limits.within)))
        length = bit_length(high - low)
        if length == longest and (high - low <= spare or spare > limits.budget // 2):
            high = min(high, low + spare)
            spare -= high - low
        elif length >= longest:
            unread += queries.weights[base + at]
            continue
        for posting in range(low, high):
            record = np.uint32(index.postings[np.uint64(posting)])
            scratch.touched[np.uint64(met)] = record
            met += scratch.overlaps[record] == 0
            scratch.overlaps[record] += weight
    return met, unread


@subroutine
def _keep_leading(index: Index, limits: _Limits, scratch: _Scratch, query: int, met: int) -> int:
    """Forget the records that are far behind the best, before their sizes and sketches cost a trip to memory."""
    most, kept, itself = np.float32(0), 0, query if limits.within else -1
    for position in range(met):
        record = np.uint32(scratch.touched[position])
        most = max(most, scratch.overlaps[record] * np.float32(record != itself))
    for position in range(met):
        record = np.uint32(scratch.touched[position])
        is_kept = scratch.overlaps[record] >= most * np.float32(limits.least_share)
        scratch.overlaps[record] *= np.float32(is_kept)
        scratch.touched[np.uint64(kept)] = record
        kept += is_kept
    for position in range(kept):
        prefetch(index.sketches, int64(scratch.touched[position]) * index.sketches.shape[1])
        prefetch(index.sizes, scratch.touched[position])
    return kept


@subroutine
def _keep_nearest(
    index: Index, queries: Tokens, limits: _Limits, scratch: _Scratch, asker: tuple, result: Scored, found: int
) -> int:
    """`asker` is the query's place and number, its unread weight and the records met. Returns the pairs so far."""
    (place, query, unread, met), (a, _, score), kept, bar = asker, result, 0, 0.0
    size = np.float64(queries.sizes[place])
    read = 1 - unread / size
    least_bar, close_bar = _order_of(limits.least * read, limits.metric), _order_of(limits.close * read, limits.metric)
    for position in range(met):
        record = np.uint32(scratch.touched[position])
        overlap, other_size = float64(scratch.overlaps[record]), float64(index.sizes[record])
        value = _order(overlap, size, other_size, limits.metric)
        scratch.overlaps[record] = 0
        if value < least_bar or (limits.within and record == query):
            continue
        if limits.sketch_power:
            overlap *= likeness(queries.sketches, place, index.sketches, int64(record)) ** limits.sketch_power
            value = _order(overlap, size, other_size, limits.metric)
        if len(scratch.to_beat) and np.float32(value) >= scratch.to_beat[record]:
            scratch.to_beat[record] = _offer(scratch.best_queries, int64(record), np.float32(value), query)
        if value >= bar:
            kept = _insert(result, found, kept, limits.k, value, int64(record))
            if kept >= limits.always:
                bar = max(bar, min(score[found + limits.always - 1], close_bar))
            if kept == limits.k:
                bar = max(bar, score[found + kept - 1])
    for rank in range(kept):
        if rank >= limits.always and score[found] < close_bar:
            break
        a[found], score[found] = query, _similarity(score[found], limits.metric)
        found += 1
    return found


@subroutine
def _insert(result: Scored, first: int, kept: int, most: int, value: float, record: int) -> int:
    """Enter a record among the `kept` that stand from `first` on, best first."""
    (_, b, score), slot = result, first + kept
    while slot > first and (score[slot - 1] < value or (score[slot - 1] == value and b[slot - 1] > record)):
        if slot < first + most:
            score[slot], b[slot] = score[slot - 1], b[slot - 1]
        slot -= 1
    if slot < first + most:
        score[slot], b[slot] = value, record
    return min(kept + 1, most)


@subroutine
def _offer(best_queries: NDArray, record: int, order: np.float32, query: int) -> float:
    """Enter a query among a record's best, and return the order that the next must reach."""
    key = int64(np.float32(order).view(np.int32)) << 32 | ~query & 0xFFFFFFFF
    last = 0
    for slot in range(best_queries.shape[1]):
        last, key = max(best_queries[record, slot], key), min(best_queries[record, slot], key)
        best_queries[record, slot] = last
    return float(np.int32(last >> 32).view(np.float32))


@subroutine
def _similarity(order: float, metric: int) -> float:
    return np.sqrt(order) if metric == 0 else 2 * order if metric == 1 else order / (1 - order)


@subroutine
def _order(overlap: float, size: float, other_size: float, metric: int) -> float:
    """Rises with the similarity. It is one division of exact products, so equal similarities stay equal."""
    return overlap * overlap / (size * other_size) if metric == 0 else overlap / (size + other_size)


@subroutine
def _order_of(similarity: float, metric: int) -> float:
    return similarity * similarity if metric == 0 else similarity / 2 if metric == 1 else similarity / (1 + similarity)
