"""The nearest-neighbour search: in one index or, for a large job on a cluster, in shards of it.

A shard holds the lists of a range of tokens. Each token of a query goes to one shard, and at most a budget's worth of
its list comes back, so the work per query does not grow with the shards.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import spread
from erduck.execution import map_batches, put, results, shares, submit
from erduck.filtering.index import Found, Index, Search, Tokens, chunk_size, index_of, reverse_pairs, search_range
from erduck.filtering.sketches import Sketches
from erduck.pairs import Scored, concatenate
from erduck.runtime import current
from erduck.tables import Floats

_SHARD_POSTINGS = 1 << 24
_RECORD = np.uint64(0xFFFFFFFF)  # the low half of a posting

Queries = Callable[[int, int], Tokens]


class _Lists(NamedTuple):
    """All by posting."""

    postings: NDArray[np.uint64]
    sizes: Floats  # of its record
    sketches: Sketches
    lengths: NDArray[np.uint32]  # of its whole list


def search(index: Index, queries: Queries, count: int, settings: Search) -> Scored:
    """Each query's most similar records, best first, ties to the lower number. `queries` tokenises a range.

    The pairs that only `reverse` finds follow at the end, and may repeat earlier ones.
    """
    size, reverse = chunk_size(settings, len(index.sizes)), settings.reverse
    parts, best = [], np.zeros((len(index.sizes), reverse), np.int64)
    for found in (
        _in_shards(index, queries, settings, shares(count, size))
        if current().is_sharded and count > size
        else map_batches(lambda start, stop: search_range(index, queries, settings, slice(start, stop)), count, size)
    ):
        parts += found.parts
        if reverse:
            best[found.met] = np.sort(np.hstack([best[found.met], found.best_queries]))[:, -reverse:]
    return concatenate(*parts, reverse_pairs(best, settings.metric))


def _in_shards(index: Index, queries: Queries, settings: Search, cuts: list[slice]) -> Iterator[Found]:
    firsts = np.unique(np.append(index.postings[_SHARD_POSTINGS::_SHARD_POSTINGS] & ~_RECORD, np.uint64(0)))
    bounds = pairwise([*np.searchsorted(index.postings, firsts), None])
    parts = (index.postings[start:stop] for start, stop in bounds)
    shards = [put((own, index.sizes[own & _RECORD], index.sketches[own & _RECORD])) for own in parts]

    def searching(cut: slice) -> object:
        tokens = queries(cut.start, cut.stop)
        own = slice(tokens.starts[0], tokens.starts[-1])
        tokens = tokens._replace(starts=tokens.starts - own.start, ids=tokens.ids[own], weights=tokens.weights[own])
        wanted = np.unique(tokens.ids).astype(np.uint64) << 32
        by_shard = zip(shards, np.split(wanted, np.searchsorted(wanted, firsts[1:])), strict=True)
        lists = [submit(_lists_of, shard, some, settings.budget or len(index.sizes)) for shard, some in by_shard]
        return submit(partial(_search_lists, tokens, settings, cut.start), *lists)

    return results(map(searching, cuts), len(cuts))


def _lists_of(shard: tuple[NDArray, Floats, Sketches], tokens: NDArray[np.uint64], budget: int) -> _Lists:
    postings, sizes, sketches = shard
    starts = np.searchsorted(postings, tokens)
    lengths = np.searchsorted(postings, tokens | _RECORD) - starts
    token, place = spread(np.minimum(lengths, budget))
    own = starts[token] + place
    return _Lists(postings[own], sizes[own], sketches[own], lengths[token].astype(np.uint32))


def _search_lists(tokens: Tokens, settings: Search, first: int, *parts: _Lists) -> Found:
    """In an index of these lists alone, whose records are numbered anew but in the same order."""
    lists, count = _Lists._make(map(np.concatenate, zip(*parts, strict=True))), len(tokens.sizes)
    themselves = np.arange(first, first + count * settings.within, dtype=np.int32)
    records, places = np.unique(np.append(lists.postings.astype(np.int32), themselves), return_inverse=True)
    places, sizes = places[: len(lists.postings)], np.ones(len(records), np.float32)
    sketches = np.zeros((len(records), lists.sketches.shape[1]), np.int64)
    sizes[places], sketches[places] = lists.sizes, lists.sketches
    index = index_of(lists.postings & ~_RECORD | places.astype(np.uint64), sizes, sketches)
    start = int(np.searchsorted(records, first)) if settings.within else first

    def queries(low: int, high: int) -> Tokens:
        return tokens.part(low - start, high - start)

    found = search_range(index, queries, settings, slice(start, start + count), lists.lengths)
    met = found.best_queries.any(axis=1)
    pairs = [Scored(a + np.int32(first - start), records[b], score) for a, b, score in found.parts]
    return Found(pairs, records[met], found.best_queries[met])
