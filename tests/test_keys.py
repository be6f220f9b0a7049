"""Which values a rule takes as the same key, and which identify nobody."""

import pytest

DIFFERENT = [
    ("10.1.11.5", "10.11.1.5"),
    ("192.168.11.115", "192.168.111.15"),
    ("1-23", "12-3"),
    ("12/345", "123/45"),
    ("1.2.34.0", "1.23.4.0"),
    ("12-345-6780", "123-45-6780"),
    ("Lot 1 23", "Lot 12 3"),
    ("+33 612345679", "+34 612345679"),
    ("0033 612345679", "+34 612 345 679"),
    ("0015g00000Kq7A", "0015g00000Kq7a"),
    ("dQw4w9WgXcQ", "dqW4w9WgXcQ"),
    ("NA", "US"),
    ("NAN", "LHR"),
]
EQUAL = [
    ("GB 111", "gb111"),
    ("123-45-6780", "123456780"),
    ("00-950", "00950"),
    ("(212) 555-1234", "+1 212-5551234"),
    ("020-7946-0958", "0207-946-0958"),
    ("0113 496 0172", "+44 (0)113 496-0172"),
    ("0033 612345679", "+33 6 12 34 56 79"),
    ("1,234.50", "1 234.5"),
    ("4101.0", "04101"),
    ("JohnSmith", "johnsmith"),
    ("AnnLee@Example.org", "annlee@example.org"),
    ("5 Mar 1988", "1988-03-05"),
    ("na", "NA"),
]
JOBS = ["dedupe", "link", "resolve"]


def are_one(con, job, names, keys, options):
    con.execute(
        "CREATE OR REPLACE TABLE t AS SELECT unnest([1, 2]) AS id, unnest(?) AS name, unnest(?) AS own", [names, keys]
    )
    tables = "WITH a AS (FROM t WHERE id = 1), b AS (FROM t WHERE id = 2)"
    if job == "link":
        return bool(con.sql(f"{tables} FROM er_link('a', 'b', {options})").fetchall())
    call = f"er_dedupe('t', {options})" if job == "dedupe" else f"er_resolve(['a', 'b'], {options})"
    return con.sql(f"{tables} SELECT count(DISTINCT entity_id) = 1 FROM {call}").fetchall()[0][0]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("rule", ["agree", "identify", "exact", "once_per"])
def test_keys_are_equal_only_if_they_mean_the_same(con, job, rule):
    names = ["Lumen Bakery", "Tessaly Motors" if rule == "identify" else "Lumen Bakery"]
    options = f"{rule} := ['own'], columns := ['name']"
    pairs = DIFFERENT + EQUAL[: -1 if rule in ("identify", "once_per") else None]
    equal = [keys for keys in pairs if are_one(con, job, names, keys, options) != (rule == "once_per")]
    assert equal == pairs[len(DIFFERENT) :]


@pytest.mark.parametrize("missing", ["N/A", "unknown", "TBD", ""])
def test_a_placeholder_among_codes_still_agrees_with_anything(con, missing):
    assert are_one(con, "dedupe", ["Lumen Bakery"] * 2, ["US", missing], "agree := ['own'], columns := ['name']")


@pytest.mark.parametrize("keys", DIFFERENT[:4] + DIFFERENT[7:11])
def test_different_keys_are_not_equal_rows(con, keys):
    con.execute("CREATE TABLE t AS SELECT unnest([1, 2]) AS id, unnest(?) AS own", [keys])
    query = (
        "WITH p AS (SELECT 1 AS a_id, 2 AS b_id) SELECT score < 1 FROM er_score('t', pairs := 'p', columns := ['own'])"
    )
    assert con.sql(query).fetchall() == [(True,)]


@pytest.fixture
def customers(con):
    """Each has two rows under two names, which only its number joins. One has 200 rows."""
    return con.execute("""
        CREATE TABLE t AS SELECT range AS id, md5(range::TEXT)[:10] AS name, 'town ' || range % 5 AS town,
                                 (500 + range // 2 * 7)::TEXT AS number FROM range(600);
        INSERT INTO t SELECT 600 + range, 'Lumen Bakery' || ['', ' Ltd'][1 + range % 2], 'town ' || range % 5, '77'
        FROM range(200)""")


@pytest.mark.parametrize("fillers", [["0"], ["-1"], ["99999"], ["pending"], ["0", "-1", "99999", "pending"]])
def test_a_filler_identifies_nobody(customers, capsys, fillers):
    rows = "SELECT 1000 + range, md5('x' || range)[:10], 'town 0', $1[1 + range % len($1)] FROM range(1000)"
    customers.execute(f"INSERT INTO t {rows}", [fillers])
    sizes = "SELECT count(*) AS size FROM er_dedupe('t', identify := ['number']) GROUP BY entity_id"
    assert dict(customers.sql(f"SELECT size, count(*) FROM ({sizes}) GROUP BY ALL").fetchall()) == {
        1: 1000,
        2: 300,
        200: 1,
    }
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "identify :=" in line]
    assert all(f"'{filler}' ({1000 // len(fillers):,} rows)" in line for filler in fillers) and "'77'" not in line


def test_a_column_of_nothing_but_a_filler_links_nothing(con):
    for table in "ab":
        con.sql(f"CREATE TABLE {table} AS SELECT md5('{table}' || range)[:10] AS name, 0 AS number FROM range(50)")
    assert con.sql("FROM er_link('a', 'b', identify := ['number'])").fetchall() == []
