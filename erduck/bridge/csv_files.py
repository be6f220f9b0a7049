"""Signs that DuckDB's guesses about a CSV file went wrong. It then gives a table all the same, but a useless one."""

import re

from erduck.bridge.sql_text import literal
from erduck.errors import ErduckError
from erduck.runtime import notify


def is_csv(name: str) -> bool:
    return re.search(r"\.[ct]sv(\.(gz|zst))?$", name, re.IGNORECASE) is not None


def check_header(name: str, columns: list[str]) -> None:
    def view(options: str) -> str:
        return f"CREATE VIEW v AS FROM read_csv({literal(name)}, {options})"

    unnamed = [re.fullmatch(r"column\d+", column) is not None for column in columns]
    if all(unnamed):
        notify(f"'{name}' was read with no header. If it has one on line 2, pass a view: {view('skip = 1')}")
    elif len(columns) > 1 and all(unnamed[1:]):
        raise ErduckError(
            f"The first line of '{name}' looks like a title, not a header. Pass a view that skips the lines above the "
            f"header: {view('skip = 1')}"
        )
    elif len(columns) == 1 and (separator := re.search(r"[,;\t|]", columns[0])):
        delimiter = literal(separator[0].replace("\t", "\\t"))
        raise ErduckError(
            f"DuckDB read '{name}' as one column, probably because its lines differ in their number of fields. Pass a "
            f"view that allows for that: {view(f'delim = {delimiter}, null_padding = true')}"
        )
