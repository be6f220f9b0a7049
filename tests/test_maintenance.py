"""Labels, lasting ids and many sources, through SQL and with the real matcher."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from erduck.generators import dedupe_task


@pytest.fixture
def people(con):
    rows, clusters = dedupe_task("people", 600, seed=3, duplicate_share=0.4, noise=0.5)
    con.register("generated", rows.add_column(0, "id", pa.array(range(len(rows)))))
    con.register("truth", pa.table({"id": np.arange(len(rows)), "cluster": clusters}))
    con.sql("CREATE TABLE people AS FROM generated")
    return con


@pytest.fixture
def sources(con):
    con.sql("""
        CREATE TABLE crm AS FROM (VALUES (1, 'Harwick Engineering Ltd', 'Leeds'), (2, 'Lumen Bakery', 'York'),
                                         (3, 'Pennine Cycle Works', 'Skipton')) t(id, name, town);
        CREATE TABLE billing AS FROM (VALUES ('1', 'Hull', 'Tessaly Motors'),
                                             ('x', 'LEEDS', 'HARWICK ENGINEERING LIMITED')) t(ref, city, company);
        CREATE TABLE web AS FROM (VALUES ('00000000-0000-0000-0000-000000000007'::UUID, 'Lumen Bakery', 'York'),
                                         ('00000000-0000-0000-0000-000000000008'::UUID, 'Harwick Engineering', 'Leeds')
                                 ) t(visitor_id, shop, place)""")
    return con


RESOLVE = "er_resolve(['crm', 'billing', 'web'], names := ['c', 'b', 'w'], ids := [NULL, 'ref', NULL] {})"


def groups(con, result):
    return sorted(
        names
        for (names,) in con.sql(f"""
        SELECT string_agg(source || id[-1], ' ' ORDER BY source, id) FROM {result} GROUP BY entity_id""").fetchall()
    )


def one(con, query):
    return con.sql(query).fetchall()[0][0]


def test_labels_overrule_the_matcher(people):
    people.sql("""
        CREATE TABLE before AS FROM er_dedupe('people');
        CREATE TABLE labels AS
        (SELECT min(id) AS a_id, max(id) AS b_id, false AS is_match FROM before GROUP BY entity_id HAVING count(*) > 2
         ORDER BY 1 LIMIT 3)
        UNION ALL SELECT min(id), max(id), true FROM before WHERE score IS NULL""")
    obeyed = people.sql("""
        WITH after AS MATERIALIZED (FROM er_dedupe('people', labels := 'labels'))
        SELECT is_match = (x.entity_id = y.entity_id)
        FROM labels JOIN after x ON x.id = a_id JOIN after y ON y.id = b_id""")
    assert obeyed.fetchall() == [(True,)] * 4


def test_link_labels_use_the_users_ids(sources, capfd):
    sources.sql(
        "CREATE TABLE labels AS FROM (VALUES (1, 'x', false), (3, '1', true), (9, 'x', true)) t(a_id, b_id, is_match)"
    )
    query = "SELECT a_id, b_id, score FROM er_link('crm', 'billing', b_id := 'ref', labels := 'labels')"
    assert sources.sql(query).fetchall() == [(3, "1", 1.0)]
    assert "skipped 1 of 3 labels" in capfd.readouterr().err
    sources.sql("INSERT INTO labels VALUES (1, '1', true), (3, 'x', true)")
    with pytest.raises(
        duckdb.Error, match="a_id '1' matches b_id '1', b_id '1' matches a_id '3', a_id '3' matches b_id 'x'"
    ):
        sources.sql(query).fetchall()


def test_entities_keep_their_ids_as_rows_arrive_and_leave(people):
    people.sql("""
        CREATE TABLE nothing (id BIGINT, entity_id BIGINT);
        CREATE VIEW monday_rows AS FROM people WHERE id >= 60;
        CREATE VIEW tuesday_rows AS FROM people WHERE id < 570;
        CREATE TABLE monday AS FROM er_dedupe('monday_rows', previous := 'nothing');
        CREATE TABLE tuesday AS FROM er_dedupe('tuesday_rows', previous := 'monday')""")
    assert one(people, "SELECT count(previous_id) FROM monday") == 0
    assert one(people, "SELECT avg((entity_id = previous_id)::INT) FROM tuesday") >= 0.95
    assert one(
        people,
        """SELECT bool_and(t.previous_id IS NOT DISTINCT FROM m.entity_id)
                          FROM tuesday t LEFT JOIN monday m USING (id)""",
    )
    strangers = (
        """SELECT entity_id FROM tuesday GROUP BY 1 HAVING NOT coalesce(bool_or(entity_id = previous_id), false)"""
    )
    assert len(people.sql(strangers).fetchall()) > 10
    assert people.sql(f"({strangers}) INTERSECT SELECT entity_id FROM monday").fetchall() == []


def test_a_previous_table_of_other_rows_is_noticed(people, capfd):
    people.sql(
        "WITH other AS (SELECT 'k' AS id, 1 AS entity_id) FROM er_dedupe('people', previous := 'other')"
    ).fetchall()
    assert "none of the 1 previous rows" in capfd.readouterr().err


def test_resolve_joins_sources_with_other_columns_and_id_types(sources):
    assert groups(sources, RESOLVE.format("")) == ["b1", "bx c1 w8", "c2 w7", "c3"]
    assert sources.sql("FROM er_resolve(['crm'])").columns == ["source", "id", "entity_id", "score"]


def test_resolve_takes_labels_and_previous_by_source(sources):
    sources.sql(f"""
        CREATE TABLE first AS FROM {RESOLVE.format("")};
        CREATE TABLE labels AS FROM (VALUES ('c', '3', 'b', '1', true), ('c', '2', 'w', (SELECT min(id) FROM first),
            false)) t(a_source, a_id, b_source, b_id, is_match);
        CREATE TABLE second AS FROM {RESOLVE.format(", labels := 'labels', previous := 'first'")}""")
    assert groups(sources, "second") == ["b1 c3", "bx c1 w8", "c2", "w7"]
    changed = "SELECT source || id[-1] FROM second WHERE entity_id <> previous_id ORDER BY 1"
    assert sources.sql(changed).fetchall() == [("b1",), ("w7",)]
    sources.sql("INSERT INTO labels VALUES ('b', '1', 'c', '3', false)")
    with pytest.raises(duckdb.Error, match="'b: 1' matches 'c: 3', but 'b: 1' is labelled as not matching 'c: 3'"):
        groups(sources, RESOLVE.format(", labels := 'labels'"))


def test_resolve_on_parts_is_as_good_as_dedupe_on_the_whole(people):
    columns = people.sql("FROM people").columns[1:]
    for part in range(3):
        renamed = ", ".join(f'"{name}" AS p{part}_{number}' for number, name in enumerate(columns[::-1]))
        people.sql(f"CREATE TABLE part{part} AS SELECT id, {renamed} FROM people WHERE id % 3 = {part}")
    whole, parts = (
        one(people, f"WITH found AS (SELECT id, entity_id FROM {call}) SELECT f1 FROM er_evaluate('found', 'truth')")
        for call in ("er_dedupe('people')", "er_resolve(['part0', 'part1', 'part2'])")
    )
    assert whole > 0.8
    assert parts == pytest.approx(whole, abs=0.02)


def test_resolve_with_empty_sources(sources):
    sources.sql("DELETE FROM billing")
    assert groups(sources, RESOLVE.format("")) == ["c1 w8", "c2 w7", "c3"]
    assert sources.sql("FROM er_resolve(['billing'])").fetchall() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("['crm', 'crm']", "Two sources are called 'crm'"),
        ("['crm', 'web'], names := ['one']", "it has 1 for 2 tables"),
        ("['crm', 'billing'], previous := 'earlier'", "previous := needs real ids.*'billing'"),
    ],
)
def test_resolve_names_mistakes(sources, arguments, message):
    sources.sql("CREATE TABLE earlier (source TEXT, id TEXT, entity_id BIGINT)")
    with pytest.raises(duckdb.Error, match=message):
        sources.sql(f"FROM er_resolve({arguments})").fetchall()
