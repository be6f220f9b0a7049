"""er_index_add, er_index_remove and the entities that they keep."""

import duckdb
import pytest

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
    assert [con.sql(remove).fetchall() for _ in range(2)] == [[("4", None)], []]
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
