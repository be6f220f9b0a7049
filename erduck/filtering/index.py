"""The inverted index and its nearest-neighbour search, which serve the paper's join and the fast matcher alike."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import bit_length, kernel, prefetch, subroutine
from erduck.runtime import current, in_chunks, parallel_map
from erduck.tables import Floats, Ints, Offsets, Scored

METRICS = ("cosine", "dice", "jaccard")
_AHEAD = 24  # how many tokens ahead memory is requested; the index is far larger than the cache
_WORK_PER_CHUNK = 4_000_000  # postings, so that a cancelled job stops soon


class Tokens(NamedTuple):
    """The tokens of consecutive records. The overlap of two records is the weight of the tokens that both have."""

    starts: Offsets
    ids: NDArray[np.uint32]  # numbered from 0, or well-mixed hashes
    weights: Floats  # positive; an indexed record needs none
    sizes: Floats  # each record's total weight

    def part(self, start: int, stop: int) -> "Tokens":
        return Tokens(self.starts[start : stop + 1], self.ids, self.weights, self.sizes[start:stop])


class Index(NamedTuple):
    starts: NDArray[np.uint32]  # by bucket, which is a token's low bits
    postings: NDArray[np.uint64]  # token in the high half, record in the low
    sizes: Floats


class Search(NamedTuple):
    k: int
    metric: str = "cosine"
    budget: int | None = None  # postings read per query, rarest tokens first; None reads all
    within: bool = False  # the queries are the indexed records, and none is its own neighbour
    always: int | None = None  # past this many neighbours, keep only those as similar as `close`
    close: float = 0.0
    least: float = 0.0  # the similarity that every neighbour needs
    discount: float = 0.0  # a token's weight is divided by 1 + discount * (further records that have it)


def build_index(*parts: Tokens) -> Index:
    """Index the parts' records, numbered in order."""
    total = sum(int(part.starts[-1] - part.starts[0]) for part in parts)
    buckets = 1 << max(total // 4, min(total, 1 << 18)).bit_length()
    ends, postings = np.zeros(buckets + 1, np.uint32), np.empty(total, np.uint64)
    firsts = np.cumsum([0, *(len(part.sizes) for part in parts)])
    shares = current().threads if total > 200_000 else 1

    def sweep(fill: bool) -> None:
        """Each thread reads every token and handles its own share of the buckets."""

        def own_share(share: int) -> None:
            low, high = buckets * share // shares, buckets * (share + 1) // shares
            for part, first in zip(parts, firsts, strict=False):
                if not current().cancelled.is_set():
                    _post(part.starts, part.ids, first, low, high, ends, postings, fill)

        parallel_map(own_share, range(shares))

    sweep(fill=False)
    ends[1:] = np.cumsum(ends[1:], dtype=np.uint32) - ends[1:]
    sweep(fill=True)
    return Index(ends, postings, np.concatenate([part.sizes for part in parts]))


def search(index: Index, queries: Callable[[int, int], Tokens], count: int, settings: Search) -> Scored:
    """Each query's most similar records, best first, ties to the lower number. `queries` tokenises a range."""
    records = len(index.sizes)
    k = max(1, min(settings.k, records))
    budget = len(index.postings) + 1 if settings.budget is None else settings.budget
    always = k if settings.always is None else settings.always
    scratch = threading.local()

    def chunk(start: int, stop: int) -> Scored:
        if not hasattr(scratch, "overlaps"):
            scratch.overlaps, scratch.touched = np.zeros(records, np.float32), np.empty(records + 1, np.int32)
        tokens = queries(start, stop)
        room = (stop - start) * k
        a, b, score = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float64)
        spans = np.empty((int(tokens.starts[-1] - tokens.starts[0]), 2), np.uint32)
        found = _search(
            *index, *tokens, start, settings.within, METRICS.index(settings.metric), budget, k, always,
            settings.close, settings.least, settings.discount, spans, np.zeros(34, np.int64),
            scratch.overlaps, scratch.touched, a, b, score,
        )  # fmt: skip
        return Scored(a[:found].copy(), b[:found].copy(), score[:found].astype(np.float32))

    size = int(np.clip(_WORK_PER_CHUNK // max(min(budget, 10 * records), k), 8, 4096))
    return Scored(*map(np.concatenate, zip(*in_chunks(chunk, count, size), strict=True)))


@kernel
def _post(
    starts: Offsets, ids: NDArray, first: int, low: int, high: int, ends: NDArray, postings: NDArray, fill: bool
) -> None:
    """Count the tokens of the buckets from `low` to `high`, or with `fill` write their postings."""
    mask, last = len(ends) - 2, starts[-1] - 1
    for record in range(len(starts) - 1):
        for at in range(starts[record], starts[record + 1]):
            soon = ids[min(at + 2 * _AHEAD, last)] & mask
            prefetch(ends, (soon if low <= soon < high else low) + 1)
            if fill:
                soon = ids[min(at + _AHEAD, last)] & mask
                prefetch(postings, ends[(soon if low <= soon < high else low) + 1])
            bucket = ids[at] & mask
            if low <= bucket < high:
                if fill:
                    postings[ends[bucket + 1]] = np.uint64(ids[at]) << np.uint64(32) | np.uint64(first + record)
                ends[bucket + 1] += 1


@kernel
def _search(
    buckets: NDArray, postings: NDArray, sizes: Floats,
    starts: Offsets, ids: NDArray, weights: Floats, query_sizes: Floats,
    first: int, within: bool, metric: int, budget: int, k: int, always: int, close: float, least: float,
    discount: float,
    spans: NDArray, by_length: NDArray, overlaps: Floats, touched: Ints, a: Ints, b: Ints, score: NDArray,
) -> int:  # fmt: skip
    mask, base, count = len(buckets) - 2, starts[0], len(spans)
    for at in range(count):
        prefetch(buckets, ids[base + min(at + _AHEAD, count - 1)] & mask)
        bucket = ids[base + at] & mask
        spans[at, 0], spans[at, 1] = buckets[bucket], buckets[bucket + 1]
    found = 0
    for query in range(len(starts) - 1):
        # Lists are taken by the power of two of their length, which spares a sort.
        begin, end, wanted = starts[query] - base, starts[query + 1] - base, 0
        for at in range(begin, end):
            wanted += spans[at, 1] - spans[at, 0]
        longest, spare = 33, budget
        if wanted > budget:
            for length in range(34):
                by_length[length] = 0
            for at in range(begin, end):
                by_length[bit_length(spans[at, 1] - spans[at, 0])] += spans[at, 1] - spans[at, 0]
            longest = 0
            while by_length[longest] <= spare:
                spare -= by_length[longest]
                longest += 1
        met, unread = 0, 0.0
        for at in range(begin, end):
            prefetch(postings, spans[min(at + _AHEAD, count - 1), 0])
            low, high = np.int64(spans[at, 0]), np.int64(spans[at, 1])
            length = bit_length(high - low)
            if length == longest and (high - low <= spare or spare > budget // 2):
                high = min(high, low + spare)
                spare -= high - low
            elif length >= longest:
                unread += weights[base + at]
                continue
            token, weight = np.uint64(ids[base + at]), weights[base + at]
            if discount > 0:
                holders = 0
                for posting in range(low, high):
                    holders += postings[np.uint64(posting)] >> np.uint64(32) == token
                if holders <= within:
                    continue
                weight = np.float32(weight / (1 + discount * (holders - 1 - within)))
            for posting in range(low, high):
                entry = postings[np.uint64(posting)]
                if entry >> np.uint64(32) == token:
                    record = np.uint32(entry)
                    touched[np.uint64(met)] = record
                    met += overlaps[record] == 0
                    overlaps[record] += weight
        kept, size = 0, np.float64(query_sizes[query])
        read = 1 - unread / size
        bar, close_bar = _order_of(least * read, metric), _order_of(close * read, metric)
        for position in range(met):
            record = np.uint32(touched[position])
            overlap = np.float64(overlaps[record])
            overlaps[record] = 0
            if within and record == first + query:
                continue
            value = _order(overlap, size, np.float64(sizes[record]), metric)
            if value < bar:
                continue
            slot = found + kept
            while slot > found and (score[slot - 1] < value or (score[slot - 1] == value and b[slot - 1] > record)):
                if slot < found + k:
                    score[slot], b[slot] = score[slot - 1], b[slot - 1]
                slot -= 1
            if slot < found + k:
                score[slot], b[slot] = value, record
                kept = min(kept + 1, k)
            if kept >= always:
                bar = max(bar, min(score[found + always - 1], close_bar))
            if kept == k:
                bar = max(bar, score[found + k - 1])
        for rank in range(kept):
            value = score[found]
            if rank >= always and value < close_bar:
                break
            a[found] = first + query
            score[found] = np.sqrt(value) if metric == 0 else 2 * value if metric == 1 else value / (1 - value)
            found += 1
    return found


@subroutine
def _order(overlap: float, size: float, other_size: float, metric: int) -> float:
    """Rises with the similarity. It is one division of exact products, so equal similarities stay equal."""
    return overlap * overlap / (size * other_size) if metric == 0 else overlap / (size + other_size)


@subroutine
def _order_of(similarity: float, metric: int) -> float:
    return similarity * similarity if metric == 0 else similarity / 2 if metric == 1 else similarity / (1 + similarity)
