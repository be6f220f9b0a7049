"""Marking where two values differ."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

_MOST_CHARACTERS = 240
_TOKEN = re.compile(r"\w+|\W")


class Piece(NamedTuple):
    text: str
    differs: bool


def marked_differences(a: str | None, b: str | None) -> tuple[list[Piece], list[Piece]]:
    """Each value in pieces. Words are compared without regard to case or order, and similar ones letter by letter."""
    a, b = shortened(a or ""), shortened(b or "")
    return _pieces(a, b), _pieces(b, a)


def shortened(value: str) -> str:
    return value if len(value) <= _MOST_CHARACTERS else value[:_MOST_CHARACTERS] + "…"


def _pieces(value: str, other: str) -> list[Piece]:
    if not other:  # a missing value is no disagreement
        return [Piece(value, False)] if value else []
    own_words, other_words = ({token.lower() for token in _TOKEN.findall(text)} for text in (value, other))
    unshared = sorted(other_words - own_words)
    pieces: list[Piece] = []
    for token in _TOKEN.findall(value):
        is_plain = token.lower() in other_words or not token.isalnum()
        pieces += [Piece(token, False)] if is_plain else _letters(token, unshared)
    return pieces


def _letters(word: str, others: list[str]) -> list[Piece]:
    letters = [letter.lower() for letter in word]
    nearest = max((SequenceMatcher(None, letters, other) for other in others), key=SequenceMatcher.ratio, default=None)
    if nearest is None or nearest.ratio() < 0.7:
        return [Piece(word, True)]
    return [
        Piece(word[start:stop], kind != "equal") for kind, start, stop, _, _ in nearest.get_opcodes() if stop > start
    ]
