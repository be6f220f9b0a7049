"""Compares pairs of records field by field, and sums the comparison up in features that no schema changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, prefetch, subroutine
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.evidence import Evidence, damping, gram_slot, has_digit, slide
from erduck.matching.fast.strings import LONGEST_EDITED, acronym_span, edit_distance, word_likeness
from erduck.profiles.words import PLAIN
from erduck.tables import Floats, Ints, Pairs

# Each feature, with 1 if more of it can only speak for a match, -1 if only against, and 0 if it is a circumstance.
# Where a pair has a figure for each record, "most" and "least" make it the same for (x, y) and (y, x).
FEATURES = {
    "grams_shared_most": 1, "grams_shared_least": 1, "words_shared_most": 1, "words_shared_least": 1,
    "shared_mass": 1, "rarest_shared": 1, "unshared_most": -1, "unshared_least": -1,
    "rarest_unshared_most": -1, "rarest_unshared_least": -1, "numbers_unshared_most": -1, "numbers_unshared_least": -1,
    "digits_shared": 1, "digits_shared_share": 1, "similarity": 1, "agreement": 1, "disagreement": -1,
    "worst_disagreement": -1, "key_similarity": 1, "key_containment": 1, "key_conflict": -1, "key_compared": 0,
    "compared": 0, "dates_agree": 1, "dates_disagree": -1, "names_agree": 1, "names_disagree": -1,
    "codes_agree": 1, "codes_disagree": -1, "fields_agreeing": 1, "code_found": 1, "code_absent": -1,
}  # fmt: skip
_FEATURE_COUNT = len(FEATURES)

# A field's level; the lower, the more alike. For text the others are grades of similarity. Numbers and dates have
# six grades of closeness with a typing error between them, and then six without.
MISSING, EQUAL, CONTAINED, ELSEWHERE, LEVELS = 0, 1, 4, 5, 14
LEVEL, SIMILARITY, SURPRISE = range(3)  # of `details`; the last two in 255ths
LISTED_WORDS = 6

_GRAMS, _WORDS, _WORDS_ANYWHERE, _GRAMS_NOWHERE = range(4)  # per field and side: the mass found in the other record
_WORD_SLOTS = 1 << 13
_MOST_WORD_PAIRS = 400  # beyond this, words that differ are not searched for typing errors


class Comparison(NamedTuple):
    features: Floats  # feature by pair
    details: NDArray[np.uint8]  # pair by field by LEVEL, SIMILARITY and SURPRISE
    unshared: Ints  # for each pair, ids of words that only one record has; -1 where there are fewer

    def take(self, which: NDArray | slice) -> "Comparison":
        return Comparison(self.features[:, which], self.details[which], self.unshared[which])

    def feature(self, name: str) -> Floats:
        return self.features[[*FEATURES].index(name)]

    def amount(self, name: str) -> Floats:
        """A feature that has no upper end, as it was before it was squashed."""
        return np.square(np.square(self.feature(name) / 2 + 1)) - 1

    def likeness(self) -> Floats:
        """The plain similarity of the whole records, which separates rivals that a network scores alike."""
        grams_most, grams_least, words_most, words_least = self.features[:4]
        return 0.7 * np.sqrt(grams_most * grams_least) + 0.3 * np.sqrt(words_most * words_least)


def compare(evidence: Evidence, pairs: Pairs, longest: int) -> Comparison:
    """`pairs` are positions in `cells`, and `longest` is the most letters that a record has."""
    count, fields = len(pairs.a), len(evidence.fields)
    result = Comparison(
        np.empty((_FEATURE_COUNT, count), np.float32),
        np.zeros((count, fields, 3), np.uint8),
        np.full((count, LISTED_WORDS), -1, np.int32),
    )
    _compare(
        *evidence, np.stack(pairs, axis=1).astype(np.int32, copy=False),
        np.zeros((2, layout.GRAM_SLOTS), np.int32), np.zeros((2, _WORD_SLOTS, 2), np.int32),
        np.empty((2, longest + 1, 2), np.int32), np.empty((2, longest + 1, 2), np.int32),
        np.empty((2, longest + 1), np.float32), np.empty((fields, 2, 4), np.float32), np.zeros((2, 12)),
        np.zeros(2, np.int64), np.zeros(2, np.int64), np.zeros(1024, np.int64), np.empty(_FEATURE_COUNT), *result,
    )  # fmt: skip
    return result


@subroutine
def _grade(similarity: float) -> int:
    return 2 if similarity > 0.99 else 6 + min(int((0.99 - similarity) * 7.5), 7)


@subroutine
def _closeness(values: Floats, x: int, y: int, records: int) -> float:
    """The share of the field's values that lie between two numbers. In a tiny table their ratio stands in."""
    between = abs(values[x, layout.RANK] - values[y, layout.RANK])
    one, other = values[x, layout.MAGNITUDE], values[y, layout.MAGNITUDE]
    ratio = abs(one - other) / (abs(one) + abs(other) + 1e-9)
    return (between * records + ratio * 20) / (records + 20) + 1e-9 if between >= 0 else 1.0


# Columns of the per-side totals.
_GRAM_MASS, _GRAM_FOUND, _WORD_MASS, _WORD_FOUND, _DIGIT_MASS, _DIGIT_FOUND = range(6)
_UNSHARED, _RAREST_UNSHARED, _NUMBERS, _RAREST_SHARED = range(6, 10)


@kernel
def _compare(
    cells: Ints, spans: Ints, values: Floats, words: Ints, letters: NDArray, word_rarity: Floats, gram_rarity: Floats,
    fields: Floats, scale: float, pairs: Ints, gram_marks: Ints, word_marks: Ints, loose_grams: Ints, loose_words: Ints,
    credits: Floats, found: Floats, totals: NDArray, gram_counts: NDArray, word_counts: NDArray, places: NDArray,
    row: NDArray, features: Floats, details: NDArray, unshared: Ints,
) -> None:  # fmt: skip
    turn, width, last = 0, cells.shape[1], len(pairs) - 1
    for pair in range(len(pairs)):
        for side in range(2):
            prefetch(cells, pairs[min(pair + 6, last), side] * np.int64(width))
            gram_counts[side] = word_counts[side] = 0
            for column in range(totals.shape[1]):
                totals[side, column] = 0
            for field in range(min(width, 16)):
                prefetch(spans, 2 * cells[pairs[min(pair + 3, last), side], field])
                prefetch(values, 8 * cells[pairs[min(pair + 3, last), side], field])
                soon = max(cells[pairs[min(pair + 1, last), side], field], 0)
                prefetch(words, 4 * spans[soon, layout.FIRST_WORD])
                prefetch(letters, spans[soon, layout.FIRST_LETTER])
        first_turn = turn + 1
        for field in range(width):
            turn += 1
            if fields[field, layout.IMPORTANCE] > 0:
                _match_field(
                    cells[pairs[pair, 0], field], cells[pairs[pair, 1], field], field, turn, spans, values, words,
                    letters, word_rarity, gram_rarity, gram_marks, word_marks, loose_grams, loose_words, found, totals,
                    gram_counts, word_counts,
                )  # fmt: skip
        _match_across_fields(
            cells, pairs[pair, 0], pairs[pair, 1], first_turn, spans, words, letters, word_rarity, gram_rarity, fields,
            gram_marks, word_marks, loose_grams, loose_words, credits, found, totals, gram_counts, word_counts, places,
            unshared, pair,
        )  # fmt: skip
        _sum_up(
            cells,
            pairs[pair, 0],
            pairs[pair, 1],
            spans,
            values,
            letters,
            fields,
            found,
            totals,
            places,
            row,
            details,
            pair,
        )
        for feature in range(_FEATURE_COUNT):
            features[feature, pair] = row[feature]
    for feature in (4, 6, 7, 10, 11, 12, 15, 16, 29):  # amounts, which have no upper end
        for pair in range(len(pairs)):
            features[feature, pair] = np.sqrt(np.sqrt(features[feature, pair] + np.float32(1))) * 2 - 2


@subroutine
def _match_field(
    x: int, y: int, field: int, turn: int, spans: Ints, values: Floats, words: Ints, letters: NDArray,
    word_rarity: Floats, gram_rarity: Floats, gram_marks: Ints, word_marks: Ints, loose_grams: Ints, loose_words: Ints,
    found: Floats, totals: NDArray, gram_counts: NDArray, word_counts: NDArray,
) -> None:  # fmt: skip
    """Find each value's trigrams and words in the other value, and list those left over as loose."""
    for side in range(2):
        value = y if side else x
        if value < 0:
            continue
        begin, end = spans[value, layout.FIRST_LETTER], spans[value + 1, layout.FIRST_LETTER]
        damp = damping(end - begin) * (1.0 if min(x, y) >= 0 else 0.3)
        totals[side, _GRAM_MASS] += damp * values[value, layout.GRAM_MASS]
        totals[side, _WORD_MASS] += damp * values[value, layout.WORD_MASS]
        totals[side, _DIGIT_MASS] += damp * values[value, layout.DIGIT_MASS]
        for word in range(spans[value, layout.FIRST_WORD], spans[value + 1, layout.FIRST_WORD]):
            word_id = words[np.uint32(word), layout.WORD_ID]
            word_marks[side, word_id & _WORD_SLOTS - 1, 0], word_marks[side, word_id & _WORD_SLOTS - 1, 1] = (
                word_id,
                turn,
            )
        if x == y:
            totals[side, _GRAM_FOUND] += damp * values[value, layout.GRAM_MASS]
            totals[side, _WORD_FOUND] += damp * values[value, layout.WORD_MASS]
            totals[side, _DIGIT_FOUND] += damp * values[value, layout.DIGIT_MASS]
            totals[side, _RAREST_SHARED] = max(totals[side, _RAREST_SHARED], values[value, layout.RAREST])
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
        begin, end = spans[value, layout.FIRST_LETTER], spans[value + 1, layout.FIRST_LETTER]
        damp = damping(end - begin) * (1.0 if min(x, y) >= 0 else 0.3)
        window, loose, grams, digits = 0, np.uint64(gram_counts[side]), np.float32(0), np.float32(0)
        for at in range(begin, end):
            window = slide(window, letters[np.uint32(at)])
            slot, digit = gram_slot(window), has_digit(window)
            shared = gram_marks[1 - side, slot] == turn
            weight = gram_rarity[slot] * gram_rarity[slot] * np.float32(shared)
            grams += weight
            digits += weight * np.float32(digit)
            loose_grams[side, loose, 0], loose_grams[side, loose, 1] = slot, field << 12 | np.int32(damp * 1024) << 1 | digit
            loose += np.uint64(not shared and window >> 32 != 0)
        gram_counts[side], found[field, side, _GRAMS_NOWHERE] = loose, 0
        mass = 0.0
        for word in range(spans[value, layout.FIRST_WORD], spans[value + 1, layout.FIRST_WORD]):
            word_id = words[np.uint32(word), layout.WORD_ID]
            slot = np.uint64(word_id & _WORD_SLOTS - 1)
            if word_marks[1 - side, slot, 1] == turn and word_marks[1 - side, slot, 0] == word_id:
                mass += word_rarity[word_id]
                totals[side, _RAREST_SHARED] = max(totals[side, _RAREST_SHARED], word_rarity[word_id])
            else:
                loose_words[side, word_counts[side], 0], loose_words[side, word_counts[side], 1] = word, field
                word_counts[side] += 1
        found[field, side, _GRAMS], found[field, side, _WORDS], found[field, side, _WORDS_ANYWHERE] = grams, mass, mass
        totals[side, _GRAM_FOUND] += damp * grams
        totals[side, _DIGIT_FOUND] += damp * digits
        totals[side, _WORD_FOUND] += damp * mass


@subroutine
def _match_across_fields(
    cells: Ints, x: int, y: int, first_turn: int, spans: Ints, words: Ints, letters: NDArray, word_rarity: Floats,
    gram_rarity: Floats, fields: Floats, gram_marks: Ints, word_marks: Ints, loose_grams: Ints, loose_words: Ints,
    credits: Floats, found: Floats, totals: NDArray, gram_counts: NDArray, word_counts: NDArray, places: NDArray,
    unshared: Ints, pair: int,
) -> None:  # fmt: skip
    """Look for the loose trigrams and words anywhere in the other record, and for words in other spellings."""
    for side in range(2):
        grams = digits = np.float32(0)
        for loose in range(gram_counts[side]):
            slot, traits = np.uint32(loose_grams[side, loose, 0]), loose_grams[side, loose, 1]
            shared = gram_marks[1 - side, slot] >= first_turn
            weight = gram_rarity[slot] * gram_rarity[slot] * np.float32((traits >> 1 & 2047) * shared)
            found[traits >> 12, side, _GRAMS_NOWHERE] += not shared
            grams += weight
            digits += weight * np.float32(traits & 1)
        totals[side, _GRAM_FOUND] += grams / 1024
        totals[side, _DIGIT_FOUND] += digits / 1024
        for loose in range(word_counts[side]):
            credits[side, loose] = 0
    for one in range(word_counts[0]):
        field = loose_words[0, one, 1]
        if fields[field, layout.KIND] != layout.TEXT:
            continue
        few = word_counts[0] * word_counts[1] <= _MOST_WORD_PAIRS
        if not few and _word_count(spans, cells[x, field]) * _word_count(spans, cells[y, field]) > _MOST_WORD_PAIRS:
            continue
        for other in range(word_counts[1]):
            if loose_words[1, other, 1] == field:
                likeness = word_likeness(words, letters, loose_words[0, one, 0], loose_words[1, other, 0], places)
                credits[0, one], credits[1, other] = max(credits[0, one], likeness), max(credits[1, other], likeness)
    for side in range(2):
        for loose in range(word_counts[side] if word_counts[0] * word_counts[1] <= _MOST_WORD_PAIRS else 0):
            word, theirs = loose_words[side, loose, 0], cells[x if side else y, loose_words[side, loose, 1]]
            length = words[word + 1, layout.WORD_START] - words[word, layout.WORD_START]
            if theirs >= 0 and 2 <= length <= 6 and words[word, layout.WORD_TRAITS] == PLAIN:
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
            rarity, here = word_rarity[word_id], np.float64(credits[side, loose])
            slot, anywhere = word_id & _WORD_SLOTS - 1, here
            if word_marks[1 - side, slot, 1] >= first_turn and word_marks[1 - side, slot, 0] == word_id:
                anywhere = 1.0
                totals[side, _RAREST_SHARED] = max(totals[side, _RAREST_SHARED], rarity)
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
            found[field, side, _WORDS] += here * rarity
            found[field, side, _WORDS_ANYWHERE] += anywhere * rarity
            totals[side, _WORD_FOUND] += damp * anywhere * rarity * (1.0 if compared else 0.3)
            if compared and anywhere < 0.5 and fields[field, layout.KIND] == layout.TEXT:
                totals[side, _UNSHARED] += damp * damp * rarity
                totals[side, _RAREST_UNSHARED] = max(totals[side, _RAREST_UNSHARED], damp * rarity)
                if words[word, layout.WORD_TRAITS] & 3 != PLAIN:
                    totals[side, _NUMBERS] += damp * damp * np.sqrt(fields[field, layout.KEY_SHARE])
                if listed < LISTED_WORDS // 2 and damp > 0.6:
                    unshared[pair, side * (LISTED_WORDS // 2) + listed] = word_id
                    listed += 1


@subroutine
def _word_count(spans: Ints, value: int) -> int:
    return spans[value + 1, layout.FIRST_WORD] - spans[value, layout.FIRST_WORD] if value >= 0 else 1 << 20


@subroutine
def _judge_field(
    x: int, y: int, field: int, records: int, spans: Ints, values: Floats, letters: NDArray, fields: Floats,
    found: Floats, places: NDArray,
) -> tuple[int, float, float, float]:  # fmt: skip
    """Two unequal values' level and similarity, how far one holds the other, and how much each has that is its own."""
    x_at, y_at = spans[x, layout.FIRST_LETTER], spans[y, layout.FIRST_LETTER]
    x_length, y_length = spans[x + 1, layout.FIRST_LETTER] - x_at, spans[y + 1, layout.FIRST_LETTER] - y_at
    longer, kind = max(x_length, y_length, 1), fields[field, layout.KIND]
    x_grams = found[field, 0, _GRAMS] / (values[x, layout.GRAM_MASS] + 1e-9)
    y_grams = found[field, 1, _GRAMS] / (values[y, layout.GRAM_MASS] + 1e-9)
    edits = longer
    if longer <= LONGEST_EDITED and abs(x_length - y_length) <= 3 and (longer <= 12 or max(x_grams, y_grams) > 0.3):
        edits = edit_distance(letters, x_at, x_length, y_at, y_length, places)
    if kind != layout.TEXT:
        between = _closeness(values, x, y, records)
        band = (between > 0.0004) + (between > 0.002) + (between > 0.01) + (between > 0.04) + (between > 0.15)
        mistyped = edits <= 1 and longer > 1
        if kind == layout.QUANTITY:
            similarity = min(0.95, max(0.0, -np.log(2 * between) / 5.5))
        elif mistyped:
            similarity = 0.75 if longer >= 5 else 0.5
        elif min(x_length, y_length) >= 7 and x_length != y_length and max(x_grams, y_grams) > 0.65:
            similarity, mistyped = 0.8, True  # the same with a prefix or a suffix, such as a dialling code
        else:
            similarity = 0.25 if edits == 2 and longer >= 6 else 0.0
        return 2 + band + 6 * (not mistyped), similarity, similarity, 0.0
    x_mass, y_mass = values[x, layout.WORD_MASS] + 1e-9, values[y, layout.WORD_MASS] + 1e-9
    x_words, y_words = found[field, 0, _WORDS] / x_mass, found[field, 1, _WORDS] / y_mass
    similarity = 0.4 * np.sqrt(x_grams * y_grams) + 0.6 * np.sqrt(x_words * y_words)
    if edits <= 2:
        similarity = max(similarity, 1 - 1.3 * edits / longer - 0.1 * edits)
    containment = max(x_words, y_words, similarity)
    x_anywhere, y_anywhere = found[field, 0, _WORDS_ANYWHERE], found[field, 1, _WORDS_ANYWHERE]
    conflict = min(x_mass - x_anywhere, y_mass - y_anywhere) * damping(longer)
    anywhere = max(x_anywhere / x_mass, y_anywhere / y_mass)
    if anywhere > 0.8 and containment < 0.5:
        return ELSEWHERE, 0.7, 0.8, conflict
    return (
        CONTAINED if containment > 0.95 and similarity < 0.75 else _grade(similarity),
        similarity,
        containment,
        conflict,
    )


@subroutine
def _sum_up(
    cells: Ints, x_record: int, y_record: int, spans: Ints, values: Floats, letters: NDArray, fields: Floats,
    found: Floats, totals: NDArray, places: NDArray, row: NDArray, details: NDArray, pair: int,
) -> None:  # fmt: skip
    """Write the pair's details, and its features into `row` in the order of FEATURES."""
    importance = compared = similar = agreement = disagreement = worst = agreeing = 0.0
    code_found = code_absent = 0.0
    key = key_similar = key_contained = key_conflict = 0.0
    dates_agree = dates_disagree = names_agree = names_disagree = codes_agree = codes_disagree = 0.0
    for field in range(cells.shape[1]):
        x, y, weight = cells[x_record, field], cells[y_record, field], fields[field, layout.IMPORTANCE]
        importance += weight * fields[field, layout.FILLED]
        for side in range(2 if weight > 0 and fields[field, layout.KIND] <= layout.CODE else 0):
            value = y if side else x  # a model or serial number counts wherever the other record has it
            if value >= 0 and values[value, layout.DIGIT_MASS] > 0.3 * values[value, layout.GRAM_MASS]:
                length = spans[value + 1, layout.FIRST_LETTER] - spans[value, layout.FIRST_LETTER]
                if 5 <= length <= 20 and weight > 0.8:
                    absent = 0.0 if x == y else found[field, side, _GRAMS_NOWHERE]
                    code_found = max(code_found, values[value, layout.SURPRISE] * max(0.0, 1 - absent / 2))
                    code_absent = max(code_absent, weight * min(1.0, absent / 2))
        if min(x, y) < 0 or weight == 0:
            continue
        level, similarity, containment, conflict = EQUAL, 1.0, 1.0, 0.0
        if x != y:
            level, similarity, containment, conflict = _judge_field(
                x, y, field, len(cells), spans, values, letters, fields, found, places
            )
        surprise = min(values[x, layout.SURPRISE], values[y, layout.SURPRISE])
        details[pair, field, LEVEL], details[pair, field, SIMILARITY] = level, min(similarity, 1.0) * 255
        details[pair, field, SURPRISE] = surprise * 255
        agrees, disagrees = (
            surprise * similarity * similarity,
            weight * max(0.0, 1 - 0.5 * (similarity + containment)) ** 2,
        )
        compared += weight
        similar += weight * similarity
        agreement += agrees
        agreeing += similarity > 0.7
        disagreement += disagrees
        kind, share = fields[field, layout.KIND], fields[field, layout.KEY_SHARE]
        worst = max(worst, disagrees if kind != layout.QUANTITY else 0.0)
        key += share
        key_similar += share * similarity
        key_contained += share * containment
        key_conflict += share * min(conflict, 2.0)
        if kind == layout.DATE:
            dates_agree, dates_disagree = max(dates_agree, agrees), max(dates_disagree, disagrees)
        elif kind == layout.CODE:
            codes_agree, codes_disagree = max(codes_agree, agrees), max(codes_disagree, disagrees)
        elif fields[field, layout.PERSONAL]:
            names_agree = max(names_agree, similarity)
            names_disagree = max(names_disagree, min(1.0, 2.5 * (1 - containment)) * (1 - similarity * similarity))
    for place, part, whole in ((0, _GRAM_FOUND, _GRAM_MASS), (2, _WORD_FOUND, _WORD_MASS)):
        one, other = totals[0, part] / (totals[0, whole] + 1e-9), totals[1, part] / (totals[1, whole] + 1e-9)
        row[place], row[place + 1] = max(one, other), min(one, other)
    row[4] = min(totals[0, _WORD_FOUND], totals[1, _WORD_FOUND])
    row[5] = max(totals[0, _RAREST_SHARED], totals[1, _RAREST_SHARED])
    for place, part in ((6, _UNSHARED), (8, _RAREST_UNSHARED), (10, _NUMBERS)):
        row[place], row[place + 1] = max(totals[0, part], totals[1, part]), min(totals[0, part], totals[1, part])
    row[12] = min(totals[0, _DIGIT_FOUND], totals[1, _DIGIT_FOUND])
    row[13] = (row[12] + 0.2) / (min(totals[0, _DIGIT_MASS], totals[1, _DIGIT_MASS]) + 0.4)
    row[14], row[15], row[16], row[17] = similar / (compared + 1e-9), agreement, disagreement, worst
    row[18], row[19], row[20] = key_similar / (key + 1e-9), key_contained / (key + 1e-9), key_conflict / (key + 1e-9)
    row[21], row[22] = key, min(1.0, compared / (importance + 1e-9))
    row[23], row[24], row[25], row[26] = dates_agree, dates_disagree, names_agree, names_disagree
    row[27], row[28], row[29] = codes_agree, codes_disagree, agreeing
    row[30], row[31] = code_found, code_absent
