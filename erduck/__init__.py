"""Entity resolution for DuckDB, with no labels and no configuration."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from erduck.errors import ErduckError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

__all__ = ["ErduckError", "connect", "load", "review"]


def load(con: "DuckDBPyConnection") -> "DuckDBPyConnection":
    """Add erduck's functions to a connection or cursor, and return it. Nothing is written to the database."""
    from erduck.bridge.connection import register  # here, so that the engine can be imported without duckdb

    register(con)
    return con


def connect(
    database: str | PathLike[str] = ":memory:", read_only: bool = False, config: dict[str, Any] | None = None
) -> "DuckDBPyConnection":
    """`duckdb.connect`, then `load`."""
    import duckdb

    return load(duckdb.connect(str(database), read_only=read_only, config=config or {}))


def review(con: "DuckDBPyConnection", a: str, b: str | None = None, labels: str = "labels", **options: Any) -> int:
    """Ask about pairs at a prompt, and insert each answer into the table `labels`, which is made if it is not there.

    With no b, it asks about the duplicates within a. `options` are er_link's. Returns the number of answers.
    """
    from erduck.shell.prompt import Review

    return Review(load(con), a, b, labels, options).run()
