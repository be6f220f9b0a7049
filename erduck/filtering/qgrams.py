"""The paper's tokens: the character q-grams of a record's values, optionally stemmed and without stop words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.arrays import encode, offsets_of, take, text_array, text_buffers, text_scalar, to_arrow, to_numpy
from erduck.compiled import int64, kernel
from erduck.filtering.index import Tokens
from erduck.filtering.sketches import no_sketches
from erduck.runtime import in_chunks
from erduck.tables import Ints, Offsets

_STOP_WORDS = frozenset(
    "a about above after again against all am an and any are as at be because been before being below between both but "
    "by can did do does doing down during each few for from further had has have having he her here hers him his how i "
    "if in into is it its just me more most my no nor not now of off on once only or other our out over own same she "
    "should so some such than that the their them then there these they this those through to too under until up very "
    "was we were what when where which while who whom why will with you your".split()
)


def stemmed(texts: pa.Array) -> pa.Array:
    """Without English stop words, and with each other word cut to its Snowball stem."""
    import Stemmer

    words = pc.ascii_split_whitespace(texts)
    codes, distinct = encode(words.flatten())
    vocabulary = distinct.to_pylist()
    stems = text_array(Stemmer.Stemmer("english", 0).stemWords(vocabulary))
    kept = np.array([bool(word) and word not in _STOP_WORDS for word in vocabulary], np.bool_)[codes]
    starts = offsets_of(kept)[to_numpy(words.offsets, np.int64)]
    return pc.binary_join(pa.LargeListArray.from_arrays(to_arrow(starts), take(stems, codes[kept])), text_scalar(" "))


def qgram_tokens(texts: pa.Array, groups: Ints, q: int, multiset: bool) -> Tokens:
    """Records of different groups share no token. A text shorter than q is one token."""
    data, starts = text_buffers(texts)

    def chunk(start: int, stop: int) -> tuple[NDArray, NDArray]:
        own = starts[start : stop + 1]
        slots = 4 << int(np.diff(own).max(initial=0)).bit_length()
        hashes, counts = np.empty(own[-1] - own[0], np.uint64), np.zeros(stop - start, np.int64)
        table = np.zeros((2, slots), np.uint64)
        return hashes[: _hash_qgrams(data, own, groups[start:stop], q, multiset, table, hashes, counts)], counts

    hashes, counts = zip(*in_chunks(chunk, len(texts), 4096), strict=True)
    ids, _ = encode(pa.chunked_array([to_arrow(part) for part in hashes]))
    sizes = np.concatenate(counts)
    weights = np.ones(len(ids), np.float32)
    return Tokens(offsets_of(sizes), ids.view(np.uint32), weights, sizes.astype(np.float32), no_sketches(len(sizes)))


@kernel
def _hash_qgrams(
    data: NDArray,
    starts: Offsets,
    groups: Ints,
    q: int,
    multiset: bool,
    table: NDArray,
    hashes: NDArray,
    counts: NDArray,
) -> int:
    seen, repeats, written = table[0], table[1], 0
    for record in range(len(starts) - 1):
        begin, end = starts[record], starts[record + 1]
        mask = 1
        while mask < 2 * (end - begin):
            mask = mask * 2 + 1
        for slot in range(min(mask + 1, len(repeats))):
            repeats[slot] = 0
        for start in range(begin, end):
            if data[start] & 0xC0 == 0x80:  # inside a character
                continue
            gram, characters, at = np.uint64(groups[record] + 1) << np.uint64(32), 0, start
            while at < end and (characters < q or data[at] & 0xC0 == 0x80):
                characters += data[at] & 0xC0 != 0x80
                gram = (gram ^ np.uint64(data[at])) * np.uint64(0x9E3779B97F4A7C15)
                gram ^= gram >> np.uint64(29)
                at += 1
            if characters < q and start > begin:
                break
            slot = int64(gram >> np.uint64(32)) & mask
            while repeats[slot] and seen[slot] != gram:
                slot = (slot + 1) & mask
            if multiset or not repeats[slot]:
                hashes[written] = gram + repeats[slot]
                counts[record] += 1
                written += 1
            seen[slot] = gram
            repeats[slot] += np.uint64(1)
    return written
