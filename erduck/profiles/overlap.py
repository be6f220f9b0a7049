"""Measures, on samples, how much the columns of two tables have in common."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import evenly, join_texts, offsets_of
from erduck.filtering.index import Search, Tokens, build_index
from erduck.filtering.search import search
from erduck.filtering.sketches import no_sketches
from erduck.profiles.columns import Column
from erduck.profiles.spelling import magnitudes
from erduck.profiles.words import Words, split_words

Matrix = NDArray[np.float64]  # a's columns by b's

_SAMPLE_CELLS = 40_000
_MOST_SEARCHED_CELLS = 1_500_000
_SKETCH = 2048


class Overlap(NamedTuple):
    of_a: Matrix  # the share of the a column's words that the matching row has in the b column
    of_b: Matrix
    place_in_a: Matrix  # where in the a column's value those words stand, on average
    place_in_b: Matrix


def resemblance(a: list[Column], b: list[Column]) -> Matrix:
    """How alike two columns' values look, from 0 to 1, without knowing which rows match."""
    rows = max(50, min(2000, _SAMPLE_CELLS // max(len(a), len(b))))
    samples = [column.texts(evenly(len(column.codes), rows)).drop_null() for column in a + b]
    words = split_words(pa.concat_arrays(samples))
    firsts = words.value_starts[offsets_of(np.array([len(sample) for sample in samples]))]
    owners = np.repeat(np.arange(len(samples)), np.diff(firsts))
    shapes = words.shapes.astype(np.int64) * 16 + np.minimum(np.diff(words.starts), 15)
    by_word, by_shape = (
        _affinities(owners, kinds, len(samples), len(a))
        for kinds in ((words.hashes % _SKETCH).astype(np.int64), shapes)
    )
    lengths = np.diff(firsts) / np.maximum([len(sample) for sample in samples], 1) + 0.1
    as_long = np.exp(-abs(np.log(lengths[: len(a), None] / lengths[None, len(a) :])))
    kinds = np.array([column.kind for column in a + b])
    same_kind = kinds[: len(a), None] == kinds[None, len(a) :]
    looks = 0.6 * by_word + 0.4 * by_shape * as_long
    return np.maximum(looks, _same_range(a + b, samples, len(a))) * np.where(same_kind, 1, 0.7)


def _affinities(owners: NDArray, kinds: NDArray, columns: int, a_count: int) -> Matrix:
    """The Bhattacharyya coefficient of each two columns' histograms."""
    width = int(kinds.max(initial=0)) + 1
    counts = np.bincount(owners * width + kinds, minlength=columns * width).reshape(columns, width)
    roots = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    return (roots[:a_count] @ roots[a_count:].T).round(6)


def _same_range(columns: list[Column], samples: list[pa.Array], a_count: int) -> Matrix:
    """Measurements and dates may share no value and still cover the same range."""
    low, high = np.zeros((2, len(columns)))
    for number, (column, sample) in enumerate(zip(columns, samples, strict=True)):
        if column.kind in ("quantity", "date"):
            numbers = np.sort(magnitudes(sample, column.kind))
            numbers = numbers[~np.isnan(numbers)]
            if len(numbers):
                low[number], high[number] = numbers[len(numbers) // 10], numbers[len(numbers) * 9 // 10]
    left, right = np.s_[:a_count, None], np.s_[None, a_count:]
    shared = np.minimum(high[left], high[right]) - np.maximum(low[left], low[right])
    spanned = np.maximum(high[left], high[right]) - np.minimum(low[left], low[right])
    return 0.9 * np.maximum(shared, 0) / np.maximum(spanned, 1e-12)


def overlap_in_likely_matches(a: list[Column], b: list[Column]) -> Overlap:
    """Match a sample of rows by their words alone, and see in which columns the shared words stand."""
    a_rows, b_rows = _likely_matches(a, b)
    a_places, b_places = _places(a, a_rows), _places(b, b_rows)
    shared, place_in_a, place_in_b = np.zeros((3, len(a), len(b)))
    a_words, b_words = np.zeros((2, len(a_rows), max(len(a), len(b))))
    for pair, (left, right) in enumerate(zip(a_places, b_places, strict=True)):
        for counts, places in ((a_words, left), (b_words, right)):
            np.add.at(counts[pair], [column for found in places.values() for column in found], 1)
        for word in left.keys() & right.keys():
            if len(left[word]) * len(right[word]) <= 16:  # a word in many columns says nothing about any
                for i, a_place in left[word].items():
                    for j, b_place in right[word].items():
                        shared[i, j] += 1
                        place_in_a[i, j] += a_place
                        place_in_b[i, j] += b_place
    a_words, b_words = a_words[:, : len(a)], b_words[:, : len(b)]
    doubt = 0.02 * len(a_rows) + 0.5
    of_a, of_b = shared / (a_words.T @ (b_words > 0) + doubt), shared / ((a_words > 0).T @ b_words + doubt)
    return Overlap(of_a, of_b, place_in_a / np.maximum(shared, 1), place_in_b / np.maximum(shared, 1))


def _likely_matches(a: list[Column], b: list[Column]) -> tuple[NDArray, NDArray]:
    if (len(b[0].codes), len(b)) < (len(a[0].codes), len(a)):
        return _likely_matches(b, a)[::-1]
    width = max(len(a), len(b))
    b_rows = evenly(len(b[0].codes), _MOST_SEARCHED_CELLS // width)
    a_rows = evenly(len(a[0].codes), min(len(b_rows), 1000 * len(b[0].codes) // len(b_rows)))
    texts = [join_texts([column.texts(rows) for column in side]) for side, rows in ((a, a_rows), (b, b_rows))]
    tokens = _weighted(split_words(pa.concat_arrays(texts)))
    queries, indexed = tokens.part(0, len(a_rows)), tokens.part(len(a_rows), len(a_rows) + len(b_rows))
    best = search(build_index(indexed), queries.part, len(a_rows), Search(k=1, budget=500))
    wanted = min(max(len(a_rows) // 4, 5), 200, max(10, 4000 // width))
    surest = np.argsort(-best.score, kind="stable")[:wanted]
    surest = surest[best.score[surest] >= 0.5 * best.score.max(initial=0)]
    return a_rows[best.a[surest]], b_rows[best.b[surest]]


def _weighted(words: Words) -> Tokens:
    rows = len(words.value_starts) - 1
    ids = words.ids()
    weights = np.log((rows + 1) / np.minimum(np.bincount(ids), rows))[ids].astype(np.float32)
    sizes = np.diff(np.append(0, np.cumsum(weights, dtype=np.float64))[words.value_starts]).astype(np.float32)
    return Tokens(words.value_starts, ids.view(np.uint32), weights, sizes, no_sketches(len(sizes)))


def _places(columns: list[Column], rows: NDArray) -> list[dict[int, dict[int, int]]]:
    """For each row: word -> column -> the word's place in that column's value."""
    places: list[dict[int, dict[int, int]]] = [defaultdict(dict) for _ in rows]
    words = split_words(pa.concat_arrays([join_texts([column.texts(rows)]) for column in columns]))
    hashes, starts = words.hashes.tolist(), words.value_starts.tolist()
    for cell in range(len(starts) - 1):
        column, row = divmod(cell, len(rows))
        for place, word in enumerate(hashes[starts[cell] : starts[cell + 1]][:40]):
            places[row][word][column] = place
    return places
