"""A file that is passed by name: DuckDB gives a table even for one that holds nothing, or that it misreads."""

from erduck.bridge.csv_files import check_header, is_csv, is_unnamed
from erduck.errors import ErduckError


def check_file(name: str, columns: list[str], lines: list[str] | None, has_id: bool) -> None:
    """`lines` are what __er_first_lines gives: NULL for anything but a CSV or JSON file."""
    if lines is None:
        return
    # With no line at all, named columns show that the name is a table's, such as staging.csv.
    is_blank = not any(line.replace("\ufeff", "").strip(",;|").strip() for line in lines)
    if is_blank and (lines or columns == ["json"] or all(map(is_unnamed, columns))):
        raise ErduckError(
            f"The file '{name}' is empty: it has no rows and names no columns. Check the step that wrote it. For a "
            "table with no rows, write a CSV file with its header, or a Parquet file."
        )
    if is_csv(name) and lines:
        check_header(name, columns, lines, has_id)


def check_row_count(name: str, columns: list[str], count: int) -> None:
    """A view or a table that was made from an empty CSV file has only this to show for it."""
    if not count and columns == ["column0"]:
        raise ErduckError(
            f"'{name}' has no rows and only the column column0, which is how DuckDB reads an empty file. Check the "
            "step that wrote the file, or name the column."
        )
