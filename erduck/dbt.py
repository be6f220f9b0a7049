"""A dbt-duckdb plugin. In profiles.yml: `plugins: [{module: erduck.dbt}]`."""

from typing import Any

from dbt.adapters.duckdb.plugins import BasePlugin

import erduck


class Plugin(BasePlugin):
    def configure_connection(self, conn: Any) -> None:
        erduck.load(conn)

    def configure_cursor(self, cursor: Any) -> None:
        """Models run on cursors, and a cursor does not see its connection's temporary macros."""
        erduck.load(cursor)
