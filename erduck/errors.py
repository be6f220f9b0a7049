"""The faults that erduck reports in the user's own terms, and how the user's text is shown in a message."""

import re

# Control characters, line separators and the marks that reorder text. __er_error in sql/bridge.sql has the same.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A name or a value could command the terminal that shows it, so such characters are spelt out, as in \\x1b."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


class ErduckError(Exception):
    """A fault that the user can fix. The message is one paragraph that names the cause."""

    def __str__(self) -> str:
        return "\n".join(map(printable, super().__str__().split("\n")))


class Cancelled(ErduckError):
    """The query was interrupted, or its result is no longer wanted."""
