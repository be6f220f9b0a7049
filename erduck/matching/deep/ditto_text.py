"""How DITTO writes a pair: serialisation, domain knowledge and summarisation."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import as_text, encode, join_texts, offsets_of, spread, text_array, text_scalar
from erduck.matching.deep.examples import Texts
from erduck.pairs import pair_keys, pairs_of
from erduck.runtime import checkpoint, in_chunks
from erduck.selection.texts import short_values
from erduck.tables import Ints

# Values and names are in lower case, so the markers cannot occur in them.
COLUMN, VALUE = "COL", "VAL"
MOST_WORDS = 512

_UNITS = "[kmgt]b|[kmg]hz|[mck]?m|[mk]?g|[mc]?l|in|inch|ft|oz|lbs?|v|w|mah|mp|pcs|pack"
_NUMBERS = [(r"^(\d+\.\d\d)\d+$", r"\1"), (r"^(\d+)\.0+$", r"\1"), (r"^(\d+\.[1-9])$", r"\10")]
_TAGS = {
    "DATE": r"^(1[89]|20)\d\d(-\d\d-\d\d)?$",
    "TIME": r"^\d\d?:\d\d(:\d\d)?$",
    "QUANTITY": rf"^\d+(\.\d+)?({_UNITS})$",
}


def serialise(table: pa.Table) -> pa.Array:
    """`COL name VAL value` for each value that is present."""
    columns = [
        _joined(text_scalar(f"{COLUMN} {name.lower()} {VALUE}"), with_knowledge(values))
        for name, values in zip(table.column_names, short_values(table), strict=True)
    ]
    return join_texts(columns) if columns else text_array([""] * len(table))


def with_knowledge(values: pa.Array) -> pa.Array:
    """Write numbers alike, and tag dates, times, quantities and identifiers."""
    checkpoint()
    lists = pc.utf8_split_whitespace(pc.utf8_lower(values))
    codes, words = encode(lists.flatten())
    for pattern, replacement in _NUMBERS:
        words = pc.replace_substring_regex(words, pattern, replacement)
    is_id = pc.and_(pc.greater_equal(pc.utf8_length(words), 7), pc.match_substring_regex(words, r"\d"))
    tagged = pc.if_else(is_id, _joined(text_scalar("ID"), words), words)
    for tag, pattern in _TAGS.items():
        tagged = pc.if_else(pc.match_substring_regex(words, pattern), _joined(text_scalar(tag), words), tagged)
    lines = _lines(tagged.take(codes), pc.list_value_length(lists).fill_null(0).to_numpy())
    return pc.if_else(values.is_valid(), lines, None)


class Summaries(Texts):
    """Cuts a pair to a budget of tokens: the markers and columns' names, then the distinct words by TF-IDF."""

    def __init__(self, lines: pa.Array, token_counts: Callable[[pa.Array], np.ndarray], budget: int) -> None:
        super().__init__(lines)
        lists = pc.list_slice(pc.utf8_split_whitespace(lines), 0, MOST_WORDS)
        codes, self._words = encode(lists.flatten())
        keys = pair_keys(pc.list_parent_indices(lists).to_numpy(), codes)
        self._keys, self._counts = np.unique(keys, return_counts=True)
        is_marker = pc.is_in(self._words, text_array([COLUMN, VALUE])).to_numpy(zero_copy_only=False)
        turns = np.where(is_marker[codes], np.arange(len(codes)), 0)
        opens = pc.equal(self._words, text_scalar(COLUMN)).to_numpy(zero_copy_only=False)[codes]
        is_heading = is_marker[codes] | opens[np.maximum.accumulate(turns)]
        kept = is_heading.copy()
        kept[np.flatnonzero(~is_heading)[np.unique(keys[~is_heading], return_index=True)[1]]] = True
        self._codes, self._is_heading = codes[kept], is_heading[kept]
        self._starts = offsets_of(np.bincount(pairs_of(keys[kept]).a, minlength=len(lines)))
        holders = np.bincount(pairs_of(self._keys).b, minlength=len(self._words))
        self._idf = np.log((1 + len(lines)) / (1 + holders)) + 1
        costs = in_chunks(lambda start, stop: token_counts(self._words[start:stop]), len(self._words), 20_000)
        self._costs, self._budget = np.concatenate(costs), budget
        self._needs = np.diff(offsets_of(self._costs[self._codes])[self._starts])

    def of(self, left: Ints, right: Ints) -> tuple[pa.Array, pa.Array]:
        return self._summarise(left, right), self._summarise(right, left)

    def _summarise(self, records: Ints, partners: Ints) -> pa.Array:
        sizes = self._starts[records + 1] - self._starts[records]
        pair, place = spread(sizes)
        at = self._starts[records][pair] + place
        codes, is_heading = self._codes[at], self._is_heading[at]
        # A record has half of the budget, and what its partner does not need.
        budget = (self._budget - np.minimum(self._needs[partners], self._budget - self._budget // 2))[pair]
        weight = self._idf[codes] * (self._count(records[pair], codes) + self._count(partners[pair], codes))
        # A table of many columns would otherwise be all headings.
        has_room = self._count_so_far(is_heading * self._costs[codes], pair, sizes) <= budget // 2
        weight[is_heading] = np.where(has_room, np.inf, 0)[is_heading]
        order = np.lexsort((-weight, pair))
        kept = np.sort(order[self._count_so_far(self._costs[codes[order]], pair, sizes) <= budget])
        return _lines(self._words.take(codes[kept]), np.bincount(pair[kept], minlength=len(records)))

    def _count(self, records: Ints, codes: Ints) -> np.ndarray:
        keys = pair_keys(records, codes)
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._counts[places], 0)

    @staticmethod
    def _count_so_far(amounts: np.ndarray, pair: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        totals = offsets_of(amounts)
        return totals[1:] - totals[offsets_of(sizes)[pair]]


def _joined(prefix: pa.Scalar, texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(prefix, as_text(texts), text_scalar(" "))


def _lines(words: pa.Array, sizes: np.ndarray) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(sizes), as_text(words)), text_scalar(" "))
