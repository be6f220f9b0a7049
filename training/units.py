"""Writes the table of units that erduck reads amounts with. Pint has the factors, but takes half a second to load."""

import json

import pint

from erduck.profiles.amounts import UNITS

# What goods are measured in. Pint's other units would turn ordinary words, such as `st` and `a`, into amounts.
_MEASURES = [
    "milliliter centiliter deciliter liter hectoliter gallon quart pint cubic_centimeter",
    "gram microgram milligram kilogram metric_ton ounce pound",
    "millimeter centimeter meter kilometer inch foot yard mile",
    "megabyte kilobyte gigabyte terabyte",
    "megahertz hertz kilohertz gigahertz",
    "watt kilowatt megawatt",
]
_SPELLED = [("liter", "litre"), ("meter", "metre"), ("gram", "gramme"), ("foot", "feet"), ("inch", "inches")]


def unit_table() -> dict[str, tuple[int, float]]:
    """For each spelling in lower case, its dimension and its size in the dimension's first unit."""
    registry, table = pint.UnitRegistry(), {}
    for dimension, names in enumerate(map(str.split, _MEASURES), 1):
        for name in names:
            words = {name, *(name.replace(*spellings) for spellings in _SPELLED)}
            symbol = registry.get_symbol(name).lower()
            forms = {symbol, *words, *(form + "s" for form in (*words, symbol) if len(form) > 1)}
            for form in sorted(form for form in forms if form.isascii() and form.isalpha()):
                table[form] = dimension, float(f"{registry.Quantity(1, name).m_as(names[0]):.12g}")
    return table


if __name__ == "__main__":
    UNITS.write_text(json.dumps(unit_table(), separators=(",", ":")) + "\n")
