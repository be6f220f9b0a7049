"""Removes the differences that never tell two things apart: letter case, accents, spacing, markup and placeholders."""

import html
import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import text_array, text_buffers, text_scalar
from erduck.runtime import in_chunks

# Accents of Latin, Greek and Cyrillic, vowel points of Hebrew and Arabic, and variation selectors.
# Other scripts' marks stay, since there they make a different letter.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_ENTITY = re.compile(r"&#?\w{2,8};")
_TAG_NAMES = r"a|b|br|div|em|font|h\d|i|img|li|ol|p|span|strong|su[bp]|table|t[dhr]|u|ul"
_TAG = re.compile(r"</?(" + _TAG_NAMES + r")( [^<>\0=]{0,30}=[^<>\0]{0,500})? ?/?>")
_SPACES = re.compile("  +")
_REPLACED = {
    **dict.fromkeys(map(chr, [*range(1, 32), 127]), " "),
    **dict(zip("æœøđðłıþħ", ["ae", "oe", "o", "d", "d", "l", "i", "th", "h"], strict=True)),
    **dict(zip("\u06cc\u0649\u06a9\u0629", "\u064a\u064a\u0643\u0647", strict=True)),  # Persian and Arabic forms
    **dict.fromkeys("‘’ʼ´", "'"),
    **dict.fromkeys("™℠®©°", " "),
    "−": "-",
    "\u2044": "/",
}

_PLACEHOLDER_WORDS = (
    "|n/a|n.a|n a|na|#n/a|\\n|nan|nat|nil|null|none|unknown|unk|undefined|unspecified|missing|blank|empty|tbd|tba|tbc"
    "|not available|not applicable|not known|not provided|not given|not specified|no data|no name|no email|no phone"
    "|#value|#ref|#name|#div/0|redacted|withheld|anonymous|unbekannt|k.a|inconnu|desconocido|desconhecido|sconosciuto"
    "|onbekend|неизвестно|нет данных|不明|未知|不详|123456789|1234567890|123-45-6789|123-456-7890"
)
_PLACEHOLDERS = text_array(_PLACEHOLDER_WORDS.split("|"))
_PLACEHOLDER_SHAPES = "|".join(
    [
        r"0[0 ()./-]{3,}|9[9 ()./-]{6,}9|1[1 ()./-]{6,}1|x[x ()./-]{2,}",
        # The first and last days of databases and spreadsheets.
        r"((1900|0001|1753)[-/.]?01[-/.]?01|1899[-/.]?12[-/.]?3[01]|9999[-/.]?12[-/.]?31|0?1[-/.]0?1[-/.]1900)"
        r"([ t](00:?00:?00|23:?59:?59)[.\dz]*)?",
        r"(no|none|na|noemail|no-?reply|unknown|null|test)@\S+",
    ]
)


class _Letters(dict[int, str]):
    """A table for str.translate that works each character out when it first meets it."""

    def __missing__(self, point: int) -> str:
        letter = chr(point)
        parts = letter if letter in _REPLACED else unicodedata.normalize("NFKD", letter).casefold()
        self[point] = "".join(map(_plain, parts))
        return self[point]


_LETTERS = _Letters()


def fold(texts: pa.Array) -> pa.Array:
    """`texts` holds no NULL."""
    unusual = pc.match_substring_regex(texts, r"[^ -~]|  |&#?\w+;|<")
    if pc.any(unusual).as_py():
        found = pc.replace_substring(texts.filter(unusual), "\0", " ")
        parts = in_chunks(lambda start, stop: _fold_unusual(found[start:stop]), len(found), 10_000)
        texts = pc.replace_with_mask(texts, unusual, pa.concat_arrays(parts))
    return pc.ascii_trim_whitespace(pc.ascii_lower(texts))


def is_placeholder(texts: pa.Array) -> pa.Array:
    """Which folded values stand for 'no value'."""
    bare = pc.ascii_trim(texts, " -_.,;:?!*+=/()[]{}<>'\"")
    return pc.or_(pc.is_in(bare, _PLACEHOLDERS), pc.match_substring_regex(bare, f"^({_PLACEHOLDER_SHAPES})$"))


def _fold_unusual(texts: pa.Array) -> pa.Array:
    """Translate all the texts as one string, with NUL between them."""
    data, starts = text_buffers(pc.binary_join_element_wise(texts, text_scalar(""), text_scalar("\0")))
    whole = _ENTITY.sub(lambda entity: html.unescape(entity[0]), data[: starts[-1] - 1].tobytes().decode())
    whole = unicodedata.normalize("NFD", whole).translate(_LETTERS)
    return pc.split_pattern(text_array([_SPACES.sub(" ", _TAG.sub(" ", whole))]), "\0").flatten()


def _plain(letter: str) -> str:
    category = unicodedata.category(letter)
    if letter.isascii() or letter in _REPLACED:
        return _REPLACED.get(letter, letter)
    if category == "Cf" or _OPTIONAL_MARK.match(letter):
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(letter))
    if category == "Pd":
        return "-"
    # Cn: a letter that is newer than this Python's tables.
    return letter if category[0] in "LNM" or category in ("So", "Co", "Cn") else " "
