"""Signs that DuckDB's guesses about a CSV file went wrong. It then gives a table all the same, but a useless one."""

import itertools
import re
from pathlib import Path

from erduck.bridge.sql_text import literal
from erduck.errors import ErduckError
from erduck.runtime import notify

CHECKED_ROWS = 50

Row = list[str | None]


def is_csv(name: str) -> bool:
    return re.search(r"\.[ct]sv(\.(gz|zst))?$", name, re.IGNORECASE) is not None


def check_header(name: str, columns: list[str], rows: list[Row]) -> None:
    """`rows` are the file's first, in the columns that were read."""

    def view(options: str) -> str:
        return f"CREATE VIEW v AS FROM read_csv({literal(name)}, {options})"

    def below(titles: int) -> str:
        return view(f"skip = {_lines_above(name, titles)}, header = true")

    unnamed = [re.fullmatch(r"column\d+", column) is not None for column in columns]
    if all(unnamed):
        notify(f"'{name}' was read with no header. If it has one on line 2, pass a view: {view('skip = 1')}")
    elif columns[0].startswith("```"):
        raise ErduckError(f"'{name}' is wrapped in a Markdown fence. Pass a view without it: " + view("comment = '`'"))
    elif len(columns) > 1 and all(unnamed[1:]):
        titles = 1 + len([*itertools.takewhile(lambda row: sum(map(bool, row)) <= (len(row) > 1), rows)])
        raise ErduckError(
            f"The first line of '{name}' looks like a title, not a header. Pass a view that skips the lines above the "
            f"header: {below(titles)}"
        )
    elif len(columns) == 1 and (separator := re.search(r"[,;\t|]", columns[0])):
        delimiter = literal(separator[0].replace("\t", "\\t"))
        raise ErduckError(
            f"DuckDB read '{name}' as one column, probably because its lines differ in their number of fields. Pass a "
            f"view that allows for that: {view(f'delim = {delimiter}, null_padding = true')}"
        )
    elif _is_second_header(rows, any(unnamed[1:-1]) or (unnamed[0] and unnamed[-1])):
        raise ErduckError(
            f"The header of '{name}' seems to take two rows. If the second is a record after all, pass a plain view of "
            f"the file. Otherwise pass one that takes the second as the header: {below(1)}"
        )


def _is_second_header(rows: list[Row], has_merged_cells: bool) -> bool:
    """Whether the first row has a word above every column of numbers, or fills in under merged cells."""
    if len(rows) < 3:
        return False
    columns = [(first, [*filter(None, rest)]) for first, *rest in zip(*rows, strict=True)]
    above_numbers = [first for first, rest in columns if len(rest) > 1 and all(re.search(r"\d", cell) for cell in rest)]
    is_heading = all(first and not first[0].isdigit() and first not in rest for first, rest in columns)
    words = [
        first for first in above_numbers if first and not re.search(r"(?i)\d|^(n/?a|none|null|unknown|\W*)$", first)
    ]
    return (len(words) == len(above_numbers) > 0) or (has_merged_cells and is_heading and not above_numbers)


def _lines_above(name: str, rows: int) -> int:
    """DuckDB passes over empty lines when it reads, and counts them when it skips."""
    if not (name.lower().endswith("sv") and Path(name).is_file()):
        return rows
    with Path(name).open("rb") as file:
        filled = (number for number, line in enumerate(file) if line.strip(b"\r\n"))
        return next(itertools.islice(filled, rows, None), rows)
