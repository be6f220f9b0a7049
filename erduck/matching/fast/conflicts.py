"""Finds the small differences that tell close relations apart: a number, a size or a colour, and a given name."""

from numpy.typing import NDArray

from erduck.compiled import subroutine
from erduck.matching.fast import evidence as layout
from erduck.matching.fast import overlap
from erduck.matching.fast.evidence import FIRST_LETTER, FIRST_WORD, WORD_ID, WORD_START, WORD_TRAITS
from erduck.matching.fast.lexicon import COMMON, FIRST_COLOUR, FIRST_NAME, FIRST_UNIT
from erduck.matching.fast.roles import GIVEN_NAME
from erduck.matching.fast.strings import LONGEST_EDITED, edit_distance
from erduck.profiles.words import PLAIN
from erduck.tables import Floats, Ints

_LONGEST_VALUE = 120  # letters; a longer description mentions all sorts of sizes and colours


@subroutine
def find_conflicts(
    cells: Ints, x_record: int, y_record: int, spans: Ints, words: Ints, letters: NDArray, fields: Floats,
    loose_words: Ints, word_counts: NDArray, credits: Floats, found: Floats, places: NDArray,
) -> tuple[float, float, float]:  # fmt: skip
    """How far the records have another number in the same place, another size or colour, and another name.

    Each takes two words of one field, of which neither occurs anywhere in the other record.
    """
    number = variant = name = respelled = 0.0
    rivals = title = people = 0
    for field in range(len(fields)):
        title = field if fields[field, layout.KEY_SHARE] > fields[title, layout.KEY_SHARE] else title
        people += fields[field, layout.NAMES] > 0  # among them, Brown is a surname and 7HZ ends a postcode
    for one in range(word_counts[0]):
        x, field = loose_words[0, one, 0], loose_words[0, one, 1]
        while rivals < word_counts[1] and loose_words[1, rivals, 1] < field:
            rivals += 1
        x_value, y_value = cells[x_record, field], cells[y_record, field]
        if credits[0, one] >= 0.5 or y_value < 0 or fields[field, layout.KIND] != layout.TEXT:
            continue
        if max(_length(spans, FIRST_LETTER, x_value), _length(spans, FIRST_LETTER, y_value)) > _LONGEST_VALUE:
            continue
        # Two full names with nothing in common may be two contacts of one firm.
        names = fields[field, layout.NAMES]
        related = names == GIVEN_NAME or (names > 0 and found[field, 0, overlap.WORDS] > 0)
        # Sizes and colours count in the field that names the thing, or in one of their own.
        telling = field == title or max(_length(spans, FIRST_WORD, x_value), _length(spans, FIRST_WORD, y_value)) <= 2
        for other in range(rivals, word_counts[1] if telling or related else 0):
            y = loose_words[1, other, 0]
            if loose_words[1, other, 1] != field:
                break
            if credits[1, other] >= 0.5:
                continue
            if _is_number(words, letters, x) and _is_number(words, letters, y):
                if _is_rounded(words, letters, x, y) or _is_rounded(words, letters, y, x):
                    continue
                if x > spans[x_value, FIRST_WORD] and y > spans[y_value, FIRST_WORD]:
                    alike = words[x - 1, WORD_ID] == words[y - 1, WORD_ID]
                    number = max(number, fields[field, layout.KEY_SHARE] * alike)
                if x + 1 < spans[x_value + 1, FIRST_WORD] and y + 1 < spans[y_value + 1, FIRST_WORD]:
                    alike = words[x + 1, WORD_ID] == words[y + 1, WORD_ID]
                    number = max(number, fields[field, layout.KEY_SHARE] * alike)
                    unit = words[x + 1, WORD_TRAITS] >> 2
                    variant = max(variant, FIRST_UNIT <= unit < FIRST_COLOUR and unit == words[y + 1, WORD_TRAITS] >> 2)
            elif related and _may_be_a_name(words, x) and _may_be_a_name(words, y):
                x_length, y_length = _length(words, WORD_START, x), _length(words, WORD_START, y)
                edits = edit_distance(letters, words[x, WORD_START], x_length, words[y, WORD_START], y_length, places)
                name, respelled = 1.0, max(respelled, edits <= 2 and max(x_length, y_length) > 2 * edits)
            elif _is_colour(words, x) and _is_colour(words, y):
                variant = 1.0
    return number**0.5, 0.0 if people else variant, name * (1 - respelled)


@subroutine
def _length(starts: Ints, column: int, row: int) -> int:
    return starts[row + 1, column] - starts[row, column]


@subroutine
def _is_number(words: Ints, letters: NDArray, word: int) -> bool:
    return 48 <= letters[words[word, WORD_START]] <= 57


@subroutine
def _is_rounded(words: Ints, letters: NDArray, short: int, long: int) -> bool:
    """Whether one number is the other without its decimals."""
    length, x, y = _length(words, WORD_START, short), words[short, WORD_START], words[long, WORD_START]
    same = length < _length(words, WORD_START, long) and letters[y + length] == 46
    for at in range(length if same else 0):
        same &= letters[x + at] == letters[y + at]
    return same


@subroutine
def _is_colour(words: Ints, word: int) -> bool:
    return FIRST_COLOUR <= words[word, WORD_TRAITS] >> 2 < FIRST_NAME


@subroutine
def _may_be_a_name(words: Ints, word: int) -> bool:
    traits = words[word, WORD_TRAITS]
    return traits & 3 == PLAIN and traits >> 2 != COMMON and 2 <= _length(words, WORD_START, word) <= LONGEST_EDITED
