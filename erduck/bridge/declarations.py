"""Declaring a SQL function. Its parameters, checks, comment and reference entry follow from that."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from erduck.bridge import functions
from erduck.bridge.parameters import ENGINE_OPTIONS, TABLE_OPTIONS, Listing, Option, Parameter, Records, Sources
from erduck.options import RULES

if TYPE_CHECKING:
    from erduck.bridge.call import Call

# Columns by name: NumPy arrays (NaN is NULL), Arrow arrays or short lists.
Result = Mapping[str, Any]
Work = Callable[["Call"], Result]

JOIN_OPTIONS = ("k", "q", "metric", "prep", "multiset", "index", "budget")
DEEP_OPTIONS = (
    "model",
    "train_on",
    "base_model",
    "epochs",
    "max_pairs",
    "max_length",
    "adaptation",
    "device",
    "calibrate",
)
MATCHER_OPTIONS = (
    "relation",
    "align",
    "exact",
    "kinds",
    *RULES,
    "matcher",
    "semantic",
    "cluster",
    *JOIN_OPTIONS,
    *DEEP_OPTIONS,
)
DEDUPE_OPTIONS = tuple(name for name in MATCHER_OPTIONS if name not in ("relation", "align", "index"))

NAME = Option("name", str, None, "Letters, digits and underscores, with dots or hyphens between them.", required=True)
OVERWRITE = Option("overwrite", bool, False, "Replace a different one of the same name.")
A = Records("a", "The first table.", id_option="a_id")
B = Records("b", "The second table.", id_option="b_id")
B_OR_A = Records("b", "The second table. Leave it out to work within a.", "b_id", required=False, otherwise="a")
PAIRS = Listing("pairs", "A table of `a_id, b_id`.", ("a_id", "b_id"))
LABELS = Listing(
    "labels",
    "A table of `a_id, b_id, is_match`: always obeyed, and learned from.",
    ("a_id", "b_id", "is_match"),
    required=False,
)
PREVIOUS = Listing(
    "previous",
    "An earlier output, whose entities keep their ids. It may be empty.",
    ("id", "entity_id"),
    required=False,
)


@dataclass(frozen=True)
class RowOf:
    """A result column of row numbers in a table argument, -1 for none. In SQL it joins to that table's `slot`."""

    table: str


DROPPED_COLUMNS: dict[str, RowOf | str] = {"name": "VARCHAR", "dropped": "BOOLEAN"}


@dataclass(frozen=True)
class Function:
    name: str
    about: str
    example: str
    parameters: dict[str, Parameter]
    family: str
    # What Python hands to the macro: RowOf or a SQL type, by column. None of this for a function that is all SQL.
    returns: dict[str, RowOf | str] = field(default_factory=dict)
    work: Work | None = None
    for_sources: "Function | None" = None  # the form that takes a list of tables, as er_resolve does

    @property
    def tables(self) -> list[Records | Listing | Sources]:
        return [parameter for parameter in self.parameters.values() if not isinstance(parameter, Option)]


_declared: dict[str, Function] = {}


def table_function(
    name: str, about: str, example: str, parameters: Sequence[Parameter | str], returns: dict[str, RowOf | str]
) -> Callable[[Work], Work]:
    """Declare a function that Python computes. A parameter given by name is a field of `Options`."""

    def declare(work: Work) -> Work:
        family = work.__module__.rpartition(".")[2]
        _declared[name] = Function(name, about, example, _with_table_options(parameters), family, returns, work)
        return work

    return declare


def for_sources(
    name: str, parameters: Sequence[Parameter | str], returns: dict[str, RowOf | str]
) -> Callable[[Work], Work]:
    """Declare the form of a function that takes a list of tables."""

    def declare(work: Work) -> Work:
        form = replace(_declared[name], parameters=_with_table_options(parameters), returns=returns, work=work)
        _declared[name] = replace(_declared[name], for_sources=form)
        return work

    return declare


def sql_function(name: str, about: str, example: str, parameters: Sequence[Parameter | str], family: str) -> None:
    """Declare a function that is all SQL."""
    _declared[name] = Function(name, about, example, _by_name(parameters), family)


def declared() -> dict[str, Function]:
    """The functions that users call."""
    return {name: function for name, function in every_function().items() if not name.startswith("__er_")}


@functools.cache
def every_function() -> dict[str, Function]:
    """Also those that only other macros call."""
    for family in pkgutil.iter_modules(functions.__path__):
        importlib.import_module(f"{functions.__name__}.{family.name}")
    return _declared


def _by_name(parameters: Sequence[Parameter | str]) -> dict[str, Parameter]:
    known = ENGINE_OPTIONS | TABLE_OPTIONS
    found = [known[parameter] if isinstance(parameter, str) else parameter for parameter in parameters]
    return {parameter.name: parameter for parameter in found}


def _with_table_options(parameters: Sequence[Parameter | str]) -> dict[str, Parameter]:
    records = [parameter for parameter in parameters if isinstance(parameter, Records)]
    names = ["id", *(table.id_option for table in records)] if records else []
    has_sources = any(isinstance(parameter, Sources) for parameter in parameters)
    if has_sources:
        names += ["id", "ids"]
    if has_sources or any(table.evidence and table.chooses_columns for table in records):
        names += ["columns", "exclude"]
    return _by_name([*parameters, *names])
