"""Compares pairs of records field by field, and sums the comparison up in features that no schema changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, prefetch, subroutine
from erduck.matching.fast import evidence as layout
from erduck.matching.fast import overlap
from erduck.matching.fast.conflicts import OTHER_MODEL, names_conflict, variant_conflicts
from erduck.matching.fast.evidence import Evidence
from erduck.matching.fast.levels import EQUAL, LEVEL, SIMILARITY, SURPRISE, judge_field
from erduck.matching.fast.overlap import LISTED_WORDS, match_across_fields, match_field
from erduck.matching.fast.roles import BIRTH_DATE, GIVEN_NAME, TITLE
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
    "other_number": -1, "other_variant": -1,
}  # fmt: skip
_FEATURE_COUNT = len(FEATURES)
_OTHER_NUMBER, _OTHER_VARIANT = map([*FEATURES].index, ("other_number", "other_variant"))

# Marks of two people: their names conflict or they were born years apart; something agrees that belongs to one
# person, such as a birth date; a date or a code differs, and nothing but a name agrees.
OTHER_PERSON, VOUCHED, NAMESAKE = 1, 2, 4


class Comparison(NamedTuple):
    features: Floats  # feature by pair
    details: NDArray[np.uint8]  # pair by field by LEVEL, SIMILARITY and SURPRISE
    marks: NDArray[np.uint8]
    unshared: Ints  # for each pair, ids of words that only one record has; -1 where there are fewer

    def take(self, which: NDArray | slice) -> "Comparison":
        return Comparison(self.features[:, which], self.details[which], self.marks[which], self.unshared[which])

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
        np.zeros(count, np.uint8),
        np.full((count, LISTED_WORDS), -1, np.int32),
    )
    _compare(
        *evidence, np.stack(pairs, axis=1).astype(np.int32, copy=False),
        np.zeros((2, layout.GRAM_SLOTS), np.int32), np.zeros((2, overlap.WORD_SLOTS, 2), np.int32),
        np.empty((2, longest + 1, 2), np.int32), np.empty((2, longest + 1, 2), np.int32),
        np.empty((2, longest + 1), np.float32), np.empty((fields, 2, 4), np.float32), np.zeros((2, 12)),
        np.zeros(2, np.int64), np.zeros(2, np.int64), np.zeros(1024, np.int64), np.empty(_FEATURE_COUNT), *result,
    )  # fmt: skip
    return result


@kernel
def _compare(
    cells: Ints, spans: Ints, values: Floats, words: Ints, letters: NDArray, word_rarity: Floats, gram_rarity: Floats,
    fields: Floats, scale: float, pairs: Ints, gram_marks: Ints, word_marks: Ints, loose_grams: Ints, loose_words: Ints,
    credits: Floats, found: Floats, totals: NDArray, gram_counts: NDArray, word_counts: NDArray, places: NDArray,
    row: NDArray, features: Floats, details: NDArray, marks: NDArray, unshared: Ints,
) -> None:  # fmt: skip
    turn, width, last = 0, cells.shape[1], len(pairs) - 1
    people = False
    for field in range(width):
        people |= fields[field, layout.ROLE] > TITLE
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
                match_field(
                    cells[pairs[pair, 0], field], cells[pairs[pair, 1], field], field, turn, spans, values, words,
                    letters, word_rarity, gram_rarity, gram_marks, word_marks, loose_grams, loose_words, found, totals,
                    gram_counts, word_counts,
                )  # fmt: skip
        match_across_fields(
            cells, pairs[pair, 0], pairs[pair, 1], first_turn, spans, words, letters, word_rarity, gram_rarity, fields,
            gram_marks, word_marks, loose_grams, loose_words, credits, found, totals, gram_counts, word_counts, places,
            unshared, pair,
        )  # fmt: skip
        x, y = pairs[pair, 0], pairs[pair, 1]
        row[_OTHER_NUMBER] = row[_OTHER_VARIANT] = 0
        if not people:  # among them, Brown is a surname and 7HZ ends a postcode
            row[_OTHER_NUMBER], row[_OTHER_VARIANT] = variant_conflicts(
                cells, x, y, spans, words, letters, fields, loose_words, word_counts, credits
            )
        mark = _sum_up(cells, x, y, spans, values, letters, fields, found, totals, places, row, details, pair)
        if people:
            marks[pair] = mark | OTHER_PERSON * names_conflict(
                cells, x, y, words, letters, fields, loose_words, word_counts, credits, found, places
            )
        for feature in range(_FEATURE_COUNT):
            features[feature, pair] = row[feature]
    for feature in (4, 6, 7, 10, 11, 12, 15, 16, 29):  # amounts, which have no upper end
        for pair in range(len(pairs)):
            features[feature, pair] = np.sqrt(np.sqrt(features[feature, pair] + np.float32(1))) * 2 - 2


@subroutine
def _sum_up(
    cells: Ints, x_record: int, y_record: int, spans: Ints, values: Floats, letters: NDArray, fields: Floats,
    found: Floats, totals: NDArray, places: NDArray, row: NDArray, details: NDArray, pair: int,
) -> int:  # fmt: skip
    """Write the pair's details, and its features into `row` in the order of FEATURES. Return its marks as a person."""
    importance = compared = similar = agreement = disagreement = worst = agreeing = 0.0
    code_found = code_absent = 0.0
    same_day = same_key = same_name = other_age = other_year = contradicted = corroborated = False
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
                    absent = 0.0 if x == y else found[field, side, overlap.GRAMS_NOWHERE]
                    code_found = max(code_found, values[value, layout.SURPRISE] * max(0.0, 1 - absent / 2))
                    code_absent = max(code_absent, weight * min(1.0, absent / 2))
        if min(x, y) < 0 or weight == 0:
            continue
        level, similarity, containment, conflict = EQUAL, 1.0, 1.0, 0.0
        if x != y:
            level, similarity, containment, conflict = judge_field(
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
        rare_and_alike = surprise > 0.55 and similarity > 0.7 and kind != layout.QUANTITY
        if fields[field, layout.OWN]:  # two typing errors in a shared mailbox's name would look rare and alike
            same_day |= kind == layout.DATE and similarity > 0.7
            same_key |= rare_and_alike and (kind == layout.CODE or x == y)
        same_name |= fields[field, layout.ROLE] > TITLE and containment > 0.3
        apart = abs(values[x, layout.MAGNITUDE] - values[y, layout.MAGNITUDE])
        other_age |= fields[field, layout.OWN] == BIRTH_DATE and apart > 400 and similarity == 0
        if kind == layout.CODE and apart >= 10:
            other_year |= 1850 <= values[x, layout.MAGNITUDE] <= 2050 and 1850 <= values[y, layout.MAGNITUDE] <= 2050
        digits = values[x, layout.DIGIT_MASS] + values[y, layout.DIGIT_MASS]
        numeric = digits > 0.95 * (values[x, layout.GRAM_MASS] + values[y, layout.GRAM_MASS])
        contradicted |= numeric and kind != layout.QUANTITY and weight > 0.5 and containment < 0.3
        corroborated |= fields[field, layout.ROLE] <= TITLE and containment > 0.45 and surprise > 0.3
        if row[_OTHER_VARIANT] == OTHER_MODEL and rare_and_alike and weight > 0.7 and not fields[field, layout.ROLE]:
            # The title may be an address, and this the name or the phone. A short number is a price.
            row[_OTHER_VARIANT] *= (
                kind != layout.TEXT and spans[x + 1, layout.FIRST_LETTER] - spans[x, layout.FIRST_LETTER] < 7
            )
        if kind == layout.DATE:
            dates_agree, dates_disagree = max(dates_agree, agrees), max(dates_disagree, disagrees)
        elif kind == layout.CODE:
            codes_agree, codes_disagree = max(codes_agree, agrees), max(codes_disagree, disagrees)
        elif fields[field, layout.ROLE] >= GIVEN_NAME:
            names_agree = max(names_agree, similarity)
            names_disagree = max(names_disagree, min(1.0, 2.5 * (1 - containment)) * (1 - similarity * similarity))
    for place, part, whole in ((0, overlap.GRAM_FOUND, overlap.GRAM_MASS), (2, overlap.WORD_FOUND, overlap.WORD_MASS)):
        one, other = totals[0, part] / (totals[0, whole] + 1e-9), totals[1, part] / (totals[1, whole] + 1e-9)
        row[place], row[place + 1] = max(one, other), min(one, other)
    row[4] = min(totals[0, overlap.WORD_FOUND], totals[1, overlap.WORD_FOUND])
    row[5] = max(totals[0, overlap.RAREST_SHARED], totals[1, overlap.RAREST_SHARED])
    for place, part in ((6, overlap.UNSHARED), (8, overlap.RAREST_UNSHARED), (10, overlap.NUMBERS)):
        row[place], row[place + 1] = max(totals[0, part], totals[1, part]), min(totals[0, part], totals[1, part])
    row[12] = min(totals[0, overlap.DIGIT_FOUND], totals[1, overlap.DIGIT_FOUND])
    row[13] = (row[12] + 0.2) / (min(totals[0, overlap.DIGIT_MASS], totals[1, overlap.DIGIT_MASS]) + 0.4)
    row[14], row[15], row[16], row[17] = similar / (compared + 1e-9), agreement, disagreement, worst
    row[18], row[19], row[20] = key_similar / (key + 1e-9), key_contained / (key + 1e-9), key_conflict / (key + 1e-9)
    row[21], row[22] = key, min(1.0, compared / (importance + 1e-9))
    row[23], row[24], row[25], row[26] = dates_agree, dates_disagree, names_agree, names_disagree
    row[27], row[28], row[29] = codes_agree, codes_disagree, agreeing
    row[30], row[31] = code_found, code_absent
    if other_year and agreeing <= 1:  # a remake, or another edition: only the title is the same
        row[_OTHER_VARIANT] = max(row[_OTHER_VARIANT], OTHER_MODEL)
    vouched = same_day or (same_key and same_name)  # colleagues may share a mailbox
    return OTHER_PERSON * other_age | (VOUCHED if vouched else NAMESAKE * (contradicted and not corroborated))
