"""agree, near, once_per, identify, columns and kinds: no entity breaks a rule, through chains and NULLs too."""

import datetime
import itertools
import math
import random
from collections import defaultdict

import duckdb
import pyarrow as pa
import pytest

NAMES = ["Harwick Engineering", "Lumen Bakery", "Tessaly Motors", "Norvik Shipping"]
RULES = {
    "agree": "agree := ['vat']",
    "near": "near := {'opened': 30}",
    "near by metres": "near := {'lon': 200}",
    "once_per": "once_per := ['year']",
}


def create(con, name, rows):
    con.register(name, pa.Table.from_pylist([{"id": number, **row} for number, row in enumerate(rows)]))


def look_alikes(rng, count):
    """Few names, so that nearly every row has matches, and rule columns with many gaps."""

    def perhaps(value):
        return value if rng.random() < 0.65 else None

    rows = []
    for _ in range(count):
        name, place = rng.choice(NAMES), perhaps((51.5 + rng.random() / 300, -0.12 + rng.random() / 200))
        rows.append(
            {
                "name": name + rng.choice(["", "", " Ltd", " Limited"]),
                "vat": perhaps(f"GB{rng.randint(1, 3)}"),
                "opened": perhaps(datetime.date(2020, 1, 1) + datetime.timedelta(rng.randint(0, 70))),
                "year": perhaps(rng.randint(2018, 2022)),
                "mail": perhaps(f"desk{rng.randint(1, 25)}@example.org"),
                "lat": place and place[0],
                "lon": place and place[1],
            }
        )
    return rows


def metres(x, y):
    north, east = x["lat"] - y["lat"], (x["lon"] - y["lon"]) * math.cos(math.radians(x["lat"]))
    return 111_195 * math.hypot(north, east)


def breaks(rule, x, y):
    column = {"agree": "vat", "near": "opened", "near by metres": "lat", "once_per": "year"}[rule]
    if x[column] is None or y[column] is None:
        return False
    if rule == "near":
        return abs(x[column] - y[column]).days > 30
    return metres(x, y) > 200.1 if column == "lat" else (x[column] == y[column]) == (rule == "once_per")


def entities(con, job, a, b, options):
    """The rows of each entity. In a link, those that a chain of links joins."""
    create(con, "a", a)
    create(con, "b", b)
    create(con, "t", a + b)
    groups = defaultdict(list)
    if job == "link":
        leader = list(range(len(a + b)))
        for x, y in con.sql(f"SELECT a_id, b_id + {len(a)} FROM er_link('a', 'b', {options})").fetchall():
            leader = [leader[x] if own == leader[y] else own for own in leader]
        numbered = enumerate(leader)
    elif job == "dedupe":
        numbered = con.sql(f"SELECT id, entity_id FROM er_dedupe('t', {options})").fetchall()
    else:
        query = f"SELECT id::INT + (source = 'b')::INT * {len(a)}, entity_id FROM er_resolve(['a', 'b'], {options})"
        numbered = con.sql(query).fetchall()
    for row, entity in numbered:
        groups[entity].append((a + b)[row])
    return list(groups.values())


@pytest.mark.parametrize("job", ["link", "dedupe", "resolve"])
@pytest.mark.parametrize("seed", range(12))
def test_no_entity_breaks_a_rule(con, seed, job):
    rng = random.Random(seed)
    rules = rng.sample([*RULES], rng.randint(1, 2))
    rules = rules[:1] if all(rule.startswith("near") for rule in rules) else rules
    options = [*map(RULES.get, rules), "threshold := 0.05"]
    options += rng.sample(["identify := ['mail']", "columns := ['name']", "matcher := 'zeroer'"], rng.randint(0, 2))
    options += ["relation := 'many_to_many'"] if job == "link" and seed % 2 else []
    found = entities(con, job, look_alikes(rng, 25), look_alikes(rng, 25), ", ".join(options))
    assert len(found) < 48
    for rows, rule in itertools.product(found, rules):
        assert not any(breaks(rule, x, y) for x, y in itertools.combinations(rows, 2))


@pytest.mark.parametrize("job", ["link", "dedupe", "resolve"])
@pytest.mark.parametrize("seed", range(5))
def test_rows_that_are_equal_in_the_named_columns_are_one_entity(con, seed, job):
    rng = random.Random(seed)
    columns = rng.sample(["vat", "year", "name"], rng.randint(1, 2))
    a, b = look_alikes(rng, 150), look_alikes(rng, 150)
    homes = defaultdict(set)
    for number, rows in enumerate(entities(con, job, a, b, f"columns := {columns}")):
        for row in rows:
            homes[tuple(row[column] for column in columns)].add(number)
    keys = [{tuple(row[column] for column in columns) for row in side} for side in (a, b)]
    complete = [key for key in (keys[0] & keys[1] if job == "link" else homes) if None not in key]
    assert complete
    assert all(len(homes[key]) == 1 for key in complete)


@pytest.fixture
def firms(con):
    return con.execute("""
        CREATE TABLE t AS FROM (VALUES
            (1, 'Harwick Engineering', 'GB 111', 'a@example.org'), (2, 'Harwick Engineering', NULL, NULL),
            (3, 'Harwick Engineering', 'GB222', 'a@example.org'), (4, 'Lumen Bakery', 'gb111', 'A@example.org'),
            (5, 'Tessaly Motors', NULL, 'n/a'), (6, 'Norvik Shipping', NULL, 'n/a')) v(id, name, vat, mail);
        CREATE TABLE labels (a_id INT, b_id INT, is_match BOOLEAN)""")


def groups(con, options):
    query = f"SELECT list(id ORDER BY id) FROM er_dedupe('t', {options}) GROUP BY entity_id ORDER BY 1"
    return [ids for (ids,) in con.sql(query).fetchall()]


def test_identify_joins_rows_unless_another_rule_forbids_it(firms):
    assert groups(firms, "columns := ['name'], identify := ['mail']") == [[1, 2, 3, 4], [5], [6]]
    assert groups(firms, "columns := ['name'], identify := ['mail'], agree := ['vat']") == [[1, 2, 4], [3], [5], [6]]


def test_once_per_source_keeps_a_tables_rows_apart(firms):
    firms.execute("CREATE TABLE u AS SELECT 1 AS id, 'HARWICK ENGINEERING' AS company")
    call = "er_resolve(['t', 'u'], columns := ['name', 'company']{})"
    query = f"SELECT list(source ORDER BY source) FROM {call} GROUP BY entity_id"
    assert (["t", "t", "t", "u"],) in firms.sql(query.format("")).fetchall()
    assert sorted(firms.sql(query.format(", once_per := ['source']")).fetchall()) == [(["t"],)] * 5 + [(["t", "u"],)]


@pytest.mark.parametrize("name", ["vat", "tax_number"])
def test_either_tables_name_for_a_column_will_do(firms, name):
    firms.execute("CREATE TABLE u AS SELECT id, name AS company, vat AS tax_number FROM t WHERE id IN (1, 4)")
    query = (
        f"SELECT a_id, b_id FROM er_link('t', 'u', agree := ['{name}'], relation := 'many_to_one', threshold := 0.01)"
    )
    found = firms.sql(query).fetchall()
    assert {(1, 1), (4, 4)} <= set(found)
    assert (3, 1) not in found


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ("(1, 3, true)", "agree := ['vat']", ["'1' matches '3'", "agree := on 'vat'."]),
        ("(1, 2, true), (2, 3, true)", "agree := ['vat']", ["'2' matches '3'", "'vat', through a chain"]),
        ("(1, 4, false)", "identify := ['mail']", ["'1' does not match '4'", "identify := on 'mail'"]),
        (
            "(5, 6, false)",
            "identify := ['mail'], once_per := ['MAIL']",
            ["once_per := ['MAIL']", "identify := ['mail']"],
        ),
        ("(5, 6, false)", "near := {'name': 3}", ["near := needs numbers", "'name'"]),
        ("(5, 6, false)", "near := {'vat': -3}", ["near must be a struct of numbers from 0"]),
        ("(5, 6, false)", "agree := ['vta']", ["agree := names the column 'vta'", "vat"]),
        ("(5, 6, false)", "kinds := {'vat': 'tax'}", ["'vat' holds 'tax'", "aliases"]),
        ("(5, 6, false)", "kinds := {'vta': 'code'}", ["kinds := names the column 'vta'"]),
    ],
)
def test_a_contradiction_or_a_mistake_is_named(firms, labels, options, words):
    firms.execute(f"INSERT INTO labels VALUES {labels}")
    with pytest.raises(duckdb.InvalidInputException) as error:
        groups(firms, f"labels := 'labels', {options}")
    assert [word for word in words if word not in str(error.value)] == []


def test_scores_and_explanations_show_the_rule(firms):
    firms.execute("CREATE TABLE p AS FROM (VALUES (1, 3), (1, 4), (5, 6)) v(a_id, b_id)")
    arguments = "'t', pairs := 'p', agree := ['vat'], identify := ['mail']"
    assert firms.sql(f"SELECT * EXCLUDE (similarity) FROM er_explain({arguments}) WHERE isinf(effect)").fetchall() == [
        (1, 3, "(agree)", "gb111", "gb222", -math.inf, 0),
        (1, 4, "(identify)", "a@example.org", "a@example.org", math.inf, 1),
    ]
    assert firms.sql(f"SELECT score FROM er_score({arguments}) WHERE a_id = 1").fetchall() == [(0,), (1,)]


def test_near_counts_calendar_days(con):
    days = ["2020-01-31", "2020-03-01", "2021-01-31", "2021-03-03"]
    create(con, "t", [{"name": "Lumen Bakery", "opened": day} for day in days])
    assert groups(con, "columns := ['name'], near := {'opened': 30}") == [[0, 1], [2], [3]]


def test_kinds_overrule_what_was_inferred(con):
    create(
        con,
        "t",
        [{"c1": 32207 + n, "c2": f"{51 + n}.5", "c3": f"{n}.1", "c4": f"Ann {n}, Bo", "c5": n * 7} for n in range(4)],
    )
    kinds = {"c1": "date", "c2": "position", "c3": "position", "c4": "aliases", "c5": "quantity"}
    shown = con.sql(f"SELECT a_column, kind FROM er_columns('t', kinds := {kinds}) WHERE kind IS NOT NULL").fetchall()
    assert dict(shown) == {"c1": "date", "c2, c3": "position", "c4": "aliases", "c5": "quantity"}
