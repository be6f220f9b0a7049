"""Grades how alike two values of one field are."""

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import subroutine
from erduck.matching.fast import evidence as layout
from erduck.matching.fast import overlap
from erduck.matching.fast.evidence import damping
from erduck.matching.fast.roles import GIVEN_NAME, SURNAME
from erduck.matching.fast.strings import LONGEST_EDITED, edit_distance
from erduck.tables import Floats, Ints

# A field's level; the lower, the more alike. For text the others are grades of similarity. Numbers and dates have
# six grades of closeness with a typing error between them, and then six without.
MISSING, EQUAL, CONTAINED, ELSEWHERE, LEVELS = 0, 1, 4, 5, 14
LEVEL, SIMILARITY, SURPRISE = range(3)  # of a comparison's `details`; the last two in 255ths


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


@subroutine
def judge_field(
    x: int, y: int, field: int, records: int, spans: Ints, values: Floats, letters: NDArray, fields: Floats,
    found: Floats, places: NDArray,
) -> tuple[int, float, float, float]:  # fmt: skip
    """Two unequal values' level and similarity, how far one holds the other, and how much each has that is its own."""
    x_at, y_at = spans[x, layout.FIRST_LETTER], spans[y, layout.FIRST_LETTER]
    x_length, y_length = spans[x + 1, layout.FIRST_LETTER] - x_at, spans[y + 1, layout.FIRST_LETTER] - y_at
    longer, kind = max(x_length, y_length, 1), fields[field, layout.KIND]
    x_grams = found[field, 0, overlap.GRAMS] / (values[x, layout.GRAM_MASS] + 1e-9)
    y_grams = found[field, 1, overlap.GRAMS] / (values[y, layout.GRAM_MASS] + 1e-9)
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
    x_words, y_words = found[field, 0, overlap.WORDS] / x_mass, found[field, 1, overlap.WORDS] / y_mass
    similarity = 0.4 * np.sqrt(x_grams * y_grams) + 0.6 * np.sqrt(x_words * y_words)
    if edits <= 2:
        similarity = max(similarity, 1 - 1.3 * edits / longer - 0.1 * edits)
    containment = max(x_words, y_words, similarity)
    x_anywhere, y_anywhere = found[field, 0, overlap.WORDS_ANYWHERE], found[field, 1, overlap.WORDS_ANYWHERE]
    conflict = min(x_mass - x_anywhere, y_mass - y_anywhere) * damping(longer)
    anywhere = max(x_anywhere / x_mass, y_anywhere / y_mass)
    if fields[field, layout.ROLE] in (SURNAME, GIVEN_NAME):  # one's surname may be the other's given name by chance
        strange = max(
            found[field, 0, overlap.GRAMS_NOWHERE] / x_length, found[field, 1, overlap.GRAMS_NOWHERE] / y_length
        )
        anywhere *= strange < 0.55
    if anywhere > 0.8 and containment < 0.5:
        return ELSEWHERE, 0.7, 0.8, conflict
    return (
        CONTAINED if containment > 0.95 and similarity < 0.75 else _grade(similarity),
        similarity,
        containment,
        conflict,
    )
