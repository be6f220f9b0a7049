"""Magellan's similarity features, chosen for each field by the kind of its values. A missing value gives NaN."""

from collections.abc import Callable
from functools import partial
from types import ModuleType

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import distance, process

from erduck.arrays import encode, spread, take
from erduck.pairs import Pairs, pair_keys, pairs_of
from erduck.profiles import Task
from erduck.runtime import checkpoint

Measures = Callable[[pa.Array, pa.Array], list[np.ndarray]]

MOST_CHARACTERS = 300
MONGE_ELKAN_WORDS = 12
_NUMBER = r"^-?\d+(\.\d+)?$"


class Features:
    """Call it with pairs for a row of features each. `fields` gives the field of each feature."""

    def __init__(self, task: Task) -> None:
        self._task, self._values = task, pc.utf8_slice_codeunits(task.values, 0, MOST_CHARACTERS)
        starts = task.value_starts
        self._measures = {
            number: _measures_for(self._values[starts[number] : starts[number + 1]])
            for number, field in enumerate(task.fields)
            if field.a_columns and field.b_columns
        }
        nothing = self._values[:0]
        widths = [sum(len(measure(nothing, nothing)) for measure in chosen) for chosen in self._measures.values()]
        self.fields = np.repeat(list(self._measures), widths)

    def __call__(self, pairs: Pairs) -> np.ndarray:
        features = np.full((len(pairs.a), len(self.fields)), np.nan)
        for field, measures in self._measures.items():
            checkpoint()
            a, b = self._task.cells[pairs.a, field], self._task.cells[self._task.b_start + pairs.b, field]
            present = (a >= 0) & (b >= 0)
            x, y = take(self._values, a[present]), take(self._values, b[present])
            found = [column for measure in measures for column in measure(x, y)]
            features[np.ix_(present, self.fields == field)] = np.column_stack(found)
        return features


def _measures_for(values: pa.Array) -> list[Measures]:
    if pc.all(pc.match_substring_regex(values, _NUMBER)).as_py():
        return [number_measures]
    words = pc.mean(pc.list_value_length(pc.utf8_split_whitespace(values))).as_py() or 0
    trigrams = partial(gram_measures, q=3)
    if words <= 1:
        return [partial(gram_measures, q=2), trigrams, string_measures]
    return [word_measures, trigrams, string_measures] if words <= 5 else [word_measures, trigrams]


def number_measures(x: pa.Array, y: pa.Array) -> list[np.ndarray]:
    a, b = (side.cast(pa.float64()).to_numpy() for side in (x, y))
    closeness = 1 - np.abs(a - b) / np.maximum(np.maximum(np.abs(a), np.abs(b)), 1e-300)
    return [a == b, _compare(x, y, distance.Levenshtein), closeness.clip(0, 1)]


def string_measures(x: pa.Array, y: pa.Array) -> list[np.ndarray]:
    edits = [_compare(x, y, metric) for metric in (distance.Levenshtein, distance.Jaro, distance.JaroWinkler)]
    return [*edits, edits[0] == 1]


def gram_measures(x: pa.Array, y: pa.Array, q: int) -> list[np.ndarray]:
    return _set_measures(_grams(x, q), _grams(y, q))


def word_measures(x: pa.Array, y: pa.Array) -> list[np.ndarray]:
    lists = pc.utf8_split_whitespace(pa.concat_arrays([x, y]))
    codes, words = encode(lists.flatten())
    sizes = pc.list_value_length(lists).to_numpy()
    rows = np.full((len(lists), max(sizes.max(initial=0), 1)), -1, np.int64)
    rows[spread(sizes)] = codes
    a, b = rows[: len(x)], rows[len(x) :]
    return [*_set_measures(a, b), _monge_elkan(a[:, :MONGE_ELKAN_WORDS], b[:, :MONGE_ELKAN_WORDS], words)]


def _compare(x: pa.Array, y: pa.Array, metric: ModuleType) -> np.ndarray:
    return process.cpdist(x.to_pylist(), y.to_pylist(), scorer=metric.normalized_similarity)


def _grams(texts: pa.Array, q: int) -> np.ndarray:
    """A row per text: its q-grams as numbers, with those that reach past either end, then -1."""
    letters = np.array(texts.to_pylist(), np.str_)
    padded = np.pad(letters.view(np.uint32).reshape(len(texts), letters.itemsize // 4), ((0, 0), (q - 1, q - 1)))
    grams = np.lib.stride_tricks.sliding_window_view(padded.astype(np.int64), q, 1) @ (1 << 21 * np.arange(q))
    return np.where(grams > 0, grams, -1)


def _set_measures(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """Cosine, Dice, Jaccard and the overlap coefficient of rows of tokens."""
    m, n, union = _distinct_count(a), _distinct_count(b), _distinct_count(np.hstack([a, b]))
    shared = m + n - union
    return [shared / np.maximum(size, 1) for size in (np.sqrt(m * n), (m + n) / 2, union, np.minimum(m, n))]


def _distinct_count(rows: np.ndarray) -> np.ndarray:
    return np.count_nonzero(np.diff(np.sort(rows, 1), prepend=-1), 1)


def _monge_elkan(a: np.ndarray, b: np.ndarray, words: pa.Array) -> np.ndarray:
    """The mean over a text's words of the best Jaro-Winkler among the other's, averaged over both directions."""
    real = (a[:, :, None] >= 0) & (b[:, None, :] >= 0)
    keys, places = np.unique(pair_keys(a[:, :, None], b[:, None, :])[real], return_inverse=True)
    similarity = np.zeros(real.shape)
    similarity[real] = _compare(words.take(pairs_of(keys).a), words.take(pairs_of(keys).b), distance.JaroWinkler)[
        places
    ]
    means = [similarity.max(axis).sum(1) / np.maximum((side >= 0).sum(1), 1) for axis, side in ((2, a), (1, b))]
    return (means[0] + means[1]) / 2
