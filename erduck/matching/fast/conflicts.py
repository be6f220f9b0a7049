"""Finds the small differences that tell close relations apart: a number, a size, a colour, an edition or a name.

Only words count that occur nowhere in the other record.
"""

from numpy.typing import NDArray

from erduck.compiled import subroutine
from erduck.matching.fast import evidence as layout
from erduck.matching.fast import overlap
from erduck.matching.fast.evidence import FIRST_LETTER, FIRST_WORD, WORD_ID, WORD_START, WORD_TRAITS
from erduck.matching.fast.lexicon import COMMON, FIRST_COLOUR, FIRST_EDITION, FIRST_GRADE, FIRST_NAME, FIRST_UNIT
from erduck.matching.fast.roles import FULL_NAME, TITLE
from erduck.matching.fast.strings import LONGEST_EDITED, edit_distance
from erduck.profiles.words import PLAIN
from erduck.tables import Floats, Ints

OTHER_MODEL, OTHER_SIZE = 0.5, 1.0  # how surely two things are variants

_LONGEST_VALUE, _LONGEST_MODEL = 120, 50  # letters; a longer text mentions all sorts of sizes, colours and numbers
_FIRST_IDEOGRAPH = 0x3400


@subroutine
def variant_conflicts(
    cells: Ints, x_record: int, y_record: int, spans: Ints, words: Ints, letters: NDArray, fields: Floats,
    loose_words: Ints, word_counts: NDArray, credits: Floats,
) -> tuple[float, float]:  # fmt: skip
    """How far two records have another number in the same place, and how surely they are variants of one thing."""
    number = variant = 0.0
    x_end = y_end = 0
    for field in range(len(fields)):
        x_start, y_start, is_title = x_end, y_end, fields[field, layout.ROLE] == TITLE
        while x_end < word_counts[0] and loose_words[0, x_end, 1] == field:
            x_end += 1
        while y_end < word_counts[1] and loose_words[1, y_end, 1] == field:
            y_end += 1
        x_value, y_value = cells[x_record, field], cells[y_record, field]
        if x_value == y_value or min(x_value, y_value) < 0 or fields[field, layout.KIND] != layout.TEXT:
            continue
        length = max(_length(spans, FIRST_LETTER, x_value), _length(spans, FIRST_LETTER, y_value))
        word_count = max(_length(spans, FIRST_WORD, x_value), _length(spans, FIRST_WORD, y_value))
        if length > _LONGEST_VALUE or not (is_title or word_count <= 2):
            continue  # a size or a colour counts in the title, or in a field of its own
        other_model, strays = False, 0
        for side in range(2):
            for loose in range(y_start if side else x_start, y_end if side else x_end):
                if credits[side, loose] < 0.5:
                    strays += 1
                    other_model |= FIRST_EDITION <= _meaning(words, loose_words[side, loose, 0]) < FIRST_COLOUR
        for one in range(x_start, x_end):
            for other in range(y_start, y_end if credits[0, one] < 0.5 else 0):
                x, y = loose_words[0, one, 0], loose_words[1, other, 0]
                if credits[1, other] >= 0.5:
                    continue
                inner = x > spans[x_value, FIRST_WORD] and y > spans[y_value, FIRST_WORD]
                after_same = inner and words[x - 1, WORD_ID] == words[y - 1, WORD_ID]
                if _are_other_numbers(words, letters, x, y):
                    inner = x + 1 < spans[x_value + 1, FIRST_WORD] and y + 1 < spans[y_value + 1, FIRST_WORD]
                    if after_same or (inner and words[x + 1, WORD_ID] == words[y + 1, WORD_ID]):
                        number = max(number, fields[field, layout.KEY_SHARE])
                    other_model |= after_same and not _begins(words, letters, x, y)
                    unit = _meaning(words, x + 1)
                    if inner and FIRST_UNIT <= unit < FIRST_EDITION and unit == _meaning(words, y + 1):
                        variant = OTHER_SIZE
                elif _are_rival_options(words, x, y):
                    variant = OTHER_SIZE
                elif _length(words, WORD_START, x) == _length(words, WORD_START, y) == 1:  # size M, or vitamin C
                    other_model |= after_same and letters[words[x, WORD_START]] < _FIRST_IDEOGRAPH
        if other_model and is_title and strays <= 4 and length <= _LONGEST_MODEL:
            variant = max(variant, OTHER_MODEL)
    return number**0.5, variant


@subroutine
def names_conflict(
    cells: Ints, x_record: int, y_record: int, words: Ints, letters: NDArray, fields: Floats, loose_words: Ints,
    word_counts: NDArray, credits: Floats, found: Floats, places: NDArray,
) -> bool:  # fmt: skip
    """Whether each of two people has a name that is no spelling of one of the other's."""
    for one in range(word_counts[0]):
        x, field = loose_words[0, one, 0], loose_words[0, one, 1]
        if credits[0, one] >= 0.5 or cells[y_record, field] < 0 or not _may_be_a_name(words, letters, x, fields, field):
            continue
        if fields[field, layout.ROLE] == FULL_NAME and found[field, 0, overlap.WORDS] == 0:
            continue  # two full names with nothing in common may be two contacts of one firm
        opposed = respelled = False
        for other in range(word_counts[1]):
            y, field = loose_words[1, other, 0], loose_words[1, other, 1]
            if (
                credits[1, other] < 0.5
                and cells[x_record, field] >= 0
                and _may_be_a_name(words, letters, y, fields, field)
            ):
                opposed = True
                respelled |= _is_respelled(words, letters, x, y, places)
        if opposed and not respelled:
            return True
    return False


@subroutine
def _length(starts: Ints, column: int, row: int) -> int:
    return starts[row + 1, column] - starts[row, column]


@subroutine
def _meaning(words: Ints, word: int) -> int:
    return words[word, WORD_TRAITS] >> 2


@subroutine
def _are_other_numbers(words: Ints, letters: NDArray, x: int, y: int) -> bool:
    """Not if one is the other without its decimals."""
    x_at, y_at = words[x, WORD_START], words[y, WORD_START]
    if not (48 <= letters[x_at] <= 57 and 48 <= letters[y_at] <= 57):
        return False
    x_length, y_length = _length(words, WORD_START, x), _length(words, WORD_START, y)
    following = letters[x_at + y_length] if x_length > y_length else letters[y_at + min(x_length, y_length - 1)]
    return following != 46 or not _begins(words, letters, x, y)


@subroutine
def _begins(words: Ints, letters: NDArray, x: int, y: int) -> bool:
    """Whether one word is the beginning of the other."""
    same = True
    for at in range(min(_length(words, WORD_START, x), _length(words, WORD_START, y))):
        same &= letters[words[x, WORD_START] + at] == letters[words[y, WORD_START] + at]
    return same


@subroutine
def _are_rival_options(words: Ints, x: int, y: int) -> bool:
    low, high = min(_meaning(words, x), _meaning(words, y)), max(_meaning(words, x), _meaning(words, y))
    return (low >= FIRST_COLOUR and high < FIRST_GRADE) or (low >= FIRST_GRADE and high < FIRST_NAME)


@subroutine
def _may_be_a_name(words: Ints, letters: NDArray, word: int, fields: Floats, field: int) -> bool:
    if fields[field, layout.ROLE] <= TITLE or words[word, WORD_TRAITS] & 3 != PLAIN:
        return False
    shortest = 2 if letters[words[word, WORD_START]] < _FIRST_IDEOGRAPH else 1
    return _meaning(words, word) != COMMON and shortest <= _length(words, WORD_START, word) <= LONGEST_EDITED


@subroutine
def _is_respelled(words: Ints, letters: NDArray, x: int, y: int, places: NDArray) -> bool:
    x_at, y_at = words[x, WORD_START], words[y, WORD_START]
    x_length, y_length = _length(words, WORD_START, x), _length(words, WORD_START, y)
    allowed = (max(x_length, y_length) > 1) + (letters[x_at] == letters[y_at] and max(x_length, y_length) > 4)
    return edit_distance(letters, x_at, x_length, y_at, y_length, places) <= allowed
