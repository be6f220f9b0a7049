"""Loading erduck into a connection of DuckDB's Python client."""

import contextlib
import threading
import time
import weakref

import duckdb
import numpy as np
import pyarrow as pa
from duckdb.func import ARROW, SPECIAL

from erduck.arrays import contiguous, to_arrow
from erduck.bridge import interrupts
from erduck.bridge.dispatch import Dispatcher
from erduck.bridge.macros import script

_LEAVING_SECONDS = 0.1  # in which an interrupted main thread leaves any call but a query
_SCALAR_FUNCTIONS = {"__er_text": "VARCHAR", "__er_integer": "BIGINT", "__er_real": "DOUBLE"}


class Database:
    """Serves one database's scalar functions."""

    def __init__(self) -> None:
        self.dispatcher = Dispatcher(0.02, interrupts.main_thread_place)
        # A cursor per loaded connection, which closes with it, so that erduck never keeps a database open.
        self.cursors: dict[int, duckdb.DuckDBPyConnection] = {}
        self._lock = threading.Lock()
        self.function = self._answer  # one bound method, which lives as long as this object

    def _answer(self, *arguments: pa.ChunkedArray) -> pa.Array:
        if interrupts.was_interrupted():
            time.sleep(_LEAVING_SECONDS)
            place = interrupts.main_thread_place()
            for database in databases:
                database.dispatcher.interrupt(place)
        if arguments[0][0].as_py() == "database":
            return to_arrow(np.array([databases.index(self)]))
        return self.dispatcher.answer([contiguous(argument) for argument in arguments], self._has_external_access)

    def forget(self, connection: int) -> None:
        self.cursors.pop(connection, None)
        self.dispatcher.forget(connection)

    def _has_external_access(self) -> bool:
        """Asked of DuckDB itself, since a query could pass any value."""
        with self._lock:
            for cursor in list(self.cursors.values()):
                with contextlib.suppress(duckdb.ConnectionException):
                    rows = cursor.execute("SELECT system.main.current_setting('enable_external_access')").fetchall()
                    return rows[0][0]
        return False


# DuckDB keeps no reference to a function's Python object, and a database may outlive every connection seen here.
databases: list[Database] = []
_registering = threading.Lock()


def register(con: duckdb.DuckDBPyConnection) -> Database:
    """The scalar functions belong to the database, and the macros to the one connection."""
    interrupts.listen()
    # On a cursor, because create_function silently rolls back the transaction of the connection that it is called on.
    cursor = con.cursor()
    with _registering:
        database = _registered(cursor)
    connection = con.execute(f"{script()} SELECT current_connection_id()").fetchall()[0][0]
    if database.cursors.setdefault(connection, cursor) is cursor:
        weakref.finalize(con, database.forget, connection)
    return database


def _registered(cursor: duckdb.DuckDBPyConnection) -> Database:
    database = Database()
    try:
        for name, returns in _SCALAR_FUNCTIONS.items():
            cursor.create_function(
                name, database.function, None, returns, type=ARROW, null_handling=SPECIAL, side_effects=True
            )
    except duckdb.CatalogException:  # another connection came first
        return databases[cursor.execute("SELECT __er_integer('database')").fetchall()[0][0]]
    databases.append(database)
    return database
