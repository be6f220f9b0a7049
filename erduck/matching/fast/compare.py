"""Compares pairs of records field by field."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import float32, kernel, positions, prefetch, subroutine
from erduck.matching.fast.differences import describe_differences
from erduck.matching.fast.features import FIELD, LEVEL_STEP, LEVELS, WHOLE_RECORDS, F
from erduck.matching.fast.overlap import FOUND, Scratch, find_grams, find_words, mark_value, pair_words, word_range
from erduck.matching.fast.strings import LONGEST_EDITED, edit_distance
from erduck.pairs import Pairs
from erduck.profiles.positions import metres_between
from erduck.profiles.records import CODE, DATE, POSITION, QUANTITY, Records, damping, letter_count
from erduck.profiles.words import NUMBER
from erduck.tables import Floats, Ints

WHOLE = positions(WHOLE_RECORDS)
LISTED_WORDS = 4

_FEATURES = len(FIELD)
_TOTAL = positions(("gram_mass", "grams_found", "word_mass", "words_found", "listed"))
_TOKEN_LEVEL = 6  # one other marker and one other word have levels of their own, below any typing error
_WORK_PER_CHUNK = 2_000_000  # letters and features
_FARTHEST_METRES, _FARTHEST_DAYS = 2e6, 2e4


class Comparisons(NamedTuple):
    fields: NDArray[np.uint8]  # pair by field by feature, scaled to 255
    whole: Floats  # pair by WHOLE
    unshared: NDArray[np.uint32]  # pair by side: hashes of words that only that record has, or 0


class _Pair(NamedTuple):
    """Working memory for the pair at hand."""

    values: Ints  # by field and side
    row: Floats  # one field's features
    totals: Floats  # by side and _TOTAL
    parts: Floats  # by field: its part of the cosine's numerator


class Comparer:
    """Compares records of `left` with records of `right`, on any thread."""

    def __init__(self, left: Records, right: Records) -> None:
        self.left, self.right = left, right
        self._most_words = max(left.most_words, right.most_words)
        letters = max(len(side.letters) / max(len(side.values), 1) for side in (left, right))
        self.chunk = int(np.clip(_WORK_PER_CHUNK // ((letters + _FEATURES) * len(left.kinds) + 1), 2, 4096))

    def __call__(self, pairs: Pairs) -> Comparisons:
        count, fields = len(pairs.a), len(self.left.kinds)
        scratch = Scratch.of_this_thread(self._most_words)
        pair = _Pair(
            np.zeros((fields, 2), np.int32),
            np.zeros(_FEATURES, np.float32),
            np.zeros((2, len(_TOTAL)), np.float32),
            np.zeros(fields, np.float32),
        )
        result = Comparisons(
            np.zeros((count, fields, _FEATURES), np.uint8),
            np.zeros((count, len(WHOLE)), np.float32),
            np.zeros((count, 2, LISTED_WORDS), np.uint32),
        )
        ends = np.stack(pairs, axis=1).astype(np.int32, copy=False)
        _compare(self.left, self.right, ends, scratch, pair, result)
        return result


@kernel
def _compare(left: Records, right: Records, ends: Ints, scratch: Scratch, pair: _Pair, result: Comparisons) -> None:
    last = len(ends) - 1
    for at in range(len(ends)):
        _prefetch(left, ends[min(at + 6, last), 0], ends[min(at + 3, last), 0], ends[min(at + 1, last), 0])
        _prefetch(right, ends[min(at + 6, last), 1], ends[min(at + 3, last), 1], ends[min(at + 1, last), 1])
        scratch.stamp[0] += 1
        _choose_values(left, ends[at, 0], right, ends[at, 1], scratch, pair)
        _compare_pair(left, right, scratch, pair, result, at)


@subroutine
def _prefetch(records: Records, far: int, nearer: int, following: int) -> None:
    prefetch(records.cells, far * np.int64(records.cells.shape[1]))
    for field in range(min(records.cells.shape[1], 16)):
        prefetch(records.values, records.cells[nearer, field])
        prefetch(records.values, records.cells[nearer, field] + 1)
        value = records.values[max(records.cells[following, field], 0)]
        prefetch(records.words, value.first_word)
        prefetch(records.letters, value.first_letter)


@subroutine
def _is_equal(left: Records, u: int, right: Records, v: int) -> bool:
    return min(u, v) >= 0 and left.values[u].hash == right.values[v].hash


@subroutine
def _choose_values(left: Records, x: int, right: Records, y: int, scratch: Scratch, pair: _Pair) -> None:
    """Take Latin spellings where the scripts differ, and mark what each record has."""
    for field in range(len(left.kinds)):
        u, v = left.cells[x, field], right.cells[y, field]
        if min(u, v) >= 0 and (left.values[u].latin == u) != (right.values[v].latin == v):
            u, v = left.values[u].latin, right.values[v].latin
        pair.values[field, 0], pair.values[field, 1] = u, v
        if left.kinds[field] == POSITION:
            continue
        grams = not _is_equal(left, u, right, v)
        if u >= 0:
            mark_value(left, u, field, 0, scratch.stamp[0], grams, scratch)
        if v >= 0:
            mark_value(right, v, field, 1, scratch.stamp[0], grams, scratch)


@subroutine
def _compare_pair(left: Records, right: Records, scratch: Scratch, pair: _Pair, result: Comparisons, at: int) -> None:
    row, totals = pair.row, pair.totals
    for side in range(2):
        for total in range(totals.shape[1]):
            totals[side, total] = 0
    whole, compared, equal = result.whole, 0.0, 0.0
    for field in range(len(left.kinds)):
        u, v, pair.parts[field] = pair.values[field, 0], pair.values[field, 1], 0
        if max(u, v) < 0:
            continue
        for feature in range(_FEATURES):
            row[feature] = 0
        row[F.active] = 1
        before = totals[0, _TOTAL.words_found] + totals[1, _TOTAL.words_found]
        if _is_equal(left, u, right, v):
            _describe_equal(left, u, field, pair)
        elif left.kinds[field] != POSITION:
            _describe_unequal(left, right, field, scratch, pair, result, at)
        if min(u, v) >= 0:
            compared, equal = compared + 1, equal + row[F.equal]
            _describe_both(left, u, right, v, field, pair)
            _add_to_whole(row, left.kinds[field], whole, at)
        row[F.level] = _level(row, left.kinds[field]) * (LEVEL_STEP + 0.01) / 255
        pair.parts[field] = (totals[0, _TOTAL.words_found] + totals[1, _TOTAL.words_found] - before) / 2
        for feature in range(_FEATURES):
            result.fields[at, field, feature] = np.int32(min(row[feature], float32(1)) * float32(255))
    scale = 1 / np.sqrt(totals[0, _TOTAL.word_mass] * totals[1, _TOTAL.word_mass] + float32(1e-9))
    for field in range(len(left.kinds)):
        result.fields[at, field, F.share_of_cosine] = np.int32(min(pair.parts[field] * scale, 1) * 255)
    x, y = _share_found(totals, 0), _share_found(totals, 1)
    whole[at, WHOLE.similarity], whole[at, WHOLE.containment] = np.sqrt(x * y), max(x, y)
    whole[at, WHOLE.coverage], whole[at, WHOLE.equal_fields] = (
        compared / max(len(left.kinds), 1),
        equal / max(compared, 1),
    )
    whole[at, WHOLE.rare_agreement] = 2 * _squashed(whole[at, WHOLE.rare_agreement])


@subroutine
def _add_to_whole(row: Floats, kind: int, whole: Floats, at: int) -> None:
    whole[at, WHOLE.rare_agreement] += row[F.rare_agreement]
    if row[F.equal]:
        return
    alike = row[F.words_least]
    _keep_most(whole, at, WHOLE.other_marker, max(row[F.other_marker], row[F.other_amount]) * alike)
    _keep_most(whole, at, WHOLE.other_word, row[F.other_word] * (0.4 + 0.6 * alike))
    _keep_most(whole, at, WHOLE.other_given_name, row[F.other_given_name])
    _keep_most(whole, at, WHOLE.extra_marker, (row[F.extra_marker] + row[F.extra_suffix]) * alike / 2)
    _keep_most(whole, at, WHOLE.one_marker, row[F.one_marker])
    _keep_most(whole, at, WHOLE.one_word, row[F.one_word])
    _keep_most(whole, at, WHOLE.other_date, (kind == DATE) * (1 - max(row[F.typing_error], row[F.near_in_size])))


@subroutine
def _keep_most(whole: Floats, at: int, figure: int, value: float) -> None:
    whole[at, figure] = max(whole[at, figure], value)


@subroutine
def _level(row: Floats, kind: int) -> int:
    if row[F.equal] or not row[F.both]:
        return (LEVELS - 1) * int(row[F.equal])
    alike = 0.4 * row[F.gram_cosine] + 0.3 * (row[F.words_most] + row[F.words_least])
    if CODE <= kind <= POSITION:
        alike = max(row[F.near_in_rank] * (0.8 if kind == CODE else 1.0), row[F.typing_error] * (kind != QUANTITY))
    elif row[F.one_marker] or row[F.one_word]:
        return _TOKEN_LEVEL + int(row[F.one_word])
    elif row[F.other_marker] or row[F.other_word] or row[F.extra_suffix]:
        alike = min(alike, 0.55)
    level = 1 + int(min(alike, 0.999) * (LEVELS - 4))
    return level + 2 * (level >= _TOKEN_LEVEL)


@subroutine
def _share_found(totals: Floats, side: int) -> float:
    grams = totals[side, _TOTAL.grams_found] / (totals[side, _TOTAL.gram_mass] + 1e-9)
    return 0.6 * grams + 0.4 * totals[side, _TOTAL.words_found] / (totals[side, _TOTAL.word_mass] + 1e-9)


@subroutine
def _squashed(mass: float) -> float:
    return float32(mass) / (float32(mass) + float32(2))


@subroutine
def _describe_equal(records: Records, at: int, field: int, pair: _Pair) -> None:
    value, row = records.values[at], pair.row
    row[F.equal] = row[F.gram_cosine] = row[F.gram_containment] = row[F.edit_similarity] = row[F.typing_error] = 1
    row[F.words_most] = row[F.words_least] = row[F.words_anywhere_most] = row[F.words_anywhere_least] = 1
    row[F.grams_anywhere] = row[F.best_item_most] = row[F.best_item_least] = row[F.same_start] = row[F.exact_words] = 1
    if records.kinds[field] == POSITION:
        return
    row[F.shared_mass], row[F.shared_numbers] = _squashed(value.word_mass), _squashed(2 * value.number_mass)
    row[F.rarest_shared] = value.rarest_word
    damp = float32(damping(letter_count(records.values, at)))
    for side in range(2):
        _add_totals(pair, side, damp, value.gram_mass, value.gram_mass, value.word_mass, value.word_mass)


@subroutine
def _add_totals(pair: _Pair, side: int, weight: float, grams: float, found: float, words: float, shared: float) -> None:
    pair.totals[side, _TOTAL.gram_mass] += weight * grams
    pair.totals[side, _TOTAL.grams_found] += weight * found
    pair.totals[side, _TOTAL.word_mass] += weight * words
    pair.totals[side, _TOTAL.words_found] += weight * shared


@subroutine
def _describe_unequal(
    left: Records, right: Records, field: int, scratch: Scratch, pair: _Pair, result: Comparisons, at: int
) -> None:
    """One of the two values may be missing."""
    u, v, row = pair.values[field, 0], pair.values[field, 1], pair.row
    paired = min(u, v) >= 0 and pair_words(left, u, right, v, scratch)
    x_grams = _describe_side(left, field, 0, paired, scratch, pair, result, at) if u >= 0 else 0.0
    y_grams = _describe_side(right, field, 1, paired, scratch, pair, result, at) if v >= 0 else 0.0
    if min(u, v) < 0:
        return
    row[F.gram_cosine], row[F.gram_containment] = np.sqrt(x_grams * y_grams), max(x_grams, y_grams)
    if paired:
        describe_differences(left, u, right, v, scratch, row)
    x, x_length = left.values[u].first_letter, min(letter_count(left.values, u), LONGEST_EDITED)
    y, y_length = right.values[v].first_letter, min(letter_count(right.values, v), LONGEST_EDITED)
    edits, longer = (
        edit_distance(left.letters, x, x_length, right.letters, y, y_length, scratch.places),
        max(x_length, y_length),
    )
    row[F.edit_similarity] = 1 - edits / max(longer, 1)
    if longer < LONGEST_EDITED and 2 * edits < longer:
        row[F.typing_error] = (1.0, 0.8, 0.4, 0.0)[min(edits, 3)]
    same = 0
    while same < min(x_length, y_length, 6) and left.letters[x + same] == right.letters[y + same]:
        same += 1
    row[F.same_start] = same / min(max(longer, 1), 6)


@subroutine
def _describe_side(
    records: Records, field: int, side: int, paired: bool, scratch: Scratch, pair: _Pair, result: Comparisons, at: int
) -> float:
    """Enter what the other record has of one value. Returns the share of its trigrams in the same field."""
    own, row, stamp = pair.values[field, side], pair.row, scratch.stamp[0]
    value, (first, end) = records.values[own], word_range(records, own)
    damp, is_alone = damping(letter_count(records.values, own)), pair.values[field, 1 - side] < 0
    grams_here, grams_anywhere = find_grams(records, own, field, side, stamp, scratch)
    find_words(records, own, field, side, stamp, paired, scratch)
    here = anywhere = numbers = rarest = unshared = unshared_numbers = rarest_unshared = 0.0
    item_found = item_mass = best_item = exact = 0.0
    for place in range(first, end):
        word, credit = records.words[place], scratch.anywhere[side, place - first]
        if word.opens_item and item_mass:
            best_item, item_found, item_mass = max(best_item, item_found / item_mass), 0.0, 0.0
        item_found, item_mass = item_found + credit * word.rarity, item_mass + word.rarity
        here, anywhere = here + scratch.here[side, place - first] * word.rarity, anywhere + credit * word.rarity
        rarest, is_number = max(rarest, credit * word.rarity), not np.isnan(word.amount) or word.shape == NUMBER
        if credit >= FOUND:
            exact += word.rarity * (credit == 1)
            numbers += credit * word.rarity * is_number
            continue
        unshared, rarest_unshared = unshared + word.rarity, max(rarest_unshared, word.rarity)
        unshared_numbers += word.rarity * is_number
        listed = int(pair.totals[side, _TOTAL.listed])
        if listed < LISTED_WORDS and word.count > 3 and damp > 0.6 and not is_alone and end - first > 1:
            result.unshared[at, side, listed], pair.totals[side, _TOTAL.listed] = word.hash, listed + 1
    # A value that the other record lacks counts little against it.
    _add_totals(
        pair, side, damp * (0.3 if is_alone else 1.0), value.gram_mass, grams_anywhere, value.word_mass, anywhere
    )
    is_first, mass = side == 0 or is_alone, value.word_mass + 1e-9
    _enter(row, F.words_most, F.words_least, here / mass, is_first)
    _enter(row, F.words_anywhere_most, F.words_anywhere_least, anywhere / mass, is_first)
    _enter(row, F.best_item_most, F.best_item_least, max(best_item, item_found / (item_mass + 1e-9)), is_first)
    row[F.grams_anywhere] = max(row[F.grams_anywhere], grams_anywhere / (value.gram_mass + 1e-9))
    row[F.exact_words] = max(row[F.exact_words], exact / mass)
    row[F.shared_mass] = max(row[F.shared_mass], _squashed(anywhere))
    row[F.shared_numbers] = max(row[F.shared_numbers], _squashed(2 * numbers))
    row[F.rarest_shared] = max(row[F.rarest_shared], rarest)
    if is_alone:
        row[F.rarity_most] = row[F.rarity_least] = value.rarity
        row[F.length] = _squashed(letter_count(records.values, own) / 8)
    else:
        _enter(row, F.rarest_unshared_most, F.rarest_unshared_least, rarest_unshared, is_first)
        _enter(row, F.unshared_mass_most, F.unshared_mass_least, _squashed(unshared), is_first)
        _enter(row, F.unshared_numbers_most, F.unshared_numbers_least, _squashed(3 * unshared_numbers), is_first)
    return min(grams_here / (value.gram_mass + 1e-9), 1.0)


@subroutine
def _enter(row: Floats, most: int, least: int, figure: float, is_first: bool) -> None:
    row[most], row[least] = max(row[most], figure), figure if is_first else min(row[least], figure)


@subroutine
def _describe_both(left: Records, u: int, right: Records, v: int, field: int, pair: _Pair) -> None:
    x, y, row, kind = left.values[u], right.values[v], pair.row, left.kinds[field]
    x_length, y_length = letter_count(left.values, u), letter_count(right.values, v)
    row[F.both], row[F.rarity_most], row[F.rarity_least] = 1, max(x.rarity, y.rarity), min(x.rarity, y.rarity)
    row[F.rare_agreement] = row[F.rarity_least] * row[F.gram_cosine] ** 2
    row[F.length] = _squashed(min(x_length, y_length) / 8)
    row[F.length_ratio] = min(x_length, y_length) / max(x_length, y_length, 1)
    if not CODE <= kind <= POSITION or np.isnan(x.number + y.number):
        return
    if row[F.equal]:
        row[F.near_in_rank] = row[F.near_in_size] = 1
    elif kind == POSITION:
        metres = metres_between(x.number, x.rank, y.number, y.rank)
        row[F.near_in_rank] = row[F.near_in_size] = _nearness(metres / 10, _FARTHEST_METRES / 10)
    else:
        apart = abs(x.number - y.number)
        row[F.near_in_rank] = _nearness(2000 * abs(x.rank - y.rank), 1000.0)
        if kind == DATE:
            row[F.near_in_size] = _nearness(apart, _FARTHEST_DAYS)
        else:
            row[F.near_in_size] = _nearness(2000 * apart / (abs(x.number) + abs(y.number) + 1e-30), 1000.0)
    if kind == POSITION:
        for side in range(2):
            _add_totals(pair, side, 1.0, 4.0, 4 * row[F.near_in_size] ** 2, 1.0, row[F.near_in_size] ** 2)


@subroutine
def _nearness(distance: float, farthest: float) -> float:
    return max(1 - np.log(float32(1 + distance)) / np.log(float32(1 + farthest)), 0.0)
