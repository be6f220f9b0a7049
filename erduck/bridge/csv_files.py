"""Signs that DuckDB's guesses about a CSV file went wrong. It then gives a table all the same, but a useless one."""

import contextlib
import csv
import re
from itertools import zip_longest
from typing import NamedTuple

from erduck.bridge.sql_text import literal
from erduck.errors import ErduckError
from erduck.runtime import notify

_SEPARATORS = ",;\t|"
_MOST_LINES = 60  # that __er_first_lines gives
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[./-](\d\d?)[./-](?:\d{4}|\d\d)\b")


class _Row(NamedTuple):
    lines_above: int  # DuckDB passes over empty lines when it reads, and counts them when it skips
    cells: list[str]


def is_csv(name: str) -> bool:
    return re.search(r"\.[ct]sv(\.(gz|zst))?$", name, re.IGNORECASE) is not None


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"column\d+", column) is not None


def check_header(name: str, columns: list[str], lines: list[str], has_id: bool) -> None:
    """`columns` are what DuckDB made of the file, and `lines` its first lines. A column named as an id is a header."""

    def view(options: str) -> str:
        return f"CREATE VIEW v AS FROM read_csv({literal(name)}, {options})"

    unnamed = [*map(is_unnamed, columns)]
    splits = {separator: _split(lines, separator) for separator in _SEPARATORS}
    separator = max(splits, key=lambda separator: sum(len(row.cells) == len(columns) for row in splits[separator]))
    above, rows = _around_header(columns, splits[separator])
    records = [row.cells for row in rows[1:] if len(row.cells) == len(columns) and any(row.cells)]
    if columns[0].startswith("```"):
        raise ErduckError(f"'{name}' is wrapped in a Markdown fence. Pass a view without it: " + view("comment = '`'"))
    if not has_id and (short := next((row for row in above if 0.5 <= len(row.cells) / len(columns) < 1), None)):
        names = [cell or f"column{number}" for number, cell in zip_longest(range(len(columns)), short.cells)]
        types = ", ".join(f"{literal(column)}: 'VARCHAR'" for column in names)
        options = f"{_delim(separator)}, skip = {short.lines_above + 1}, auto_detect = false, null_padding = true"
        raise ErduckError(
            f"Line {short.lines_above + 1} of '{name}' has {len(short.cells)} of the {len(columns)} fields that line "
            f"{rows[0].lines_above + 1} has, so DuckDB skipped it. If it is a title, pass a plain view of the file. If "
            "it is the header, complete it, or pass a view with every name in its place: "
            + view(f"{options}, columns = {{{types}}}")
        )
    if all(unnamed):
        notify(f"'{name}' was read with no header. If it has one on line 2, pass a view: {view('skip = 1')}")
    elif len(columns) > 1 and all(unnamed[1:]):
        skip = next((row.lines_above for row in rows[1:] if sum(map(bool, row.cells)) > 1), 1)
        raise ErduckError(
            f"The first line of '{name}' looks like a title, not a header. Pass a view that skips the lines above the "
            f"header: {view(f'skip = {skip}, header = true')}"
        )
    elif len(columns) == 1 and (unused := re.search(f"[{_SEPARATORS}]", columns[0])):
        raise ErduckError(
            f"DuckDB read '{name}' as one column, probably because its lines differ in their number of fields. Pass a "
            f"view that allows for that: {view(f'{_delim(unused[0])}, null_padding = true')}"
        )
    elif _is_second_header(records, any(unnamed[1:-1]) or (unnamed[0] and unnamed[-1])):
        raise ErduckError(
            f"The header of '{name}' seems to take two rows. If the second is a record after all, pass a plain view of "
            "the file. Otherwise pass one that takes the second as the header: "
            + view(f"skip = {rows[1].lines_above}, header = true")
        )
    elif not has_id and records and _is_like_a_record(rows[0].cells, records):
        notify(
            f"line {rows[0].lines_above + 1} of '{name}' was read as its header, but looks like a record. If it is "
            f"one, pass a view: {view('header = false')}"
        )


def note_guessed_dates(name: str, lines: list[str]) -> None:
    """For a file in which DuckDB found dates. A longer one than these lines has later days to go by."""
    dates = [(int(first), int(second)) for line in lines for first, second in _DAY_AND_MONTH.findall(line)]
    if len(lines) < _MOST_LINES and any(first != second for first, second in dates) and max(map(max, dates)) <= 12:
        notify(
            f"DuckDB guessed whether the dates of '{name}' have the day or the month first. To decide it, pass a view "
            f"with their format: CREATE VIEW v AS FROM read_csv({literal(name)}, dateformat = '%m/%d/%Y')"
        )


def _delim(separator: str) -> str:
    return "delim = " + literal(separator.replace("\t", "\\t"))


def _around_header(columns: list[str], rows: list[_Row]) -> tuple[list[_Row], list[_Row]]:
    """The rows that DuckDB skipped, and those from its header on. Neither, if the header is not among the lines."""
    named = [(number, column) for number, column in enumerate(columns) if not is_unnamed(column)][:1]
    for start, (_, cells) in enumerate(rows):
        if len(cells) == len(columns) and all(cells[number] == column.strip() for number, column in named):
            return [row for row in rows[:start] if any(row.cells)], rows[start:]
    return [], []


def _split(lines: list[str], separator: str) -> list[_Row]:
    reader, rows, lines_above = csv.reader(lines, delimiter=separator, skipinitialspace=True), [], 0
    with contextlib.suppress(csv.Error):  # at a very long value, above which the rows still count
        for cells in reader:
            if cells:
                rows.append(_Row(lines_above, [cell.strip() for cell in cells]))
            lines_above = reader.line_num
    return rows


def _is_second_header(rows: list[list[str]], has_merged_cells: bool) -> bool:
    """Whether the first row has a word above every column of numbers, or fills in under merged cells."""
    if len(rows) < 3:
        return False
    columns = [(first, [*filter(None, rest)]) for first, *rest in zip(*rows, strict=True)]
    with_digits = [(first, rest) for first, rest in columns if len(rest) > 1 and all(map(_has_digit, rest))]
    if any(first in rest or _has_digit(first) for first, rest in with_digits):
        return False
    if above_numbers := [first for first, rest in with_digits if _are_numbers(rest)]:
        return not any(re.fullmatch(r"(?i)n/?a|none|null|unknown|\W*", first) for first in above_numbers)
    return has_merged_cells and all(first and not first[0].isdigit() and first not in rest for first, rest in columns)


def _is_like_a_record(header: list[str], rows: list[list[str]]) -> bool:
    """Whether a name recurs among its column's values, or is a number or a code like them."""
    others = [row for row in rows if row != header]  # joined files repeat their header
    return any(
        name and rest and (name in rest or (all(map(_has_digit, [name, *rest])) and _are_numbers([name, *rest])))
        for name, *rest in zip(header, *others, strict=True)
    )


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def _are_numbers(cells: list[str]) -> bool:
    """Digits with no letters, or one-word codes that differ only in their digits. An address is neither."""
    shapes = {re.sub(r"\d+", "0", cell) for cell in cells}
    return not any(map(str.isalpha, "".join(shapes))) or (len(shapes) == 1 and " " not in cells[0])
