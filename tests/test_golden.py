"""er_golden: one merged row per entity."""

import datetime
import uuid
from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pytest


@pytest.fixture
def people(con):
    con.sql("""
        CREATE TABLE people AS FROM (VALUES
            (1, 'Jon',      '111',  DATE '2020-01-01', 'crm',  [1]),
            (2, 'Jonathan', '222',  DATE '2021-01-01', 'web',  [2]),
            (3, 'Jon',      ' ',    DATE '2022-01-01', 'shop', [2]),
            (4, 'N/A',      NULL,   NULL,              'shop', NULL)
        ) t(id, "first ""name\""", phone, seen, source, tags);
        CREATE TABLE entities AS FROM (VALUES (1, 7), (2, 7), (3, 7), (4, 8)) t(id, entity_id)""")
    return con


def golden(con, options=""):
    return con.sql(f"FROM er_golden('people', 'entities' {options})").fetchall()


def test_the_default_takes_the_commonest_value_and_keeps_columns_and_types(people):
    assert golden(people) == [
        (7, 1, "Jon", "111", datetime.date(2020, 1, 1), "crm", [2]),
        (8, 4, "N/A", None, None, "shop", None),
    ]
    described = [
        people.sql(f"DESCRIBE FROM {name}").fetchall() for name in ("er_golden('people', 'entities')", "people")
    ]
    assert [column[:2] for column in described[0][1:]] == [column[:2] for column in described[1]]


@pytest.mark.parametrize(
    ("options", "name", "phone"),
    [
        ("""rules := {'first "name"': 'longest', 'PHONE': 'list'}""", "Jonathan", ["111", "222"]),
        ("rule := 'newest', newest_by := 'seen'", "Jon", "222"),
        ("rule := 'preferred', prefer := ['shop', 'web']", "Jon", "222"),
        ("rule := 'preferred', prefer := 'web', rules := {'phone': 'list'}", "Jonathan", ["111", "222"]),
        ("rule := 'preferred', source := 'phone', prefer := ['222']", "Jonathan", "222"),
        ("rules := {'phone': 'newest'}, newest_by := 'seen', prefer := ['crm']", "Jon", "222"),
        ("rules := MAP {'phone': 'list'}", "Jon", ["111", "222"]),
    ],
)
def test_each_rule_skips_blanks(people, options, name, phone):
    assert golden(people, f", {options}")[0][2:4] == (name, phone)


def test_the_rules_for_amounts_and_dates(con):
    con.sql("""CREATE TABLE people AS FROM (VALUES
                   (1, 5, 'b', 'N/A', DATE '2021-01-01', 'new'), (2, 7, 'a', 'x', DATE '2020-01-01', 'old'),
                   (3, NULL, '', 'w', DATE '2019-01-01', NULL), (4, 1, 'c', NULL, NULL, 'undated')
               ) t(id, spent, low, high, seen, note);
               CREATE TABLE entities AS SELECT id, 7 AS entity_id FROM people""")
    rules = "{id: 'min', spent: 'sum', low: 'min', high: 'max', seen: 'max', note: 'oldest'}"
    assert golden(con, f", rules := {rules}, newest_by := 'seen'") == [
        (7, 1, 13, "a", "x", datetime.date(2021, 1, 1), "old")
    ]


def test_ties_go_to_the_fullest_row_whatever_the_row_order(con):
    rng = np.random.default_rng(0)
    rows = [(number, *(f"v{v}" if v else None for v in rng.integers(0, 4, 2))) for number in range(6000)]
    expected = []
    for entity in range(1000):
        members = sorted(rows[entity::1000], key=lambda row: row.count(None))
        counts = [Counter(value for value in column if value is not None) for column in zip(*members, strict=True)]
        expected.append((entity, *(count.most_common(1)[0][0] if count else None for count in counts)))
    con.register("shuffled", pa.table(list(zip(*rows, strict=True)), ["id", "rule", "t"]).take(rng.permutation(6000)))
    query = "WITH e AS (SELECT id, id % 1000 AS entity_id FROM shuffled) FROM er_golden('shuffled', 'e')"
    assert con.sql(query).fetchall() == expected


def test_several_sources_merge_by_column_name(con):
    key = uuid.UUID(int=5)
    con.sql(f"""
        CREATE TABLE crm AS SELECT 1 AS id, 'Lumen' AS name, 'York' AS town;
        CREATE TABLE web AS FROM (VALUES ('{key}'::UUID, 'Lumen Bakery', 3)) t(ref, name, orders);
        CREATE TABLE found AS FROM (VALUES ('c', '1', 9), ('w', '{key}', 9)) t(source, id, entity_id)""")
    call = "er_golden(['crm', 'web'], 'found', names := ['c', 'w'], ids := [NULL, 'ref'], prefer := ['w'])"
    assert con.sql(f"FROM {call}").fetchall() == [(9, 1, "Lumen Bakery", "York", key, 3)]
    with pytest.raises(duckdb.Error, match="No row of 'w' is in 'found'"):
        con.sql("FROM er_golden(['crm', 'web'], 'found', names := ['c', 'w'])").fetchall()


def test_a_part_of_the_entities_or_none(people):
    people.sql("DELETE FROM entities WHERE entity_id = 7")
    assert [row[0] for row in golden(people)] == [8]
    people.sql("DELETE FROM entities")
    assert golden(people) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'entities', rules := {'phone': 'best'}", "'sum' or 'list', not 'best'"),
        ("'entities', rules := {'fone': 'list'}", 'column "fone" not found'),
        ("'entities', rules := ['list']", "a rule per column"),
        ("'entities', rule := 'newest'", "newest_by :="),
        ("'entities', rule := 'preferred'", "prefer :="),
        ("'entities', id := 'key'", 'column "key" not found'),
        ("'people'", "needs the columns id and entity_id"),
        ("'twice'", "id '1' occurs more than once"),
    ],
)
def test_mistakes_are_named(people, arguments, message):
    people.sql("CREATE TABLE twice AS FROM entities UNION ALL VALUES (1, 8)")
    with pytest.raises(duckdb.Error, match=message):
        people.sql(f"FROM er_golden('people', {arguments})").fetchall()
