"""Which fields name a person, and which hold something that no two members of a household share."""

import re

import numpy as np
from numpy.typing import NDArray

from erduck.profiles import Task
from erduck.profiles.contacts import PHONE_NAME
from erduck.profiles.patterns import Sample

GIVEN_NAME, FULL_NAME = 1, 2

_GIVEN_NAME_COLUMN = re.compile(r"(first|given|fore|f)[ _]?name|vorname|pr[eé]nom|voornaam")
_IDENTIFIER = r"@|^\d{7,}$|^(?=\S*\d\S*\d\S*\d)\S{8,}$"  # longer than a postcode


def field_roles(task: Task, with_name: NDArray) -> tuple[NDArray, NDArray]:
    """`with_name` is the share of each field's values that hold a given name from the lexicon."""
    words, own, called_given = np.zeros((3, len(task.fields)))
    for number, field in enumerate(task.fields):
        start, stop = task.value_starts[number : number + 2]
        sample, columns = Sample(task.values[start:stop]), " ".join(field.a_columns + field.b_columns).lower()
        words[number] = np.median([len(text.split()) for text in sample.texts] or [0])
        called_given[number] = field.kind == "text" and bool(_GIVEN_NAME_COLUMN.search(columns))
        if field.kind != "quantity" and not PHONE_NAME.search(columns):
            own[number] = field.kind == "date" or sample.share(_IDENTIFIER) > 0.5
    likely = np.where((with_name > 0.2) & (words < 3.6) & (own == 0), with_name, 0)
    # Surnames, streets and addresses borrow given names, so only the likeliest fields count as holding them.
    names = likely > 0.6 * likely.max() if likely.any() else called_given > 0
    return names * np.where(words < 2, GIVEN_NAME, FULL_NAME), own
