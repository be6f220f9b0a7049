"""A connection's settings change no result."""

import pytest

QUERIES = [
    "SELECT a_id, b_id FROM er_link('x', 'y')",
    "SELECT source, id, entity_id FROM er_resolve(['x', 'y', 'cased'])",
    "SELECT a_id, b_id, rank FROM er_knn_join('x', 'y', k := 2, q := 2)",
    "FROM er_golden('cased', 'entities', rule := 'preferred', prefer := ['web', 'crm'])",
    "FROM er_golden('cased', 'apart')",
    "FROM er_evaluate('entities', 'apart')",
    "FROM er_evaluate('found', 'truth')",
]


@pytest.mark.parametrize(
    "setting", ["default_order = 'desc'", "default_collation = 'nocase'", "default_null_order = 'nulls_first'"]
)
@pytest.mark.parametrize("query", QUERIES)
def test_a_setting_changes_no_result(con, setting, query):
    con.execute("""
        CREATE TABLE cased AS FROM (VALUES ('a', 'Lumen', 'crm'), ('A', 'Vireo', 'web')) t(id, name, source);
        CREATE TABLE entities AS FROM (VALUES ('a', 1), ('A', 1)) t(id, entity_id);
        CREATE TABLE apart AS FROM (VALUES ('a', 'k'), ('A', 'l')) t(id, entity_id);
        CREATE TABLE found AS SELECT 'a' AS a_id, 'b' AS b_id;
        CREATE TABLE truth AS SELECT 'A' AS a_id, 'b' AS b_id""")
    expected = con.sql(query).fetchall()
    assert expected
    assert con.execute(f"SET {setting}").sql(query).fetchall() == expected


def test_an_option_that_the_matcher_has_no_use_for_is_named(con, capsys):
    con.sql("FROM er_link('x', 'y', prep := false)").fetchall()
    assert "ignores prep :=" in capsys.readouterr().err
