"""A file that holds nothing is a fault, and one with only a header is an empty table."""

import gzip
from pathlib import Path

import duckdb
import pytest


@pytest.fixture(autouse=True)
def _folder(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path))
    con.execute("CREATE TABLE entities AS SELECT id, 1 AS entity_id FROM x")
    con.execute("CREATE TABLE scores AS SELECT 1 AS a_id, 2 AS b_id, 0.9 AS score")


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.json", "t.jsonl", "t.ndjson", "t.csv.gz", "t.json.gz"])
@pytest.mark.parametrize("text", ["", "\n", "\r\n\r\n", "  \n\t\n", "\ufeff", "\ufeff\r\n"])
def test_any_kind_of_nothing(con, name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    with pytest.raises(duckdb.InvalidInputException, match=f"The file '{name}' is empty"):
        con.execute("FROM er_dedupe(?)", [name]).fetchall()


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
@pytest.mark.parametrize(
    "call",
    [
        *("er_link('x', $1)", "er_link($1, 'y', id := 'id')", "er_link('x', 'y', labels := $1)"),
        *("er_dedupe('x', previous := $1)", "er_resolve(['x', $1])", "er_score('x', 'y', $1)", "er_cluster($1)"),
        *("er_entities($1, 'scores')", "er_index('i', 'x', queries := $1)", "er_index_remove('i', $1)"),
        *("er_golden($1, 'entities')", "er_golden(['x', $1], 'entities')", "er_golden('x', $1)"),
        *("er_evaluate($1, 'entities')", "er_evaluate('entities', $1)"),
    ],
)
def test_every_table_argument(con, call, name):
    Path(name).touch()
    with pytest.raises(duckdb.InvalidInputException, match=f"The file '{name}' is empty"):
        con.execute(f"FROM {call}", [name]).fetchall()


@pytest.mark.parametrize("name", ["t.csv", "v"])
def test_it_replaces_no_index(con, name):
    Path("t.csv").touch()
    con.execute("CALL er_index('i', 'x'); CREATE VIEW v AS FROM read_csv('t.csv', encoding = 'latin-1')")
    with pytest.raises(duckdb.InvalidInputException, match="empty"):
        con.execute("CALL er_index('i', ?, overwrite := true)", [name]).fetchall()
    assert con.execute("SELECT name, rows FROM er_indexes()").fetchall() == [("i", 3)]


def test_a_header_alone_is_an_empty_table(con):
    Path("t.csv").write_text("id,name\n")
    Path("labels.csv").write_text("a_id,b_id,is_match\n")
    assert con.execute("FROM er_dedupe('t.csv')").fetchall() == []
    assert con.execute("FROM er_golden('t.csv', 'entities')").fetchall() == []
    assert con.execute("SELECT a_id FROM er_link('x', 'y', labels := 'labels.csv')").fetchall() == [(1,), (3,)]
