"""Rewrites a generated table in ideographs, where words are short, few and not set apart by spaces."""

import re
import zlib

import pyarrow as pa

_IDEOGRAPHS = 1500


def in_ideographs(table: pa.Table) -> pa.Table:
    """Every three letters become one ideograph. Digits, mail addresses and web addresses stay."""
    rows = [{name: text and _written(text) for name, text in row.items()} for row in table.to_pylist()]
    return pa.Table.from_pylist(rows, table.schema)


def _written(text: str) -> str:
    if ".example" in text.lower():
        return text
    return re.sub(r"([^\W\d_]{1,3}) ?", lambda letters: _ideograph(letters[1].lower()), text)


def _ideograph(letters: str) -> str:
    return chr(0x4E00 + int(_IDEOGRAPHS * (zlib.crc32(letters.encode()) / 2**32) ** 2))
