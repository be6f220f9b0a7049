"""In a file with a space after each comma, ids still name their rows."""

from pathlib import Path

import pytest

ENTITIES = "SELECT list(id ORDER BY id) FROM {} GROUP BY entity_id ORDER BY ALL"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_labels_previous_and_scores(con):
    Path("labels.csv").write_text("a_id, b_id, is_match\np, q, yes\n")
    Path("old.csv").write_text("entity_id, id\n70, p\n80, q\n")
    Path("scores.csv").write_text("a_id, b_id, score\np, r, 0.9\n")
    assert con.sql(ENTITIES.format("er_dedupe('y', labels := 'labels.csv')")).fetchall() == [(["p", "q"],), (["r"],)]
    assert con.sql("SELECT previous_id FROM er_dedupe('y', previous := 'old.csv')").fetchall() == [
        (70,),
        (80,),
        (None,),
    ]
    assert con.sql(ENTITIES.format("er_entities('y', 'scores.csv')")).fetchall() == [(["p", "r"],), (["q"],)]


def test_sources(con):
    Path("labels.csv").write_text("a_source, a_id, b_source, b_id, is_match\nx, 2, y, q, true\n")
    assert (["2", "q"],) in con.sql(ENTITIES.format("er_resolve(['x', 'y'], labels := 'labels.csv')")).fetchall()


def test_the_records_may_have_the_spaces_instead(con):
    Path("t.csv").write_text("name, id\nZoe Lindqvist, p\nPriya Raman, q\n")
    con.execute("CREATE TABLE labels AS SELECT 'p' AS a_id, 'q' AS b_id, true AS is_match")
    assert con.sql(ENTITIES.format("er_dedupe('t.csv', labels := 'labels')")).fetchall() == [([" p", " q"],)]


def test_an_id_with_spaces_is_found_as_written_first(con):
    con.execute("INSERT INTO y VALUES (' q', 'Zoe Lindqvist', 'York')")
    Path("labels.csv").write_text("a_id,b_id,is_match\np, q,true\n")
    found = con.sql(ENTITIES.format("er_dedupe('y', labels := 'labels.csv')")).fetchall()
    assert found == [([" q", "p"],), (["q"],), (["r"],)]
    Path("entities.csv").write_text("entity_id,id\n1, q\n2, r\n")
    assert con.sql("SELECT id FROM er_golden('y', 'entities.csv')").fetchall() == [(" q",), ("r",)]


def test_a_row_that_has_gone_is_not_taken_for_its_neighbour(con):
    con.execute("CREATE TABLE old AS FROM (VALUES (' q', 70), ('q', 80)) t(id, entity_id)")
    assert con.sql("SELECT entity_id FROM er_dedupe('y', previous := 'old') WHERE id = 'q'").fetchall() == [(80,)]


def test_the_truth(con):
    Path("truth.csv").write_text("a_id, b_id\n1, p\n3, r\n")
    con.execute("CREATE TABLE found AS FROM (VALUES (1, 'p'), (3, 'r')) t(a_id, b_id)")
    assert con.sql("SELECT f1 FROM er_evaluate('found', 'truth.csv')").fetchall() == [(1,)]
    con.execute("UPDATE found SET b_id = ' ' || b_id")
    assert con.sql("SELECT f1 FROM er_evaluate('found', 'truth.csv')").fetchall() == [(1,)]
