"""The kinds of parameter that a SQL function can take, and the check of an option's value."""

import json
import math
from dataclasses import dataclass, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from erduck.errors import ErduckError
from erduck.options import Options


@dataclass(frozen=True)
class Option:
    """A value. Its kind is bool, int, float, str, a Literal, list[str] or dict[str, str]; NULL means the default."""

    name: str
    kind: Any
    default: Any
    about: str
    least: float | None = None
    most: float | None = None
    required: bool = False

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(word for kind in self._kinds() if get_origin(kind) is Literal for word in get_args(kind))

    def expected(self) -> str:
        if self.choices:
            return listed([f"'{word}'" for word in self.choices], "or")
        bounds = "" if self.least is None else f" from {self.least:,}"
        bounds += "" if self.most is None else f" to {self.most:,}"
        return _KIND_NAMES[self._kinds()[0]] + bounds

    def checked(self, value: Any) -> Any:
        if value is None and not self.required:
            return self.default
        if (taken := self._taken(value)) is None:
            raise ErduckError(f"{self.name} must be {self.expected()}, not {shown(value)}.")
        return taken

    def _taken(self, value: Any) -> Any:
        """The value as the engine reads it, or None if it is not of this kind."""
        kind = self._kinds()[0]
        if self.choices:
            return value.lower() if isinstance(value, str) and value.lower() in self.choices else None
        if kind in (int, float):
            return kind(value) if self._is_in_range(value) and (kind is float or value == int(value)) else None
        if get_origin(kind) is list:
            value = [value] if isinstance(value, str) else value
            fits = isinstance(value, list) and all(isinstance(name, get_args(kind)[0]) for name in value)
        elif get_origin(kind) is dict:
            check = self._is_in_range if get_args(kind)[1] is float else lambda item: isinstance(item, str)
            fits = isinstance(value, dict) and all(map(check, value.values()))
        else:
            fits = isinstance(value, kind)
        return value if fits else None

    def _kinds(self) -> list[Any]:
        is_union = get_origin(self.kind) in (Union, UnionType)
        return [kind for kind in get_args(self.kind) if kind is not NoneType] if is_union else [self.kind]

    def _is_in_range(self, value: Any) -> bool:
        if type(value) not in (int, float) or not math.isfinite(value):
            return False
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)


_KIND_NAMES: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list[str]: "a list of names",
    list[str | None]: "a list of names",
    dict[str, str]: "a struct of text values",
    dict[str, float]: "a struct of numbers",
}


@dataclass(frozen=True)
class Records:
    """A table of rows with ids and evidence. If it is left out, SQL's `__er_<name>` shows the table `otherwise`."""

    name: str
    about: str
    id_option: str = "id"
    required: bool = True
    otherwise: str | None = None
    evidence: bool = True  # False sends only the ids
    chooses_columns: bool = True  # False sends all of them, as a stored index decides which are evidence
    takes = "a table's name"


@dataclass(frozen=True)
class Listing:
    """A table with fixed column names that refers to records: pairs, scores, labels or an earlier output."""

    name: str
    about: str
    columns: tuple[str, ...]
    optional_columns: tuple[str, ...] = ()
    required: bool = True
    takes = "a table's name"


@dataclass(frozen=True)
class Sources:
    """A list of tables of records. The option `ids` gives each one's id column."""

    name: str
    about: str
    required: bool = True
    takes = "a list of table names"


Parameter = Option | Records | Listing | Sources

ENGINE_OPTIONS = {
    entry.name: Option(entry.name, entry.type, entry.default, **entry.metadata) for entry in fields(Options)
}
TABLE_OPTIONS = {
    option.name: option
    for option in (
        Option(
            "id", str, None, "The id column. By default `id`, else the first named like a key; `''` numbers the rows."
        ),
        Option("a_id", str, None, "The id column of a, if it differs from b's."),
        Option("b_id", str, None, "The id column of b, if it differs from a's."),
        Option("query_id", str, None, "The id column of queries, if it differs from t's."),
        Option("ids", list[str | None], None, "The id column of each table, in order; NULL for the usual one."),
        Option("exclude", list[str], None, "Columns to leave out of the evidence."),
    )
}


def listed(words: list[str], conjunction: str = "and", most: int = 20) -> str:
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def shown(value: Any) -> str:
    """A user's value for a message: on one line, and short."""
    text = repr(value) if isinstance(value, str | list | dict) else json.dumps(value).replace("null", "NULL")
    return text if len(text) <= 200 else text[:200] + "…"
