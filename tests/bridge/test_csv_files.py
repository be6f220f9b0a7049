"""CSV files as spreadsheets save them give the right rows, or a message with the view that does."""

import re
from pathlib import Path

import duckdb
import pytest

CSV = "id,name,city\n11,Zoë Lindqvist,Leeds\n12,Priya Raman,Cardiff\n"
ROWS = [(11, "Zoë Lindqvist"), (12, "Priya Raman")]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(con, name):
    return con.execute("SELECT id, record.name FROM er_dedupe(?)", [name]).fetchall()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";"),
        "Customers\n" + CSV,
        CSV.replace("\n", ",\n"),
        CSV.replace("12,", ",,\n12,") + ",,\n,,\n",
    ],
)
def test_ordinary_forms(con, text):
    Path("t.csv").write_bytes(text.encode())
    assert rows(con, "t.csv") == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Customers,,\n" + CSV, "looks like a title"),
        ("Customers,,\n,,\n" + CSV, "looks like a title"),
        ("Customers,,\n\nAs of May,,\n\n" + CSV, "looks like a title"),
        ("Key,Person,Place\n" + CSV, "seems to take two rows"),
        (",Person,\n" + CSV.replace("1", "x").replace("2", "y"), "seems to take two rows"),
        (f"```csv\n{CSV}```\n", "Markdown fence"),
        (CSV.replace("12,", "   \n12,"), "as one column"),
    ],
)
def test_the_view_in_the_message_reads_the_file(con, text, cause):
    Path("it's.csv").write_bytes(text.encode())
    with pytest.raises(duckdb.InvalidInputException, match=cause) as caught:
        con.execute("FROM er_dedupe('it''s.csv')").fetchall()
    con.execute(re.search("CREATE VIEW.*", str(caught.value))[0])
    assert con.execute("SELECT name FROM v WHERE name IS NOT NULL").fetchall() == [row[1:] for row in ROWS]


def test_a_first_row_with_a_word_for_no_number_is_a_record(con):
    Path("t.csv").write_text("name,age\nZoe,unknown\nPriya,31\nBo,45\n")
    assert rows(con, "t.csv") == [(1, "Zoe"), (2, "Priya"), (3, "Bo")]


def test_another_encoding_is_named(con):
    Path("t.csv").write_bytes(CSV.encode("latin-1"))
    with pytest.raises(duckdb.InvalidInputException, match="Set the correct encoding"):
        rows(con, "t.csv")
    assert rows(con.execute("CREATE VIEW v AS FROM read_csv('t.csv', encoding = 'latin-1')"), "v") == ROWS


def test_a_row_with_values_still_needs_its_id(con):
    Path("t.csv").write_bytes((CSV + ",Bo Chen,\n").encode())
    with pytest.raises(duckdb.InvalidInputException, match="holds a NULL"):
        rows(con, "t.csv")


def test_a_file_with_no_header_is_numbered_with_a_note(con, capsys):
    Path("t.csv").write_bytes(CSV.partition("\n")[2].encode())
    assert con.execute("SELECT id FROM er_dedupe('t.csv')").fetchall() == [(1,), (2,)]
    assert "read with no header" in capsys.readouterr().err
