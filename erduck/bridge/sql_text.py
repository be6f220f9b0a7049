"""Where the SQL files lie, and how a value is written in SQL."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel holds sql/ inside the package; a checkout holds it beside the package.
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"


def literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value).lower()
