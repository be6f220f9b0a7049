"""Which field names a thing or a person, and which hold something that no two members of a household share."""

import re

import numpy as np
from numpy.typing import NDArray

from erduck.matching.fast.lexicon import CHINESE_SURNAMES
from erduck.profiles import Task
from erduck.profiles.contacts import PHONE_NAME
from erduck.profiles.dates import PLAIN_DATE
from erduck.profiles.patterns import Sample

TITLE, SURNAME, GIVEN_NAME, FULL_NAME = range(1, 5)
IDENTIFIES, BIRTH_DATE = 1, 2

_GIVEN_NAME_COLUMN = re.compile(r"(first|given|fore|\bf)[ _]?name|vorname|pr[eé]nom|voornaam")
_SURNAME_COLUMN = re.compile(r"(last|sur|family|\bl)[ _]?name|nachname|apellido|achternaam|cognome")
_PERSON_COLUMN = re.compile(r"full[ _]?name|person|patient|employee|student|voter|姓名")
_PERSONAL_DETAIL = re.compile(r"birth|born|\bdob\b|gender|\bsex\b|geburt|naissance|nacimiento")
_CHINESE_NAME = rf"^[{CHINESE_SURNAMES}][\u3400-\u9fff]{{1,2}}$"
_IDENTIFIER = r"@|^\d{7,}$|^(?=\S*\d\S*\d\S*\d)\S{8,}$"  # longer than a postcode
_MOST_TAGS = 5


def field_roles(task: Task, with_name: NDArray, key_shares: NDArray) -> tuple[NDArray, NDArray]:
    """Each field's role or 0, and whether it IDENTIFIES one person, perhaps as a BIRTH_DATE.

    `with_name` is the share of each field's values that hold a given name from the lexicon.
    """
    roles, own, words = np.zeros((3, len(task.fields)))
    wordy, seems_named, called_surname = np.zeros((3, len(task.fields)), np.bool_)
    headings = [" ".join(field.a_columns + field.b_columns).lower() for field in task.fields]
    has_personal_detail = any(map(_PERSONAL_DETAIL.search, headings))
    for number, field in enumerate(task.fields):
        start, stop = task.value_starts[number : number + 2]
        sample, columns = Sample(task.values[start:stop]), headings[number]
        words[number] = sum(len(text.split()) for text in sample.texts) / max(len(sample.texts), 1)
        wordy[number] = words[number] < 3.6 and sample.share(r"[\d@]") < 0.3
        called_name = _PERSON_COLUMN.search(columns) or (has_personal_detail and "name" in columns.split())
        seems_named[number] = bool(called_name or _GIVEN_NAME_COLUMN.search(columns))
        if sample.share(_CHINESE_NAME) > 0.4:
            seems_named[number], words[number] = True, 2
        called_surname[number] = bool(_SURNAME_COLUMN.search(columns))
        if field.kind == "date":
            years = [int(text[:4]) for text in sample.texts if re.match(PLAIN_DATE, text)] or [0]
            own[number] = BIRTH_DATE if np.ptp(np.percentile(years, [15, 85])) >= 20 else IDENTIFIES
        elif field.kind != "quantity" and not PHONE_NAME.search(columns) and sample.share(_IDENTIFIER) > 0.5:
            own[number] = IDENTIFIES
    likely = np.where(wordy & (with_name > 0.2), with_name, 0)
    # Surnames and streets borrow given names, so only the likeliest fields count as holding them.
    names = likely > 0.6 * likely.max() if likely.any() else wordy & seems_named
    if len(roles):
        roles[np.argmax(key_shares)] = TITLE
    roles[wordy & called_surname & names.any()] = SURNAME
    roles[names] = np.where(words < 1.7, GIVEN_NAME, FULL_NAME)[names]
    return roles, own


def may_be_idle(task: Task, field: int) -> bool:
    """Whether a field could be a random key or a tag. Where few matches are true, names and dates look idle too."""
    start, stop = task.value_starts[field : field + 2]
    is_key = Sample(task.values[start:stop]).share(r"^\S*\d\S*$|^\S{12,}$") > 0.9
    return bool(stop - start <= _MOST_TAGS or (is_key and task.fields[field].kind != "date"))
