"""Loading erduck into a connection of DuckDB's Python client."""

import contextlib
import weakref

import duckdb
import pyarrow as pa

from erduck.arrays import contiguous
from erduck.bridge.dispatch import Dispatcher
from erduck.bridge.macros import script

SCALAR_FUNCTIONS = {"__er_text": "VARCHAR", "__er_integer": "BIGINT", "__er_real": "DOUBLE"}

dispatcher = Dispatcher()


def _answer(*arguments: pa.ChunkedArray) -> pa.Array:
    return dispatcher.answer([contiguous(argument) for argument in arguments])


def register(con: duckdb.DuckDBPyConnection) -> None:
    """The scalar functions belong to the database, and the macros to the one connection."""
    # On a cursor, because create_function silently rolls back the transaction of the connection that it is called on.
    with con.cursor() as cursor:
        for name, returns in SCALAR_FUNCTIONS.items():
            with contextlib.suppress(duckdb.CatalogException):  # another connection came first
                cursor.create_function(
                    name, _answer, None, returns, type="arrow", null_handling="special", side_effects=True
                )
    con.execute(script())
