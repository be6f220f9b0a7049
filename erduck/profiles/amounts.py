"""Reads the value that a word stands for: a number, a Roman numeral, or an amount with its unit."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import text_array
from erduck.compiled import kernel, mix, subroutine
from erduck.profiles.words import NUMBER, Words, split_words

UNITS = Path(__file__).with_name("units.json")  # from Pint, by `python -m training.units`

_NUMERALS = [tens + ones for tens in ("", "x", "xx") for ones in ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")][1:]
_TIMES = ord("x")
_SIGNIFICANT = 100_000  # amounts that agree in six digits are equal, whatever a conversion did to the seventh


class Amounts(NamedTuple):
    """By word. Every word of `2 x 330ml` has the amount 660 ml."""

    amount: NDArray[np.float32]  # in the dimension's base unit; NaN for a word that is no number
    dimension: NDArray[np.uint8]  # 0 for a bare number or numeral
    hashes: NDArray[np.uint64]  # equal for words that mean the same, as `500 ml` and `0.5 l` do


@functools.cache
def _units() -> dict[str, tuple[int, float]]:
    """Each unit's dimension and factor."""
    return json.loads(UNITS.read_bytes())


def with_decimal_points(texts: pa.Array) -> pa.Array:
    """`0,75kg` as `0.75kg`, and `1,500 ml` as `1500 ml`."""
    if (
        not pc.any(pc.match_substring(texts, ",")).as_py()
        or not pc.any(pc.match_substring_regex(texts, r"\d,\d")).as_py()
    ):
        return texts
    unit = rf"( ?(?:{'|'.join(_units())})\b)"
    texts = pc.replace_substring_regex(texts, rf"\b([1-9]\d?),(\d{{3}}){unit}", r"\1\2\3")
    return pc.replace_substring_regex(texts, rf"(\d),(\d+){unit}", r"\1.\2\3")


def read_amounts(words: Words) -> Amounts:
    count = len(words.hashes)
    found = Amounts(np.full(count, np.nan, np.float32), np.zeros(count, np.uint8), words.hashes.copy())
    _read(words, _glossary(), found)
    return found


class _Glossary(NamedTuple):
    """The units and numerals, in order of their hashes."""

    hashes: NDArray[np.uint64]
    dimension: NDArray[np.int64]  # 0 for a numeral
    factor: NDArray[np.float64]


@functools.cache
def _glossary() -> _Glossary:
    entries = {numeral: (0, float(number)) for number, numeral in enumerate(_NUMERALS, 1)} | _units()
    hashes = split_words(text_array([*entries])).hashes
    dimension, factor = map(np.array, zip(*entries.values(), strict=True))
    order = np.argsort(hashes)
    return _Glossary(hashes[order], dimension[order], factor[order])


@subroutine
def _entry(glossary: _Glossary, word_hash: int) -> int:
    low, size = 0, len(glossary.hashes)
    while size > 1:
        low += size // 2 * (glossary.hashes[low + size // 2] <= word_hash)
        size -= size // 2
    return low if glossary.hashes[low] == word_hash else -1


@subroutine
def _number(words: Words, word: int) -> float:
    number, scale = 0.0, 0.0
    for at in range(words.starts[word], words.starts[word + 1]):
        if words.letters[at] == ord("."):
            if scale:
                return np.nan  # a version or an address
            scale = 1.0
        else:
            number, scale = 10 * number + words.letters[at] - ord("0"), 10 * scale
    return number / max(scale, 1.0)


@subroutine
def _value_hash(amount: float, dimension: int) -> int:
    power = np.floor(np.log10(amount * 1.000001 + 1e-30))
    return mix(mix(round(amount / 10**power * _SIGNIFICANT), int(power)), dimension)


@kernel
def _read(words: Words, glossary: _Glossary, found: Amounts) -> None:
    for value in range(len(words.value_starts) - 1):
        first, end = words.value_starts[value], words.value_starts[value + 1]
        for word in range(first, end):
            length = words.starts[word + 1] - words.starts[word]
            if words.shapes[word] == NUMBER:
                found.amount[word] = number = _number(words, word) if length < 8 else np.nan
                if length <= 2:
                    found.hashes[word] = mix(int(number), 0)  # as its numeral has
                continue
            follows_number = word > first and words.shapes[word - 1] == NUMBER and found.amount[word - 1] >= 0
            entry = _entry(glossary, words.hashes[word]) if follows_number or length <= 5 else -1
            if entry < 0:
                continue
            dimension = glossary.dimension[entry]
            if dimension == 0 and word > first:
                found.amount[word] = glossary.factor[entry]
                if length > 1:  # a lone I, V or X may be an initial
                    found.hashes[word] = mix(int(glossary.factor[entry]), 0)
            elif dimension > 0 and follows_number:
                amount, begin = _number(words, word - 1) * glossary.factor[entry], word - 1
                found.hashes[word - 1], found.hashes[word] = _value_hash(amount, dimension), mix(-1, dimension)
                if word - 3 >= first and words.shapes[word - 3] == NUMBER and found.amount[word - 3] > 0:
                    at = words.starts[word - 2]
                    if words.letters[at] == _TIMES and words.starts[word - 1] == at + 1:
                        amount, begin = amount * found.amount[word - 3], word - 3
                for part in range(begin, word + 1):
                    found.amount[part], found.dimension[part] = amount, dimension
