"""Reads amounts, and codes of digits such as postcodes and phone numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from erduck.profiles.patterns import count_matching, likeliest

MARKS = ("decimal point", "decimal comma")

_WITH_CODES = ", with calling codes"
_UNIT = r"(?:[$%]|usd|eur|gbp|chf|aud|cad)"
_EXTENSION = r" ?(?:x|ext\.?) ?(\d{1,6})"
NUMBER = rf"^[-('=\"]*{_UNIT}? ?[-+(]*\.?\d[\d ().,'/-]*{_UNIT}?[)\"]?$|^[\d ().+-]{{9,}}{_EXTENSION}$"
POINT_DECIMAL = r"^[-+]?(\d*|\d{1,3}([, ']\d{2,3})*[, ']\d{3})(\.\d+)?$"
COMMA_DECIMAL = r"^[-+]?(\d*|\d{1,3}([. ']\d{3})+)(,\d+)?$"
# No calling code begins another, so the first digits give its length.
CALLING_CODE = r"^\(?(?:\+|00) ?(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[2-9]\d\d)"
_INTERNATIONAL = rf"{CALLING_CODE}((?:[ ()./-]*\d){{8,11}}(?:{_EXTENSION})?)$"


def read_numbers(texts: pa.Array, notation: str | None = None) -> dict[str, pa.Array]:
    """Decimals with a point and no idle zeros; other digits without their punctuation."""
    if pc.all(pc.ascii_is_decimal(texts)).as_py():  # a postcode stored as an integer has lost its zeros
        return {notation or MARKS[0]: pc.ascii_lpad(pc.ascii_ltrim(texts, "0"), 1, "0")}
    mark = notation and notation.removesuffix(_WITH_CODES)
    if not count_matching(texts, r"^\(?(\+|00)[^,]{9}") or mark != notation:
        return _read(texts, mark)
    # The other table's phone numbers may have no country code, or have one without its plus sign.
    national = _read(pc.replace_substring_regex(texts, _INTERNATIONAL, r"\1"), mark)
    if notation:
        return national
    (mark, without), (own_mark, whole) = (next(iter(found.items())) for found in (national, _read(texts, None)))
    return likeliest({mark: without, own_mark + _WITH_CODES: whole}, [1, 1])


def _read(texts: pa.Array, mark: str | None) -> dict[str, pa.Array]:
    numeric = pc.match_substring_regex(texts, NUMBER)
    bare = pc.replace_substring_regex(texts, rf"^['=\"]+|\"$| ?{_UNIT} ?", "")
    bare = pc.replace_substring_regex(bare, r"^\(([\d,.' ]+)\)$|^([\d,.' ]+)-$", r"-\1\2")  # accountants' minus signs
    digits = pc.if_else(numeric, pc.replace_substring_regex(bare, r"\(0\)|[^\dx]", ""), texts)
    readings, support = [], []
    for pattern, grouping in ((POINT_DECIMAL, r"[+, ']"), (COMMA_DECIMAL, r"[+. ']")):
        decimal = pc.replace_substring(pc.replace_substring_regex(bare, grouping, ""), ",", ".")
        decimal = pc.replace_substring_regex(decimal, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
        readings.append(decimal)
        support.append(pc.and_(numeric, pc.match_substring_regex(bare, pattern)))
        if pc.all(support[0]).as_py() and not count_matching(bare, r"[.,]\d{3}$"):
            return {mark or MARKS[0]: _without_leading_zeros(decimal)}
    # A value that cannot be in the column's notation takes the other.
    mixed = {
        name: _without_leading_zeros(
            pc.if_else(support[own], readings[own], pc.if_else(support[1 - own], readings[1 - own], digits))
        )
        for own, name in enumerate(MARKS)
    }
    return {mark: mixed[mark]} if mark else likeliest(mixed, [pc.sum(fits).as_py() for fits in support])


def _without_leading_zeros(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.replace_substring_regex(texts, r"^(-?)0+(\d)", r"\1\2"), r"^(-?)\.", r"\10.")
