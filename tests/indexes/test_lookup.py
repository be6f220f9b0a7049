"""er_index and er_lookup."""

import random
from contextlib import suppress

import duckdb
import numpy as np
import pytest

from erduck.generators import DOMAINS

FIRMS = """CREATE TABLE firms AS FROM (VALUES
    (1, 'Harwick Engineering Ltd', 'Leeds', 'uk', 'GB1', DATE '1971-04-09'),
    (2, 'Lumen Bakery', 'York', 'uk', 'GB2', DATE '1988-03-05'),
    (3, 'Lumen Bakery', 'York', 'ie', 'IE3', DATE '1988-03-05'),
    (4, 'Pennine "Cycle" \\ Works', 'Skip' || chr(10) || 'ton', NULL, NULL, DATE '1994-11-27')
) t(id, name, town, land, vat, since)"""


def f1(con, query):
    return con.sql(f"WITH found AS ({query}) SELECT f1 FROM er_evaluate('found', 'truth')").fetchall()[0][0]


def looked_up(con, row, options=""):
    query = f"WITH typed AS (SELECT {row}) SELECT b_id FROM er_lookup('typed', 'i'{options})"
    return [b_id for (b_id,) in con.sql(query).fetchall()]


@pytest.mark.parametrize("sample", ["", ", queries := 'q'"])
@pytest.mark.parametrize("domain", DOMAINS)
def test_a_row_gets_the_same_answer_alone_and_in_any_batch(con, linked, domain, sample):
    linked(domain, 150)
    con.sql(f"CALL er_index('i', 's'{sample})")
    query = """WITH part AS (FROM q WHERE id IN ?)
               SELECT a_id, b_id, score, rank FROM er_lookup('part', 'i', k := 3, threshold := 0)"""
    whole, rng = con.execute(query, [[*range(150)]]).fetchall(), random.Random(domain)
    assert len(whole) > 150
    for size in (1, 1, 1, 1, 2, 7, 40):
        ids = rng.sample(range(150), size)
        assert con.execute(query, [ids]).fetchall() == [row for row in whole if row[0] in ids]


@pytest.mark.parametrize(("sample", "loss"), [("", 0.06), (", queries := 'q'", 0.04)])
def test_look_ups_are_nearly_as_good_as_a_link(con, linked, sample, loss):
    linked()
    assert con.sql(f"CALL er_index('i', 's'{sample})").fetchall() == [("i", 400)]
    found = f1(con, "SELECT a_id, b_id::INT AS b_id FROM er_lookup('q', 'i')")
    assert found > f1(con, "FROM er_link('q', 's')") - loss > 0.85


def test_k_adds_rows_and_changes_no_score(con, linked):
    linked()
    con.sql("CALL er_index('i', 's')")
    few, many = (
        con.sql(f"SELECT a_id, b_id, score, rank FROM er_lookup('q', 'i', k := {k}, threshold := 0)").fetchall()
        for k in (1, 20)
    )
    assert {row[:3] for row in few} <= {row[:3] for row in many}
    assert max(row[3] for row in many) == 20
    assert many == sorted(many, key=lambda row: (row[0], -row[2], row[3]))


def test_the_rows_come_back_as_they_were_given(con):
    con.sql(f"{FIRMS}; CALL er_index('i', 'firms')")
    con.sql("CREATE TABLE q AS FROM (VALUES ('x', 'Tessaly Motors'), ('y', 'Pennine Cycle Works')) t(id, name)")
    assert con.sql("SELECT a_id, b_id, rank, a.name, b FROM er_lookup('q', 'i', keep := 'a')").fetchall() == [
        ("x", None, None, "Tessaly Motors", None),
        (
            *("y", "4", 1, "Pennine Cycle Works"),
            {"id": "4", "name": 'Pennine "Cycle" \\ Works', "town": "Skip\nton"}
            | {"land": None, "vat": None, "since": "1994-11-27"},
        ),
    ]


def test_columns_are_paired_by_values_or_by_align_and_read_in_their_own_spelling(con):
    con.sql(f"{FIRMS}; CALL er_index('i', 'firms')")
    assert looked_up(con, "'HARWICK ENGINEERING LIMITED' AS company, 'Leeds' AS city") == ["1"]
    assert looked_up(con, "'Harwick Engineering' AS x, '9 Apr 1971' AS y", ", align := {x: 'name', y: 'since'}") == [
        "1"
    ]
    assert looked_up(con, "NULL::TEXT AS name") == []
    with pytest.raises(duckdb.Error, match="align := names the column 'z'"):
        looked_up(con, "'Lumen' AS name", ", align := {z: 'name'}")


def test_the_rules_of_an_index_hold_for_look_ups(con):
    con.sql(f"{FIRMS}; CALL er_index('i', 'firms', exact := ['land'], identify := ['vat'], near := {{since: 30}})")
    row = "'{}' AS name, 'York' AS town, '{}' AS land, '{}' AS vat, DATE '{}' AS since"
    assert looked_up(con, row.format("Lumen Bakery", "IE", "", "1988-03-05"), ", k := 5") == ["3"]
    assert looked_up(con, row.format("Renamed Entirely", "uk", "gb 1", "1971-04-10")) == ["1"]
    assert looked_up(con, row.format("Lumen Bakery", "uk", "GB2", "1988-06-05")) == []
    with pytest.raises(duckdb.Error, match="a rule on the column 'land'"):
        looked_up(con, "'Lumen Bakery' AS name")


def test_explain_gives_a_look_up_its_own_score(con, linked):
    linked()
    con.sql("CALL er_index('i', 's'); CREATE TABLE found AS FROM er_lookup('q', 'i', k := 2, threshold := 0.001)")
    odds, shown, score = np.array(
        con.sql("""SELECT sum(effect), any_value(e.score), any_value(found.score)
                   FROM er_explain('q', pairs := 'found', lookup := 'i') e JOIN found USING (a_id, b_id)
                   GROUP BY a_id, b_id""").fetchall()
    ).T
    assert len(score) == con.sql("SELECT count(*) FROM found").fetchall()[0][0]
    assert shown.tolist() == score.tolist()
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), score, atol=1e-5)


def test_labels_move_the_scores_of_look_ups(con, linked):
    linked("products")
    mean = "SELECT avg(score) FROM er_lookup('q', 'i', threshold := 0)"
    before = con.execute(f"CALL er_index('i', 's', queries := 'q'); {mean}").fetchall()[0][0]
    con.sql("""CREATE TABLE strict AS SELECT a_id, b_id, score > 0.97 AS is_match
               FROM er_lookup('q', 'i') WHERE score < 0.995;
               CALL er_index('i', 's', queries := 'q', labels := 'strict', overwrite := true)""")
    assert con.execute(mean).fetchall()[0][0] < before - 0.01


def test_a_repeat_is_harmless_and_another_table_needs_overwrite(con):
    con.sql(f"{FIRMS}; CALL er_index('i', 'firms'); CALL er_index('I', 'firms'); DELETE FROM firms WHERE id = 1")
    with pytest.raises(duckdb.Error, match="overwrite := true"):
        con.sql("CALL er_index('i', 'firms')")
    con.sql("CALL er_index('i', 'firms', overwrite := true)")
    assert con.sql("SELECT name, rows, entities FROM er_indexes()").fetchall() == [("i", 3, False)]
    assert [con.sql("CALL er_index_drop('i')").fetchall()[0][1] for _ in range(2)] == [True, False]
    with pytest.raises(duckdb.Error, match="There is no index 'i'"):
        looked_up(con, "'Lumen' AS name")


def test_an_index_needs_external_access(con):
    con.sql(f"{FIRMS}; CALL er_index('i', 'firms'); SET enable_external_access = false")
    with pytest.raises(duckdb.Error, match="enable_external_access"):
        looked_up(con, "'Lumen Bakery' AS name")


@pytest.mark.parametrize("junk", ["'test'", "'Test {} Road'", "md5('{}')[:6]", "'1'"])
def test_a_first_look_up_of_junk_settles_nothing(con, linked, junk):
    linked()
    names = con.table("s").columns[1:]
    renamed = ", ".join(f'"{name}" AS c{at}' for at, name in enumerate(names))
    values = ", ".join(f"{junk.format(at)} AS c{at}" for at in range(len(names)))
    con.sql(f"CREATE TABLE copies AS SELECT id, {renamed} FROM s WHERE id < 300; CALL er_index('i', 's')")
    con.sql("CALL er_index('untouched', 's')")
    with suppress(duckdb.InvalidInputException):  # that no column pairs with any
        assert looked_up(con, f"1 AS id, {values}") == []
    found, expected = (con.sql(f"FROM er_lookup('copies', '{name}')").fetchall() for name in ("i", "untouched"))
    assert found == expected and len(found) > 295


def test_a_pairing_from_one_row_gives_way_to_that_of_a_batch(con, linked):
    linked()
    con.sql("CALL er_index('i', 's'); CALL er_index('untouched', 's')")
    for (row,) in con.sql("SELECT a_id FROM truth LIMIT 3").fetchall():
        con.sql(f"WITH one AS (FROM q WHERE id = {row}) FROM er_lookup('one', 'i')").fetchall()
    assert con.sql("FROM er_lookup('q', 'i')").fetchall() == con.sql("FROM er_lookup('q', 'untouched')").fetchall()
