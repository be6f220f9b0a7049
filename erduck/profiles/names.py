"""How alike two columns' names are. This decides where tables are too small for their values to."""

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import text_array
from erduck.profiles.columns import Column
from erduck.profiles.folding import fold
from erduck.profiles.patterns import Sample

_SYNONYMS = [
    "firstname givenname forename fname first given vorname prenom nombre",
    "lastname surname familyname lname last family nachname nom apellido",
    "name fullname customer customername contact contactname company companyname business organisation organization "
    "supplier vendor title product productname item",
    "dob born dateofbirth birthdate birthday geburtsdatum",
    "address addr address1 addressline addressline1 street streetname streetaddress strasse adresse direccion",
    "city town locality suburb ort stadt ville ciudad",
    "state region province county",
    "zip zipcode postcode postalcode plz codepostal",
    "phone tel telephone phonenumber mobile cell telefon telefono",
    "email mail emailaddress",
    "website url web homepage domain",
    "brand manufacturer maker make",
    "price cost listprice unitprice amount",
    "category type genre sector industry department",
    "sex gender",
]
_MEANINGS = {name: number for number, names in enumerate(_SYNONYMS, 1) for name in names.split()}
_HALVES = {_MEANINGS["firstname"], _MEANINGS["lastname"]}


def name_likeness(a: list[Column], b: list[Column]) -> NDArray[np.float64]:
    """1 for the same name, a little less for a synonym, and a half if one name begins or ends the other."""
    left, right = _plain_names(a)[:, None], _plain_names(b)[None, :]
    related = np.zeros((len(a), len(b)), np.bool_)
    for whole, part in ((left, right), (right, left)):
        affixed = np.strings.startswith(whole, part) | np.strings.endswith(whole, part)
        related |= affixed & (np.strings.str_len(part) > 2)
    meaning = np.vectorize(lambda name: _MEANINGS.get(name, 0))
    synonyms = (meaning(left) == meaning(right)) & (meaning(left) > 0)
    return np.select([left == right, synonyms, related], [1.0, 0.9, 0.5])


def is_half_a_name(column: Column) -> bool:
    return _MEANINGS.get(_plain_names([column])[0]) in _HALVES


def completes_a_name(part: Column, other_part: Column, whole: Column) -> bool:
    """Whether a given name and a surname, by what their columns are called, make up the other table's full name."""
    meanings = [_MEANINGS.get(name) for name in _plain_names([part, other_part, whole])]
    return set(meanings[:2]) == _HALVES and meanings[2] not in _HALVES and Sample(whole.values).share(r"\w\W+\w") > 0.5


def _plain_names(columns: list[Column]) -> NDArray[np.str_]:
    """Without path, case, accents, spaces or punctuation."""
    folded = fold(text_array([column.name.split(".")[-1] or column.name for column in columns])).to_pylist()
    return np.array(["".join(filter(str.isalnum, name)) or name for name in folded])
