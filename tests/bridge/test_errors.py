"""Each fault gives one paragraph that names its cause."""

import duckdb
import pytest

from erduck import pipeline

TABLES = """
CREATE TABLE twice AS FROM (VALUES (7, 'a'), (5, 'b'), (7, 'c')) t(order_id, v);
CREATE TABLE holed AS FROM (VALUES (1, 'a'), (NULL, 'b')) t(id, v);
CREATE TABLE reserved AS SELECT 1 AS __er_id;
CREATE TABLE plain AS SELECT name FROM x;
CREATE TABLE stray AS SELECT 9 AS a_id, 'p' AS b_id, 'maybe' AS is_match, 'high' AS score;
"""


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("er_link('x', 'twice')", ["'order_id' of 'twice'", "'7' more than once", "b_id := ''"]),
        ("er_dedupe('holed')", ["'id' of 'holed' holds a NULL", " id := 'column'"]),
        ("er_link('x', 'y', id := 'key')", ["'x' has no column 'key'", "id, name and city"]),
        ("er_link('x', 'y', columns := ['nmae'])", ["columns names 'nmae'", "id, name and city"]),
        ("er_dedupe('x', exclude := ['nmae'])", ["exclude names 'nmae'"]),
        ("er_link('x', 'twice', columns := ['name'])", ["'twice' has no column left"]),
        ("er_link('x', NULL)", ["needs a table's name", "b := "]),
        ("er_score('x', 'y')", ["pairs := "]),
        ("er_link('x', 'y', threshold := 50)", ["threshold must be a number from 0 to 1, not 50"]),
        ("er_link('x', 'y', threshold := 'nan'::DOUBLE)", ["threshold must be", "NaN"]),
        ("er_link('x', 'y', threshold := 'high')", ["threshold must be", "'high'"]),
        ("er_link('x', 'y', k := 2.5)", ["k must be a whole number"]),
        ("er_link('x', 'y', k := true)", ["k must be a whole number"]),
        ("er_link('x', 'y', relation := '1:1')", ["'one_to_one', 'many_to_one'", "not '1:1'"]),
        ("er_link('x', 'y', semantic := 'yes')", ["semantic must be true or false"]),
        ("er_link('x', 'y', columns := [1, 2])", ["columns must be a list of names"]),
        ("er_link('x', 'y', align := ['a', 'b'])", ["align must be a struct"]),
        ("er_link('x', 'y', id := 3)", ["id must be text"]),
        ("er_link('x', 'y', labels := 'y')", ["'y' needs the columns a_id, b_id and is_match"]),
        ("er_link('x', 'y', labels := 'stray')", ["is_match of 'stray' must hold true or false, not 'maybe'"]),
        ("er_link('plain', 'y', labels := 'stray')", ["labels := needs real ids", "'plain'"]),
        ("er_score('x', 'y', 'stray')", ["a_id of 'stray' holds '9', which is not an id of 'x'"]),
        ("er_cluster('stray')", ["score of 'stray' must hold numbers, not 'high'"]),
        ("er_cluster('stray', method := 'best')", ["method must be 'umc' or 'ec'"]),
        ("x, LATERAL (FROM er_dedupe('y', k := x.id))", ["cannot run once per row"]),
        ("er_dedupe('reserved')", ["Rename the column '__er_id'"]),
        ("er_evaluate('x', 'stray')", ["'x' holds neither pairs"]),
    ],
)
def test_a_fault_is_one_paragraph(con, jobs, call, words):
    con.execute(TABLES)
    with pytest.raises(duckdb.InvalidInputException) as caught:
        con.execute(f"FROM {call}").fetchall()
    message = str(caught.value)
    assert [word for word in words if word not in message] == [], message
    assert "\n" not in message and "Python" not in message
    assert jobs == {}


def test_a_missing_table_and_a_misspelt_option_are_duckdbs_own_errors(con):
    with pytest.raises(duckdb.CatalogException, match="nowhere does not exist"):
        con.execute("FROM er_link('x', 'nowhere')")
    with pytest.raises(duckdb.BinderException, match=r"er_link\(a, b, threshold := 0\.5, "):
        con.execute("FROM er_link('x', 'y', treshold := 0.9)")


def test_a_bug_is_one_paragraph_too(con, monkeypatch):
    monkeypatch.setattr(pipeline, "link", lambda *_: 1 // 0)
    with pytest.raises(duckdb.InvalidInputException, match=r"^[^\n]*ZeroDivisionError[^\n]*test_errors.py:\d+\)$"):
        con.execute("FROM er_link('x', 'y')").fetchall()


def test_options_take_any_case_and_null_means_the_default(con, engine):
    con.execute(
        "FROM er_link('x', 'y', relation := 'ONE_TO_ONE', threshold := NULL, k => 3.0, align := MAP {'name': 'city'})"
    ).fetchall()
    options = engine.options
    assert (options.relation, options.threshold, options.k, options.align) == ("one_to_one", 0.5, 3, {"name": "city"})
