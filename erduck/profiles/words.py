"""Splits cleaned values into words, in any script."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.arrays import encode, offsets_of, text_buffers, to_arrow
from erduck.compiled import int64, kernel, subroutine
from erduck.runtime import in_chunks
from erduck.tables import Ints, Offsets

_GAP, _LETTER, _DIGIT, _IDEOGRAPH = range(4)
PLAIN, NUMBER, CODE_PART = range(3)  # the shapes of a word; 'gb' in '64gb' is part of a code


class Words(NamedTuple):
    letters: NDArray[np.uint16]  # every word's characters, with nothing between words
    value_starts: Offsets  # each value's first word
    starts: Offsets  # each word's first letter
    shapes: NDArray[np.uint8]
    opens_item: NDArray[np.bool_]  # the word follows a semicolon or a bar, which part the items of a list
    hashes: NDArray[np.uint64]

    def ids(self) -> Ints:
        """Equal words have equal ids, numbered from 0."""
        return encode(to_arrow(self.hashes))[0]


def split_words(values: pa.Array) -> Words:
    data, starts = text_buffers(values)
    chunks = in_chunks(lambda start, stop: _split_chunk(data, starts[start : stop + 1]), len(values), 100_000)
    letters, counts, lengths, *by_word = (np.concatenate(part) for part in zip(*chunks, strict=True))
    return Words(letters, offsets_of(counts), offsets_of(lengths), *by_word)


def count_words(values: pa.Array) -> tuple[Ints, Offsets]:
    """Each value's words and letters."""
    _, counts, lengths, *_ = _split_chunk(*text_buffers(values))
    return counts, np.diff(offsets_of(lengths)[offsets_of(counts)])


class _Chunk(NamedTuple):
    letters: NDArray[np.uint16]
    counts: Ints  # of each value's words
    lengths: Ints
    shapes: NDArray[np.uint8]
    opens_item: NDArray[np.bool_]
    hashes: NDArray[np.uint64]


def _split_chunk(data: NDArray[np.uint8], starts: Offsets) -> tuple[NDArray, ...]:
    room = int(starts[-1] - starts[0]) + 1
    by_word: list[NDArray] = [np.empty(room, kind) for kind in (np.int32, np.uint8, np.bool_, np.uint64)]
    chunk = _Chunk(np.empty(room, np.uint16), np.zeros(len(starts) - 1, np.int32), *by_word)
    letter_count, word_count = _split(data, starts, chunk)
    return chunk.letters[:letter_count], chunk.counts, *(column[:word_count] for column in chunk[2:])


@subroutine
def _character(data: NDArray, at: int) -> tuple[int, int]:
    """The code point that starts at a byte, and its length in bytes."""
    point = int64(data[at])
    if point < 0x80:
        return point, 1
    length = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
    point &= 0xFF >> (length + 1)
    for following in range(1, length):
        point = point << 6 | data[at + following] & 0x3F
    return point, length


@subroutine
def _class_of(point: int) -> int:
    if 48 <= point <= 57:
        return _DIGIT
    if point < 0x80:
        return _LETTER if 97 <= point <= 122 else _GAP
    return _IDEOGRAPH if 0x3400 <= point <= 0x9FFF or point >= 0x1F000 else _LETTER


@kernel
def _split(data: NDArray, starts: Offsets, chunk: _Chunk) -> tuple[int, int]:
    """A word is a run of letters, a run of digits with any decimal point, or one ideograph."""
    letters, counts, lengths, shapes, opens_item, hashes = chunk
    written = words = 0
    for value in range(len(starts) - 1):
        at, end, previous, parted = starts[value], starts[value + 1], _GAP, False
        while at < end:
            point, length = _character(data, at)
            at += length
            current = _class_of(point)
            parted |= point == ord(";") or point == ord("|")
            if point == 39 and previous == _LETTER:  # O'Brien is OBrien
                continue
            if point == 43 and previous != _GAP:  # S21+ is not S21, and C++ is not C
                current = _IDEOGRAPH
            if point == 46 and previous == _DIGIT and at < end and _class_of(data[at]) == _DIGIT:
                if data[at] == 48 and (at + 1 == end or data[at + 1] == 32):  # 9.0 is 9
                    at += 1
                    continue
                current = _DIGIT
            if current != _GAP:
                if current != previous or current == _IDEOGRAPH:
                    shapes[words] = NUMBER if current == _DIGIT else CODE_PART if previous == _DIGIT else PLAIN
                    if current == _DIGIT and previous == _LETTER:
                        shapes[words - 1] = CODE_PART
                    lengths[words], hashes[words] = 0, 0xCBF29CE4
                    opens_item[words], parted = parted, False
                    counts[value] += 1
                    words += 1
                elif current == _DIGIT and lengths[words - 1] == 1 and letters[written - 1] == 48:  # 007 is 7
                    lengths[words - 1], hashes[words - 1] = 0, 0xCBF29CE4
                    written -= 1
                letters[written] = point
                written += 1
                lengths[words - 1] += 1
                mixed = (hashes[words - 1] ^ np.uint64(point)) * np.uint64(0x9E3779B97F4A7C15)
                hashes[words - 1] = mixed ^ (mixed >> np.uint64(29))
            previous = current
    return written, words
