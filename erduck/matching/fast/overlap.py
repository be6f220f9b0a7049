"""Finds each trigram and word of one record in the other: in the same field, anywhere, or in another spelling."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import float64, subroutine, uint64
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.evidence import damping, gram_slot, has_digit, slide
from erduck.matching.fast.lexicon import FIRST_NAME
from erduck.matching.fast.strings import acronym_span, word_likeness
from erduck.profiles.words import PLAIN
from erduck.tables import Floats, Ints

GRAMS, WORDS, WORDS_ANYWHERE, GRAMS_NOWHERE = range(4)  # of `found`: by field and side, what the other record has
GRAM_MASS, GRAM_FOUND, WORD_MASS, WORD_FOUND, DIGIT_MASS, DIGIT_FOUND = range(6)  # of `totals`, by side
UNSHARED, RAREST_UNSHARED, NUMBERS, RAREST_SHARED = range(6, 10)
WORD_SLOTS = 1 << 13
LISTED_WORDS = 6

_MOST_WORD_PAIRS = 400  # beyond this, words that differ are not searched for typing errors


@subroutine
def _extent(spans: Ints, value: int, compared: bool) -> tuple[int, int, float]:
    """Where a value's letters lie, and how much they count: less if the other record has no value in the field."""
    begin, end = spans[value, layout.FIRST_LETTER], spans[value + 1, layout.FIRST_LETTER]
    return begin, end, damping(end - begin) * (1.0 if compared else 0.3)


@subroutine
def match_field(
    x: int, y: int, field: int, turn: int, spans: Ints, values: Floats, words: Ints, letters: NDArray,
    word_rarity: Floats, gram_rarity: Floats, gram_marks: Ints, word_marks: Ints, loose_grams: Ints, loose_words: Ints,
    found: Floats, totals: NDArray, gram_counts: NDArray, word_counts: NDArray,
) -> None:  # fmt: skip
    """Find each value's trigrams and words in the other value, and list those left over as loose."""
    for side in range(2):
        value = y if side else x
        if value < 0:
            continue
        begin, end, damp = _extent(spans, value, min(x, y) >= 0)
        totals[side, GRAM_MASS] += damp * values[value, layout.GRAM_MASS]
        totals[side, WORD_MASS] += damp * values[value, layout.WORD_MASS]
        totals[side, DIGIT_MASS] += damp * values[value, layout.DIGIT_MASS]
        for word in range(spans[value, layout.FIRST_WORD], spans[value + 1, layout.FIRST_WORD]):
            word_id = words[np.uint32(word), layout.WORD_ID]
            word_marks[side, word_id & WORD_SLOTS - 1, 0], word_marks[side, word_id & WORD_SLOTS - 1, 1] = (
                word_id,
                turn,
            )
        if x == y:
            totals[side, GRAM_FOUND] += damp * values[value, layout.GRAM_MASS]
            totals[side, WORD_FOUND] += damp * values[value, layout.WORD_MASS]
            totals[side, DIGIT_FOUND] += damp * values[value, layout.DIGIT_MASS]
            totals[side, RAREST_SHARED] = max(totals[side, RAREST_SHARED], values[value, layout.RAREST])
        else:
            window = 0
            for at in range(begin, end):
                window = slide(window, letters[np.uint32(at)])
                gram_marks[side, gram_slot(window)] = turn
    if x == y:
        return
    for side in range(2):
        value = y if side else x
        if value < 0:
            continue
        begin, end, damp = _extent(spans, value, min(x, y) >= 0)
        window, loose, grams, digits = 0, uint64(gram_counts[side]), np.float32(0), np.float32(0)
        for at in range(begin, end):
            window = slide(window, letters[np.uint32(at)])
            slot, digit = gram_slot(window), has_digit(window)
            shared = gram_marks[1 - side, slot] == turn
            weight = gram_rarity[slot] * gram_rarity[slot] * np.float32(shared)
            grams += weight
            digits += weight * np.float32(digit)
            loose_grams[side, loose, 0], loose_grams[side, loose, 1] = (
                slot,
                field << 12 | np.int32(damp * 1024) << 1 | digit,
            )
            loose += uint64(not shared and window >> 32 != 0)
        gram_counts[side], found[field, side, GRAMS_NOWHERE] = loose, 0
        mass = 0.0
        for word in range(spans[value, layout.FIRST_WORD], spans[value + 1, layout.FIRST_WORD]):
            word_id = words[np.uint32(word), layout.WORD_ID]
            slot = uint64(word_id & WORD_SLOTS - 1)
            if word_marks[1 - side, slot, 1] == turn and word_marks[1 - side, slot, 0] == word_id:
                mass += word_rarity[word_id]
                totals[side, RAREST_SHARED] = max(totals[side, RAREST_SHARED], word_rarity[word_id])
            else:
                loose_words[side, word_counts[side], 0], loose_words[side, word_counts[side], 1] = word, field
                word_counts[side] += 1
        found[field, side, GRAMS], found[field, side, WORDS], found[field, side, WORDS_ANYWHERE] = grams, mass, mass
        totals[side, GRAM_FOUND] += damp * grams
        totals[side, DIGIT_FOUND] += damp * digits
        totals[side, WORD_FOUND] += damp * mass


@subroutine
def match_across_fields(
    cells: Ints, x: int, y: int, first_turn: int, spans: Ints, words: Ints, letters: NDArray, word_rarity: Floats,
    gram_rarity: Floats, fields: Floats, gram_marks: Ints, word_marks: Ints, loose_grams: Ints, loose_words: Ints,
    credits: Floats, found: Floats, totals: NDArray, gram_counts: NDArray, word_counts: NDArray, places: NDArray,
    unshared: Ints, pair: int,
) -> None:  # fmt: skip
    """Look for the loose trigrams and words anywhere in the other record. `credits` say how far each word was found."""
    for side in range(2):
        grams = digits = np.float32(0)
        for loose in range(gram_counts[side]):
            slot, traits = np.uint32(loose_grams[side, loose, 0]), loose_grams[side, loose, 1]
            shared = gram_marks[1 - side, slot] >= first_turn
            weight = gram_rarity[slot] * gram_rarity[slot] * np.float32((traits >> 1 & 2047) * shared)
            found[traits >> 12, side, GRAMS_NOWHERE] += not shared
            grams += weight
            digits += weight * np.float32(traits & 1)
        totals[side, GRAM_FOUND] += grams / 1024
        totals[side, DIGIT_FOUND] += digits / 1024
        for loose in range(word_counts[side]):
            credits[side, loose] = 0
    rivals = 0  # where the other side's loose words of this field begin
    for one in range(word_counts[0]):
        field = loose_words[0, one, 1]
        while rivals < word_counts[1] and loose_words[1, rivals, 1] < field:
            rivals += 1
        if fields[field, layout.KIND] != layout.TEXT:
            continue
        few = word_counts[0] * word_counts[1] <= _MOST_WORD_PAIRS
        if not few and _word_count(spans, cells[x, field]) * _word_count(spans, cells[y, field]) > _MOST_WORD_PAIRS:
            continue
        for other in range(rivals, word_counts[1]):
            if loose_words[1, other, 1] != field:
                break
            likeness = word_likeness(words, letters, loose_words[0, one, 0], loose_words[1, other, 0], places)
            credits[0, one], credits[1, other] = max(credits[0, one], likeness), max(credits[1, other], likeness)
    for side in range(2):
        for loose in range(word_counts[side] if word_counts[0] * word_counts[1] <= _MOST_WORD_PAIRS else 0):
            word, theirs = loose_words[side, loose, 0], cells[x if side else y, loose_words[side, loose, 1]]
            length = words[word + 1, layout.WORD_START] - words[word, layout.WORD_START]
            if theirs >= 0 and 2 <= length <= 6 and words[word, layout.WORD_TRAITS] < FIRST_NAME << 2:
                if words[word, layout.WORD_TRAITS] & 3 != PLAIN:
                    continue
                first, end = spans[theirs, layout.FIRST_WORD], spans[theirs + 1, layout.FIRST_WORD]
                begin = acronym_span(words, letters, word, first, end)
                for other in range(word_counts[1 - side] if begin >= 0 else 0):
                    if begin <= loose_words[1 - side, other, 0] < begin + length:
                        credits[side, loose] = max(credits[side, loose], 0.7)
                        credits[1 - side, other] = max(credits[1 - side, other], 0.7)
    for side in range(2):
        listed = 0
        for loose in range(word_counts[side]):
            word, field = loose_words[side, loose, 0], loose_words[side, loose, 1]
            word_id, value = words[word, layout.WORD_ID], cells[y if side else x, field]
            compared = cells[x if side else y, field] >= 0
            rarity, here = word_rarity[word_id], float64(credits[side, loose])
            slot, anywhere = word_id & WORD_SLOTS - 1, here
            if word_marks[1 - side, slot, 1] >= first_turn and word_marks[1 - side, slot, 0] == word_id:
                anywhere = 1.0
                totals[side, RAREST_SHARED] = max(totals[side, RAREST_SHARED], rarity)
            elif here < 0.85:  # it may be written in two words there, or as a part of a longer one
                begin, end = words[word, layout.WORD_START], words[word + 1, layout.WORD_START]
                window, earliest = 0, first_turn + field
                for at in range(begin, end):
                    window = slide(window, letters[np.uint32(at)])
                    if at >= begin + 2:
                        earliest = min(earliest, gram_marks[1 - side, gram_slot(window)])
                        if earliest < first_turn:
                            break
                if end - begin >= 4 and earliest >= first_turn:
                    anywhere = 0.85
                    here = 0.85 if earliest == first_turn + field else here
            damp = damping(spans[value + 1, layout.FIRST_LETTER] - spans[value, layout.FIRST_LETTER])
            credits[side, loose] = anywhere
            found[field, side, WORDS] += here * rarity
            found[field, side, WORDS_ANYWHERE] += anywhere * rarity
            totals[side, WORD_FOUND] += damp * anywhere * rarity * (1.0 if compared else 0.3)
            if compared and anywhere < 0.5 and fields[field, layout.KIND] == layout.TEXT:
                totals[side, UNSHARED] += damp * damp * rarity
                totals[side, RAREST_UNSHARED] = max(totals[side, RAREST_UNSHARED], damp * rarity)
                if words[word, layout.WORD_TRAITS] & 3 != PLAIN:
                    totals[side, NUMBERS] += damp * damp * np.sqrt(fields[field, layout.KEY_SHARE])
                if listed < LISTED_WORDS // 2 and damp > 0.6:
                    unshared[pair, side * (LISTED_WORDS // 2) + listed] = word_id
                    listed += 1


@subroutine
def _word_count(spans: Ints, value: int) -> int:
    return spans[value + 1, layout.FIRST_WORD] - spans[value, layout.FIRST_WORD] if value >= 0 else 1 << 20
