"""Which tables a function can read, which column is the id, and what reaches the engine."""

import datetime
import json
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import erduck

LINKS = [(1, "p"), (3, "r")]


def links(con, arguments, before=""):
    return con.execute(f"{before} SELECT a_id, b_id FROM er_link({arguments})").fetchall()


@pytest.mark.parametrize(
    ("setup", "name"),
    [
        ("CREATE TEMP TABLE t AS FROM x", "t"),
        ("CREATE VIEW t AS FROM x", "T"),
        ("BEGIN; CREATE TABLE t AS FROM x LIMIT 0; INSERT INTO t FROM x", "t"),
        ("CREATE SCHEMA s; CREATE TABLE s.y AS FROM x", "s.y"),
        ("ATTACH ':memory:' AS other; CREATE TABLE other.y AS FROM x", "other.main.y"),
        ("""CREATE SCHEMA "a s"; CREATE TABLE "a s"."it's ""t"" 1.5" AS FROM x""", '''"a s"."it''s ""t"" 1.5"'''),
        ('CREATE TABLE "my table" AS FROM x', "my table"),
        ('CREATE TABLE "select" AS FROM x', "select"),
        *((f'CREATE TABLE "{name}" AS FROM x', name) for name in ("a", "b", "labels", "threshold", "r")),
        ("COPY x TO 'x.csv'", "x.csv"),
        ("COPY x TO 'my x.parquet'", "my x.parquet"),
    ],
)
def test_any_name_that_the_query_can_see(con, setup, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute(setup)
    assert links(con, f"'{name}', 'y'") == LINKS


def test_a_cte_a_data_frame_and_another_calls_result(con):
    assert links(con, "'c', 'y'", "WITH c AS (FROM x WHERE id = 1)") == LINKS[:1]
    assert links(con, "'c', 'y'", "WITH c AS (SELECT unnest(a) FROM er_link('x', 'y'))") == LINKS
    con.register("frame", con.table("x").df())
    assert links(con, "'frame', 'y'") == LINKS
    in_a_variable = con.table("x").to_arrow_table()  # noqa: F841
    assert con.sql("SELECT a_id, b_id FROM er_link('in_a_variable', 'y')").fetchall() == LINKS


def test_a_table_name_is_never_run_as_sql(con):
    for call in ("er_link('x; DROP TABLE y', 'y')", "er_link('x'') UNION FROM y --', 'y')"):
        with pytest.raises(duckdb.CatalogException, match="does not exist"):
            con.execute(f"FROM {call}")


@pytest.mark.parametrize(
    "column",
    [
        *("a", "b", "score", "threshold", "columns", "slot", "record", "position", "job", "x", "labels", "select"),
        *("full name", 'it\'s "quoted"', "a.b", "Größe 名前", "{0} $job %s", " name "),
    ],
)
def test_any_column_name(con, engine, column):
    quoted = '"' + column.replace('"', '""') + '"'
    con.execute(f"CREATE TABLE t AS SELECT id, name AS {quoted}, city FROM x")
    first = con.execute("SELECT a_id, a FROM er_link('t', 'y', columns := [?, 'name'])", [column])
    assert first.fetchall()[0] == (1, {"id": 1, column: "Tomasz Wieczorek", "city": "Bristol"})
    assert engine.a.columns.to_pydict() == {column: ["Tomasz Wieczorek", "Priya Raman", "Margaret Ellison"]}


@pytest.mark.parametrize(
    ("columns", "option", "ids", "evidence"),
    [
        ("order_key, ID, v", "", [20, 21], ["order_key", "v"]),
        ("paid, Order_KEY, customer_id", "", [20, 21], ["paid", "Order_KEY", "customer_id"]),
        ("MONKEY, v, CustomerID", "", [30, 31], ["MONKEY", "v", "CustomerID"]),
        ('"Customer Id", v, w', "", [10, 11], ["Customer Id", "v", "w"]),
        ("paid, valid, turkey", "", [1, 2], ["paid", "valid", "turkey"]),
        ("id, v, w", ", id := 'W'", [30, 31], ["v"]),
        ("id, v, w", ", id := 'v', a_id := 'w'", [30, 31], ["v"]),
        ("id, v_id, w", ", id := ''", [1, 2], ["v_id", "w"]),
        ("id, v, w", ", columns := ['ID', 'w']", [10, 11], ["id", "w"]),
        ("id, v, w", ", columns := 'w'", [10, 11], ["w"]),
        ("id, v, w", ", exclude := ['V']", [10, 11], ["w"]),
        ("id, v, w", ", exclude := ['v'], exact := ['V']", [10, 11], ["v", "w"]),
        ("id, v, w", ", columns := ['v'], align := {'v': 'w'}", [10, 11], ["v", "w"]),
    ],
)
def test_the_id_and_the_evidence(con, engine, columns, option, ids, evidence):
    con.execute(f"CREATE TABLE t AS FROM (VALUES (10, 20, 30), (11, 21, 31)) t({columns})")
    assert [a for a, _ in links(con, f"'t', 't'{option}")] == ids
    assert engine.a.columns.column_names == evidence


@pytest.mark.parametrize(
    "ids",
    [
        [-10, -9, 2, 10],
        [9, 2**64, 2**64 + 1, 2**70],
        [-1.5, 2.0, 10.25, 1e30],
        [Decimal("2.00"), Decimal("2.50"), Decimal("10.00"), Decimal("100.00")],
        [{"shop": "a b", "number": number} for number in range(4)],
        ["", "10", "9", "é"],
        [uuid.UUID(int=number << 120) for number in (1, 16, 127, 200)],
        [datetime.date(2020, month, 1) for month in (1, 2, 10, 11)],
    ],
)
def test_ids_keep_their_type_and_order_the_rows(con, engine, ids):
    rows = ", ".join(f"(${number + 1}, 'row {number}')" for number in (2, 0, 3, 1))
    con.execute(f"CREATE TABLE t AS FROM (VALUES {rows}) t(id, v)", ids)
    con.execute("CREATE TABLE known AS SELECT min(id) AS a_id, max(id) AS b_id, false AS is_match FROM t")
    assert [a for a, _ in links(con, "'t', 't', labels := 'known'")] == ids
    assert engine.a.columns["v"].to_pylist() == [f"row {number}" for number in range(4)]
    assert [list(column) for column in engine.labels] == [[0], [3], [False]]


def test_a_reference_to_an_id_may_have_another_type(con, engine):
    for a_id in ("2.0::DOUBLE", "2.00", "'2'", "2::UTINYINT"):
        links(con, "'x', 'y', labels := 'c'", f"WITH c AS (SELECT 'q' AS B_ID, {a_id} AS a_id, 1 AS is_match)")
        assert [list(column) for column in engine.labels] == [[1], [1], [True]]


def test_values_reach_the_engine_as_text_and_nested_ones_as_json(con, engine):
    con.execute(r"""CREATE TABLE t AS SELECT E'Zoë\t"x"\n' || chr(0) AS s, '' AS e, NULL::DATE AS n, 1.50 AS d,
        ['a, b', NULL] AS l, {k: {j: 1}} AS r, MAP {'k': 'v'} AS m, [1, 2]::INT[2] AS f""")
    links(con, "'t', 't'")
    (row,) = engine.a.columns.to_pylist()
    assert [row[name] for name in "send"] == ['Zoë\t"x"\n\0', "", None, "1.50"]
    assert [json.loads(row[name]) for name in "lrmf"] == [["a, b", None], {"k": {"j": 1}}, {"k": "v"}, [1, 2]]
    assert engine.a.types["l"] == "VARCHAR[]"


def test_every_type_comes_back_unchanged(con, engine):
    con.execute("CREATE TABLE t AS FROM test_all_types()")
    same = "SELECT count_if(a::VARCHAR = t::VARCHAR) FROM er_link('t', 't', id := '') POSITIONAL JOIN t"
    assert con.execute(same).fetchall() == [(3,)]


@pytest.mark.parametrize("setting", ["threads = 4", "threads = 1", "arrow_large_buffer_size = true"])
def test_many_chunks_in_any_order(con, engine, setting):
    con.execute(f"""SET {setting};
        CREATE TABLE t AS SELECT range AS id, if(range % 7 = 0, NULL, 'value ' || range) AS v
        FROM range(130_000) ORDER BY hash(range)""")
    found = con.sql("SELECT a_id, b.v FROM er_link('t', 't')").to_arrow_table()
    expected = con.sql("FROM t ORDER BY id").to_arrow_table()
    assert found.rename_columns(["id", "v"]).equals(expected)
    assert engine.a.columns["v"].equals(expected["v"].cast(pa.string()))


def test_a_thousand_columns(con, engine):
    con.execute(f"CREATE TABLE t AS SELECT {', '.join(f'{number} AS c{number}' for number in range(1000))}")
    assert con.execute("SELECT a.c999 FROM er_link('t', 'y')").fetchall() == [(999,)]
    assert engine.a.columns.num_columns == 1000


def test_loading_changes_nothing_in_the_database(tmp_path):
    path = tmp_path / "shop.db"
    with duckdb.connect(path) as con:
        con.execute("CREATE TABLE t AS SELECT 'Ann Lee' AS name; BEGIN; INSERT INTO t VALUES ('Bo Chen')")
        erduck.load(erduck.load(con))
        con.execute("COMMIT")
    before = path.read_bytes()
    with erduck.connect(path, read_only=True) as con:
        assert con.execute("SELECT id FROM er_dedupe('t')").fetchall() == [(1,), (2,)]
    assert path.read_bytes() == before
    with duckdb.connect(path) as con:
        assert con.execute("FROM duckdb_functions() WHERE function_name LIKE '%er\\_link' ESCAPE '\\'").fetchall() == []


def test_a_name_needs_no_quotes(con):
    assert con.sql("SELECT a_id, b_id FROM er_link(x, main.y)").fetchall() == [(1, "p"), (3, "r")]


def test_a_view_over_a_function_says_what_to_do_and_that_works(con):
    con.sql("CREATE VIEW linked AS SELECT a_id AS id, a.name FROM er_link('x', 'y')")
    with pytest.raises(duckdb.Error, match="name it in a WITH clause"):
        con.sql("FROM er_dedupe('linked')").fetchall()
    assert con.sql("WITH l AS (FROM linked) SELECT a_id, b_id FROM er_link('l', 'y')").fetchall() == [
        (1, "p"),
        (3, "r"),
    ]
