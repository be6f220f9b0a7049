"""The last fit of a connection, kept so that inspecting a result need not fit again."""

from dataclasses import replace
from typing import NamedTuple

from erduck.matching.protocol import Matcher
from erduck.options import FAST_MATCHERS, Options
from erduck.profiles import Task
from erduck.runtime import current
from erduck.tables import Table

_MOST_CELLS, _MOST_BYTES = 2_000_000, 50_000_000  # of the tables; their fit takes about ten times their size


class Fit(NamedTuple):
    tables: list[Table]
    options: Options
    weights: object
    task: Task
    matcher: Matcher


def kept_fit(tables: list[Table], options: Options, weights: object) -> Fit | None:
    """Every value is compared, so the fit cannot be stale."""
    fit: Fit | None = current().kept.get("fit")
    if fit and fit.weights is weights and fit.options == _fitting(options) and len(fit.tables) == len(tables):
        return fit if all(map(_is_same, fit.tables, tables)) else None
    return None


def keep_fit(fit: Fit) -> None:
    columns = [table.with_others().columns for table in fit.tables]
    is_small = (
        sum(len(t) * t.num_columns for t in columns) <= _MOST_CELLS and sum(t.nbytes for t in columns) <= _MOST_BYTES
    )
    if current().is_spilling:  # the fit would keep the job's files
        return
    # The other matchers also depend on the library and on saved models.
    if is_small and fit.options.matcher in FAST_MATCHERS and not fit.options.semantic:
        current().kept["fit"] = fit._replace(options=_fitting(fit.options))


def _fitting(options: Options) -> Options:
    """Without what only decides from the scores."""
    return replace(options, threshold=Options.threshold, keep=Options.keep, clustering=None, inertia=Options.inertia)


def _is_same(one: Table, other: Table) -> bool:
    x, y = one.with_others().columns, other.with_others().columns
    return one.types == other.types and one.columns.num_columns == other.columns.num_columns and x.equals(y)
