"""CSV files as spreadsheets save them give the right rows, or a message with the view that does."""

import gzip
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


@pytest.mark.parametrize(
    ("header", "first", "second", "third"),
    [
        ("address", "Rose Cottage", "12 Mill Lane", "Flat 4 Kirk Road"),
        ("address", "Penthouse", "Flat 1", "Flat 2"),
        ("email", "zoe@example.org", "priya94@example.org", "bo7@example.net"),
    ],
)
def test_a_first_value_with_no_digit_is_no_second_header(con, capsys, header, first, second, third):
    Path("t.csv").write_text(f"name,{header}\nZoe,{first}\nPriya,{second}\nBo,{third}\n")
    assert rows(con, "t.csv") == [(1, "Zoe"), (2, "Priya"), (3, "Bo")]
    assert "t.csv" not in capsys.readouterr().err


@pytest.mark.parametrize("call", ["er_dedupe(?)", "er_resolve([?])", "er_golden(?, 'entities')"])
@pytest.mark.parametrize(
    "text",
    [
        "name,city\nZoe,Leeds,north\nPriya,York,east\nBo,Hull,west\n",
        "name;city\r\nZoe;Leeds;31\r\nPriya;York;45\r\nBo;Hull;28\r\n",
        "name\nZoe,Leeds\nPriya,York\nBo,Hull\n",
        "\nname,city\nZoe,Leeds,north,a\nPriya,York,east,b\nBo,Hull,west,c\n",
        "name,city\nZoe,Leeds\nPriya,York,east\nBo,Hull,west\n",
    ],
)
def test_a_header_that_is_short_loses_no_record(con, call, text):
    Path("t.csv").write_bytes(text.encode())
    con.execute("CREATE TABLE entities AS SELECT 1 AS id, 1 AS entity_id")
    with pytest.raises(duckdb.InvalidInputException, match=r"has \d of the \d fields") as caught:
        con.execute(f"FROM {call}", ["t.csv"]).fetchall()
    con.execute(re.search("CREATE VIEW.*", str(caught.value))[0])
    assert rows(con, "v") == [(1, "Zoe"), (2, "Priya"), (3, "Bo")]


def test_a_short_header_is_found_in_a_compressed_file(con):
    Path("t.csv.gz").write_bytes(gzip.compress(b"name,city\nZoe,Leeds,north\nPriya,York,east\nBo,Hull,west\n"))
    with pytest.raises(duckdb.InvalidInputException, match="has 2 of the 3 fields"):
        con.execute("FROM er_dedupe('t.csv.gz')").fetchall()


def test_a_record_that_was_taken_for_the_header_is_noted(con, capsys):
    Path("t.csv").write_text("C1,Zoe\nC2,Priya\nC3,Bo\n")
    con.execute("FROM er_dedupe('t.csv')").fetchall()
    con.execute(re.search("looks like a record.*(CREATE VIEW.*)", capsys.readouterr().err)[1])
    assert con.execute("SELECT column1 FROM v").fetchall() == [("Zoe",), ("Priya",), ("Bo",)]


def test_a_table_may_be_named_like_a_file(con):
    con.execute("CREATE SCHEMA staging; CREATE TABLE staging.csv AS FROM x WHERE id = 2")
    con.execute("CREATE TABLE staging.json AS FROM staging.csv")
    assert rows(con, "staging.json") == rows(con, "staging.csv") == [(2, "Priya Raman")]


@pytest.mark.parametrize(("second", "is_noted"), [("04/03/2019", True), ("04/25/2019", False)])
def test_a_guess_at_the_order_of_day_and_month_is_noted(con, capsys, second, is_noted):
    Path("t.csv").write_text(f"id,seen\n1,03/04/2019\n2,{second}\n")
    con.execute("CREATE TABLE e AS SELECT id, 1 AS entity_id FROM x")
    con.execute("FROM er_golden('t.csv', 'e', rule := 'newest', newest_by := 'seen')").fetchall()
    assert capsys.readouterr().err.count("DuckDB guessed") == is_noted
