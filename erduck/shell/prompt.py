"""Asks about one pair at a time at a prompt, and saves each answer at once."""

import re
import shutil
import sys
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from erduck.bridge.declarations import DEEP_OPTIONS
from erduck.errors import ErduckError
from erduck.inspection.differences import Piece, marked_differences

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ANSWERS = {"y": True, "n": False, "u": None}
_UNDO, _QUIT = "z", "q"
_KEYS = "[y]es  [n]o  [u]nsure  [z] undo  [q]uit"
_NAME_WIDTH = 16


class Review:
    def __init__(self, con: "DuckDBPyConnection", a: str, b: str | None, labels: str, options: dict[str, Any]) -> None:
        if not re.fullmatch(r"\w+(\.\w+){0,2}", labels):
            raise ErduckError(f"The labels table needs a plain name, such as labels or main.labels, not {labels!r}.")
        self._con, self._tables, self._options = con, {"a": a, "b": b}, options
        self._labels, self._table = labels, ".".join(f'"{part}"' for part in labels.split("."))

    def run(self) -> int:
        """Returns the number of answers that stand."""
        call, values = self._call("er_review", self._options | {"n": 0})
        self._con.execute(
            f"CREATE TABLE IF NOT EXISTS {self._table} AS SELECT a_id, b_id, is_match FROM {call}", values
        )
        answered: list[tuple[Any, Any]] = []
        pair = self._next_pair()
        while pair:
            self._show(pair, len(answered))
            key = _read_key()
            if key == _QUIT:
                return len(answered)
            if key in _ANSWERS:
                insert = f"INSERT INTO {self._table} (a_id, b_id, is_match) VALUES (?, ?, ?)"
                self._con.execute(insert, [*pair, _ANSWERS[key]])
                answered.append(pair)
                pair = self._next_pair()
            elif answered:
                pair = answered.pop()
                self._con.execute(f"DELETE FROM {self._table} WHERE a_id = ? AND b_id = ?", pair)
        click.echo("No open pair is left.")
        return len(answered)

    def _next_pair(self) -> tuple[Any, Any] | None:
        """One that has no row among the labels yet, not even an unsure one."""
        open_rows = (
            f"SELECT count(*) FROM {self._table} WHERE is_match IS NULL OR try_cast(is_match AS BOOLEAN) IS NULL"
        )
        unsure = self._con.execute(open_rows).fetchall()[0][0]
        call, values = self._call("er_review", self._options | {"n": unsure + 1, "labels": self._labels})
        asked = set(self._con.execute(f"SELECT a_id::VARCHAR, b_id::VARCHAR FROM {self._table}").fetchall())
        found = self._con.execute(f"SELECT a_id, b_id, a_id::VARCHAR, b_id::VARCHAR FROM {call}", values).fetchall()
        return next((row[:2] for row in found if row[2:] not in asked), None)

    def _show(self, pair: tuple[Any, Any], answered: int) -> None:
        reading = {name: value for name, value in self._options.items() if name not in ("matcher", *DEEP_OPTIONS)}
        call, values = self._call("er_explain", reading | {"pairs": "__pair"})
        fields = self._con.execute(
            f"WITH __pair AS (SELECT $x AS a_id, $y AS b_id) SELECT field, a_value, b_value FROM {call} "
            "WHERE coalesce(a_value, b_value) IS NOT NULL",
            values | dict(zip("xy", pair, strict=True)),
        ).fetchall()
        width = max((shutil.get_terminal_size().columns - _NAME_WIDTH - 4) // 2, 12)
        a, b = self._tables["a"], self._tables["b"] or self._tables["a"]
        click.echo()
        _print_line("", [Piece(f"{a} {pair[0]}", False)], [Piece(f"{b} {pair[1]}", False)], width)
        for field, a_value, b_value in fields:
            _print_line(field, *marked_differences(a_value, b_value), width)
        click.echo(f"The same? {_KEYS}  ({answered} answered) ", nl=False)

    def _call(self, function: str, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        values = {name: value for name, value in (self._tables | options).items() if value is not None}
        for name in (name for name in values if not name.isidentifier()):
            raise ErduckError(f"{name!r} is not an option of er_review.")
        named = ", ".join(f'"{name}" := ${name}' for name in values if name != "a")
        return f"{function}($a, {named})", values


def _read_key() -> str:
    """One key in a terminal, and one line elsewhere, as in a notebook."""
    while True:
        try:
            key = (click.getchar() if sys.stdin.isatty() else input()).strip().lower()
        except (EOFError, KeyboardInterrupt):
            key = _QUIT
        key = {"yes": "y", "no": "n", "unsure": "u", "undo": _UNDO, "quit": _QUIT}.get(key, key)
        if key in (*_ANSWERS, _UNDO, _QUIT):
            click.echo(key)
            return key


def _print_line(name: str, a: list[Piece], b: list[Piece], width: int) -> None:
    names = _wrapped([Piece(name, False)], _NAME_WIDTH)
    for cells in zip_longest(names, _wrapped(a, width), _wrapped(b, width)):
        widths = (_NAME_WIDTH, width, width)
        click.echo("  ".join(cell or " " * room for cell, room in zip(cells, widths, strict=True)).rstrip())


def _wrapped(pieces: list[Piece], width: int) -> list[str]:
    """Lines of that width. A control character in a value could command the terminal, so it becomes a space."""
    letters = [
        click.style(shown, reverse=True) if differs else shown
        for text, differs in pieces
        for shown in (letter if letter.isprintable() else " " for letter in text)
    ]
    letters += [" "] * (-len(letters) % width)
    return ["".join(letters[start : start + width]) for start in range(0, len(letters), width)]
