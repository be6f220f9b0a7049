"""er_index_add, er_index_remove and the entities that they keep."""

import duckdb
import pytest

from erduck.indexes import files

ENTITIES = "SELECT id::INT, entity_id FROM er_index_entities('i')"


def add(con, rows):
    return con.sql(f"WITH new AS ({rows}) FROM er_index_add('i', 'new')").fetchall()


def f1(con, query):
    return con.sql(f"WITH e(id, entity_id) AS ({query}) SELECT f1 FROM er_evaluate('e', 'clusters')").fetchall()[0][0]


def on_disk(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_an_index_starts_with_the_entities_of_er_dedupe(people):
    people.sql("CALL er_index('i', 't', entities := true)")
    assert people.sql(ENTITIES).fetchall() == people.sql("SELECT id, entity_id FROM er_dedupe('t')").fetchall()


def test_additions_report_every_change_and_end_near_a_fresh_run(people):
    people.sql("CREATE VIEW old AS FROM t WHERE id < 2000; CALL er_index('i', 'old', entities := true)")
    known = first = dict(people.sql(ENTITIES).fetchall())
    for start in range(2000, 3000, 100):
        changes = add(people, f"FROM t WHERE id BETWEEN {start} AND {start + 99}")
        assert all(previous == known.get(int(id_)) != entity for id_, entity, previous in changes)
        known = known | {int(id_): entity for id_, entity, _ in changes}
        assert dict(people.sql(ENTITIES).fetchall()) == known
    assert len(known) == 3000
    assert sum(known[id_] == entity for id_, entity in first.items()) > 0.98 * len(first)
    assert f1(people, ENTITIES) > f1(people, "SELECT id, entity_id FROM er_dedupe('t')") - 0.015
    assert 1 < people.sql("SELECT segments FROM er_indexes()").fetchall()[0][0] <= 6
    assert add(people, "FROM t") == []


@pytest.mark.parametrize("others", [0, 1500], ids=["fitted again", "in segments"])
def test_a_changed_row_moves_and_a_removed_one_leaves_the_disk(con, home, others):
    con.sql(f"""
        CREATE TABLE t AS SELECT range + 10 AS id, md5(range::TEXT)[:7] || ' ' || md5(range::TEXT)[9:16] AS name,
                                 md5(range::TEXT)[17:] || '@example.com' AS email FROM range({others});
        INSERT INTO t VALUES
            (1, 'Margaret Ellison', 'm.ellison@example.com'), (2, 'Tomasz Wieczorek', 'tw@example.org'),
            (3, 'Margret Ellison', 'm.ellison@example.com'), (4, 'Quillon Zybrandt', 'qz@example.net');
        CALL er_index('i', 't', entities := true)""")
    before = dict(con.sql(ENTITIES).fetchall())
    assert before[1] == before[3]
    assert add(con, "SELECT 'Tomas Wieczorek' AS NAME, 3 AS id, 'tw@example.org' AS email") == [
        ("3", before[2], before[1])
    ]
    add(con, "SELECT 4 AS id, 'Xanthe Vorobiev' AS name, 'xv@example.net' AS email")
    asked = "WITH q AS (SELECT ? AS name) SELECT b_id FROM er_lookup('q', 'i')"
    assert [con.execute(asked, [name]).fetchall() for name in ("Quillon Zybrandt", "Xanthe Vorobiev")] == [[], [("4",)]]
    assert b"Vorobiev" in on_disk(home)

    remove = "WITH gone AS (SELECT unnest([4, 99999]) AS id) SELECT id, entity_id FROM er_index_remove('i', 'gone')"
    assert [con.sql(remove).fetchall() for _ in range(2)] == [[("4", None)]] * 2
    assert con.execute(asked, ["Xanthe Vorobiev"]).fetchall() == []
    for word in ("Vorobiev", "Zybrandt"):
        assert word.encode() not in on_disk(home) and word.lower().encode("utf-16-le") not in on_disk(home)
    assert con.sql("SELECT rows FROM er_indexes()").fetchall() == [(others + 3,)]


def test_an_index_may_start_and_end_empty(people):
    people.sql("CREATE VIEW none AS FROM t LIMIT 0; CALL er_index('i', 'none', entities := true)")
    found = "WITH q AS (FROM t WHERE id = 5) SELECT b_id FROM er_lookup('q', 'i')"
    assert people.sql(found).fetchall() == []
    assert len(add(people, "FROM t WHERE id < 50")) == 50
    assert people.sql(found).fetchall() == [("5",)]
    assert len(people.sql("FROM er_index_remove('i', 't')").fetchall()) == 50
    assert people.sql(ENTITIES).fetchall() == people.sql(found).fetchall() == []


def test_rules_and_labels_hold_for_added_rows(con):
    con.sql("""
        CREATE TABLE t AS FROM (VALUES (1, 'Lumen Bakery', 'York', 'A1'), (2, 'Harwick Engineering', 'Leeds', 'B2'),
                                       (3, 'Harwick Engineering Ltd', 'Leeds', NULL)) t(id, name, town, vat);
        CREATE TABLE labels AS SELECT 2 AS a_id, 3 AS b_id, false AS is_match;
        CALL er_index('i', 't', entities := true, labels := 'labels', agree := ['vat'], identify := ['vat'])""")
    add(con, "FROM (VALUES (4, 'Lumen Bakery', 'York', 'Z9'), (5, 'Renamed', 'Hull', 'B2')) t(id, name, town, vat)")
    entity = dict(con.sql(ENTITIES).fetchall())
    assert entity[1] != entity[4] and entity[5] == entity[2] != entity[3]


def test_new_entities_never_share_an_id(people):
    people.sql("CALL er_index('i', 't', entities := true)")
    empty = "SELECT {} AS id, if(false, COLUMNS(* EXCLUDE (id)), NULL) FROM t LIMIT 1"
    empty = empty.replace("NULL)", 'NULL) AS "\\0"')
    assert len({add(people, empty.format(id_))[0][1] for id_ in (5001, 5002)}) == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("SELECT 9 AS id, 'x' AS name", "lacks the column 'town'"),
        ("SELECT 9 AS id, 'x' AS name, 'y' AS town, 'z' AS fax", "has no column 'fax'"),
        ("SELECT 'x' AS name, 'y' AS town", "are in the column 'id'"),
    ],
)
def test_rows_of_another_shape_are_refused(con, rows, message):
    con.sql("CREATE TABLE t AS SELECT 1 AS id, 'Lumen' AS name, 'York' AS town; CALL er_index('i', 't')")
    with pytest.raises(duckdb.Error, match=message):
        add(con, rows)
    assert con.sql("SELECT rows FROM er_indexes()").fetchall() == [(1,)]


def test_removal_takes_the_ids_from_the_indexs_own_column(con):
    con.sql("""CREATE TABLE t AS SELECT range AS customer_id, md5(range::TEXT) AS name FROM range(10);
               CALL er_index('i', 't')""")

    def removed(columns, options=""):
        return con.sql(
            f"WITH gone AS (SELECT {columns}) SELECT id FROM er_index_remove('i', 'gone'{options})"
        ).fetchall()

    assert removed("unnest([1, 2]) AS id, unnest([8.0, 9.0]) AS Customer_ID") == [("8",), ("9",)]
    for column in ("store_id", "id", "name"):
        with pytest.raises(duckdb.Error, match="are in the column 'customer_id'"):
            removed(f"7 AS {column}")
    assert removed("6 AS who, 7 AS customer_id", ", id := 'who'") == [("6",)]
    assert con.sql("SELECT rows FROM er_indexes()").fetchall() == [(7,)]


def test_a_statement_that_failed_after_its_change_can_be_repeated(people):
    people.sql("""CREATE VIEW old AS FROM t WHERE id < 2000; CALL er_index('i', 'old', entities := true);
                  CREATE VIEW new AS FROM t WHERE id BETWEEN 2000 AND 2099; CREATE VIEW gone AS FROM t WHERE id < 30;
                  CREATE TABLE log (id TEXT, entity_id BIGINT CHECK (false), previous_id BIGINT)""")
    for call in ("er_index_add('i', 'new')", "er_index_remove('i', 'gone')"):
        before = dict(people.sql(ENTITIES).fetchall())
        with pytest.raises(duckdb.ConstraintException):
            people.sql(f"INSERT INTO log FROM {call}")
        after = dict(people.sql(ENTITIES).fetchall())
        changes = {(str(n), after.get(n), before.get(n)) for n in before | after if after.get(n) != before.get(n)}
        add(people, f"FROM t WHERE id = {len(before) + 500}")
        assert set(people.sql(f"FROM {call}").fetchall()) == changes != set()


def test_a_removed_person_leaves_the_sample_the_labels_and_the_receipts(con, home):
    con.sql("""
        CREATE TABLE t AS SELECT 'key' || range AS id, md5(range::TEXT)[:7] || ' ' || md5(range::TEXT)[9:16] AS name,
                                 'town ' || range % 7 AS town FROM range(1500);
        CREATE TABLE q AS SELECT id, name AS who, town AS place FROM t LIMIT 200;
        INSERT INTO t VALUES ('zybrandt@example.org', 'Quillon Zybrandt', 'town 1');
        INSERT INTO q VALUES ('x', 'ZYBRANDT, Quilon', NULL), ('y', 'Xanthe Vorobiev', 'town 2');
        CREATE TABLE l(a_id, b_id, is_match) AS VALUES ('y', 'zybrandt@example.org', true), ('key1', 'key1', true);
        CALL er_index('i', 't', queries := 'q', labels := 'l')""")
    add(con, "SELECT 'zybrandt@example.org' AS id, 'Quillon Ashgrove' AS name, 'town 3' AS town")
    con.sql("WITH gone AS (SELECT 'zybrandt@example.org' AS id) FROM er_index_remove('i', 'gone')").fetchall()
    assert [word for word in (b"zybrandt", b"vorobiev", b"ashgrove") if word in on_disk(home).lower()] == []
    facts = files.read_facts("i")
    assert [len(files.read_rows("i", facts, file)) for file in (facts.queries, facts.labels)] == [200, 1]


def test_ids_of_any_text_can_be_added_listed_and_removed(con):
    con.sql("CREATE TABLE t AS SELECT 10 AS id, 'Lumen Bakery' AS name; CALL er_index('i', 't', entities := true)")
    listed = "SELECT list(id) FROM er_index_entities('i')"
    for name in ("Tessaly Motors", "Norvik Shipping"):
        add(con, f"SELECT unnest(['', 'x9']) AS id, unnest(['{name}', 'Harwick']) AS name")
        assert con.sql(listed).fetchall() == [(["", "10", "x9"],)]
    assert con.sql("WITH gone AS (SELECT '' AS id) SELECT id FROM er_index_remove('i', 'gone')").fetchall() == [("",)]
    assert con.sql(listed).fetchall() == [(["10", "x9"],)]


@pytest.mark.parametrize("others", [0, 1500], ids=["fitted again", "in segments"])
def test_rows_that_a_removed_one_kept_apart_are_joined(con, others):
    con.sql(f"""
        CREATE TABLE t AS SELECT range + 10 AS id, md5(range::TEXT) AS name, NULL::TEXT AS vat,
                                 range || '@b.org' AS mail FROM range({others});
        INSERT INTO t VALUES (1, 'Lumen Bakery', 'A1', 'desk@a.org'), (2, 'Tessaly Motors', NULL, 'desk@a.org'),
                             (3, 'Norvik Shipping', 'B2', 'desk@a.org');
        CALL er_index('i', 't', entities := true, agree := ['vat'], identify := ['mail'])""")
    entity = dict(con.sql(ENTITIES).fetchall())
    assert entity[1] == entity[2] != entity[3]
    con.sql("WITH gone AS (SELECT 1 AS id) FROM er_index_remove('i', 'gone')").fetchall()
    entity = dict(con.sql(ENTITIES).fetchall())
    assert entity[2] == entity[3]
