"""er_golden orders and adds up the dates and amounts of text columns by what they mean."""

import re

import duckdb
import pytest


def fill(con, *entities):
    rows = [(entity, value) for entity, values in enumerate(entities) for value in values]
    con.execute('CREATE TABLE t (id INT, "It\'s" TEXT); CREATE TABLE e (id INT, entity_id INT)')
    con.executemany("INSERT INTO t VALUES (?, ?)", [(id, value) for id, (_, value) in enumerate(rows)])
    con.executemany("INSERT INTO e VALUES (?, ?)", [(id, entity) for id, (entity, _) in enumerate(rows)])


def chosen(con, rule, table="t"):
    dated = ", newest_by := 'it''s'" if rule in ("newest", "oldest") else ""
    query = f"""SELECT "It's" FROM er_golden('{table}', 'e', rules := {{'IT''S': '{rule}'}}{dated})"""
    return [value for (value,) in con.sql(query).fetchall()]


@pytest.mark.parametrize(
    "values",
    [
        ["8/13/2019 9:29", "8/13/2019 10:29", "12/1/2019 0:05"],
        ["8/13/2019 11:29 AM", "8/13/2019 1:29 PM"],
        ["31-Dec-2018", "12-Jul-2019", "02-Aug-2019"],
        ["25.03.19", "04.05.19", "03.06.19"],
        ["March 5th, 1988", "1999-01-01", "5 Apr 2001"],
        ["2019-08-13 10:29:00.25", "2019-08-13 10:29:00.5", "2019-08-13 10:29:01"],
        ["2019-08-13T10:00:00+02:00", "2019-08-13T09:30:00Z", "2019-08-13T05:00:00-05:00"],
        ["-10", "-9", "9", "10"],
        ["(20.00)", "-€5", "$999.99", "1,234.50"],
        ["999,5", "1.234", "1.234,50"],
        ["1e-05", "0.125", "0.5"],
        ["9007199254740992", "9007199254740993"],
        ["2019-Q4", "2020-Q1"],
        ["Leeds", "York"],
    ],
)
def test_the_first_and_the_last(con, values):
    fill(con, [*values, "N/A", None], values[::-1])
    assert [chosen(con, rule) for rule in ("min", "oldest")] == [[values[0]] * 2] * 2
    assert [chosen(con, rule) for rule in ("max", "newest")] == [[values[-1]] * 2] * 2


@pytest.mark.parametrize(("telling", "newest"), [("25/03/2019", "03/04/2019"), ("03/25/2019", "04/03/2019")])
def test_another_entity_settles_the_order(con, telling, newest):
    fill(con, ["03/04/2019", "04/03/2019"], [telling])
    assert chosen(con, "newest") == [newest, telling]


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (["9", "10", "none", "", None], 19),
        (["0.1", "0.2"], 0.3),
        (["1,234.50", "1,000", "(34.50)"], 2200),
        (["1.234,50", "1.000", "0,5 €"], 2235),
        (["0.125", "0.250"], 0.375),
        (["+1234567890.5", "0000000012"], 1234567902.5),
        (["N/A"], None),
    ],
)
def test_sums(con, values, total):
    fill(con, values)
    assert chosen(con, "sum") == [total]


@pytest.mark.parametrize("value", ["many", "12-3", "1.2.3", "8/13/2019"])
def test_a_sum_passes_over_nothing(con, value):
    fill(con, ["1", "2", value])
    with pytest.raises(duckdb.InvalidInputException, match=f"'sum' needs numbers.*holds '{value}'"):
        chosen(con, "sum")


@pytest.mark.parametrize(
    ("values", "rule", "results"),
    [
        (["03/04/2019", "04/03/2019"], "newest", ["2019-04-03", "2019-04-03"]),
        (["3/4/19 1:05 PM", "4/2/19 1:05 PM"], "min", ["2019-02-04 13:05", "2019-03-04 13:05"]),
        (["1.234", "9"], "max", ["9.0", "1234.0"]),
        (["1,234", "9"], "sum", ["1243.0", "10.234"]),
    ],
)
def test_an_open_notation_that_matters_is_a_fault_with_its_fix(con, values, rule, results):
    fill(con, values)
    with pytest.raises(duckdb.InvalidInputException, match="do not settle whether") as caught:
        chosen(con, rule)
    for cast, result in zip(re.search(r"with (.*) or with (.*)\.$", str(caught.value)).groups(), results, strict=True):
        con.execute(f"""CREATE OR REPLACE VIEW v AS SELECT id, {cast} AS "It's" FROM t""")
        assert str(chosen(con, rule, "v")[0]).startswith(result)


def test_a_column_in_both_orders_settles_nothing(con):
    fill(con, ["03/04/2019", "04/03/2019"], ["25/03/2019", "26/03/2019"], ["03/25/2019"])
    with pytest.raises(duckdb.InvalidInputException, match="'03/04/2019' has the day or the month first"):
        chosen(con, "newest")


def test_an_open_notation_that_does_not_matter_is_no_fault(con):
    fill(con, ["03/04/2019", "02/01/2020"], ["04/03/2019"])
    assert chosen(con, "newest") == ["02/01/2020", "04/03/2019"]


def test_what_cannot_be_read_is_named(con, capsys):
    fill(con, ["8/13/2019", "soon", "12/1/2019"], ["Aug 2019"])
    assert chosen(con, "newest") == ["12/1/2019", "Aug 2019"]
    assert "passes over 2 of its 4 values, such as 'Aug 2019'" in capsys.readouterr().err
    con.execute("DELETE FROM t WHERE id < 3")
    chosen(con, "newest")
    assert "as text, since values such as 'Aug 2019'" in capsys.readouterr().err


def test_one_rule_for_all_columns_and_a_view_of_entities(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES (1, 'Zoe Lindqvist', '9', '1.234', 4), (2, 'Zoe Lindqvist', '10', '9', 5))
            t(id, name, visits, code, n);
        CREATE VIEW e AS FROM er_dedupe('t', columns := ['name'])""")
    merged = con.sql("FROM er_golden('t', 'e', rule := 'max', rules := {'Code': 'longest', 'n': 'sum'})")
    assert merged.fetchall() == [(1, 2, "Zoe Lindqvist", "10", "1.234", 9)]
    assert [str(kind) for kind in merged.types[1:]] == ["INTEGER", "VARCHAR", "VARCHAR", "VARCHAR", "HUGEINT"]


def test_two_spellings_of_one_day_tie(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES (1, '8/13/2019', 'web'), (2, '2019-08-13', 'crm')) t(id, seen, source);
        CREATE TABLE e AS SELECT id, 1 AS entity_id FROM t""")
    query = "SELECT id FROM er_golden('t', 'e', rule := 'newest', newest_by := 'seen', prefer := ?)"
    assert [con.execute(query, [source]).fetchall() for source in ("web", "crm")] == [[(1,)], [(2,)]]
