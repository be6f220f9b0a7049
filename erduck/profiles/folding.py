"""Removes the differences that never tell two things apart: letter case, accents, spacing and placeholders."""

import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import text_array

# Accents of Latin, Greek and Cyrillic, vowel points of Hebrew and Arabic, and invisible characters.
# Other scripts' marks stay, since there they make a different letter.
_OPTIONAL_MARKS = r"[\x{0300}-\x{036f}\x{0591}-\x{05c7}\x{0640}\x{064b}-\x{065f}\x{0670}\x{fe00}-\x{fe0f}\p{Cf}]"
_UNDECOMPOSED = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "þ": "th", "ς": "σ"}
_PUNCTUATION = {"[‘’ʼ`]": "'", r"[\p{Pd}−]": "-", r"[^\x00-\x7f\pL\pN\pM\p{So}]|[®©°]": " "}

_PLACEHOLDERS = text_array(
    "|n/a|n.a|n a|na|#n/a|\\n|nan|nat|nil|null|none|unknown|unk|undefined|unspecified|missing|blank|empty|tbd|tba|tbc"
    "|not available|not applicable|not known|not provided|not given|not specified|no data|no name|no email|no phone"
    "|xxx|xxxx|xxxxx|unbekannt|k.a|inconnu|desconocido|sconosciuto|onbekend|неизвестно|不明|未知"
    "|19000101|18991230|18991231|00010101|17530101|99991231|123456789|1234567890".split("|")
)


def fold(texts: pa.Array) -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(texts))
    if pc.any(foreign).as_py():
        texts = pc.replace_with_mask(texts, foreign, _fold_unicode(texts.filter(foreign)))
    texts = pc.ascii_lower(texts)
    if pc.any(pc.match_substring_regex(texts, r"[\x00-\x1f]|  ")).as_py():
        texts = pc.replace_substring_regex(texts, r"[\x00-\x20]+", " ")
    return pc.ascii_trim_whitespace(texts)


def _fold_unicode(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring_regex(texts, "[™℠]", " ")  # these would decompose into letters
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    texts = pc.replace_substring_regex(texts, _OPTIONAL_MARKS, "")
    for letter, plain in _UNDECOMPOSED.items():
        texts = pc.replace_substring(texts, letter, plain)
    for pattern, plain in _PUNCTUATION.items():
        texts = pc.replace_substring_regex(texts, pattern, plain)
    return texts


def is_placeholder(texts: pa.Array) -> pa.Array:
    """Which folded values stand for 'no value'."""
    bare = pc.ascii_trim(texts, " -_.,;:?!*+=/()[]{}<>'\"")
    filler = pc.match_substring_regex(bare, r"^(0[0 ()./-]{3,}|9[9 ()./-]{6,}9|1[1 ()./-]{6,}1)$")
    return pc.or_(pc.is_in(bare, _PLACEHOLDERS), filler)
