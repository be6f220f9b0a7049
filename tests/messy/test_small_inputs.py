"""First tries are tiny, and have too few rows to draw statistics from."""

import pytest
from samples import clusters, create, links, people


def create_names(con, table, names):
    create(con, table, [{"name": name} for name in names])


def test_no_rows(con):
    create(con, "a", people(5))
    con.execute("CREATE TABLE b AS FROM a LIMIT 0")
    assert links(con) == links(con, "'b', 'a'") == links(con, "'b', 'b'") == set()
    assert con.sql("FROM er_dedupe('b')").fetchall() == []


def test_one_row(con):
    create(con, "t", people(1))
    assert con.sql("SELECT id FROM er_dedupe('t')").fetchall() == [(0,)]
    assert links(con, "'t', 't'") == {(0, 0)}


def test_one_row_against_a_stranger(con):
    create(con, "a", people(5)[:1])
    create(con, "b", people(5)[1:2])
    assert links(con) == set()


@pytest.mark.parametrize("rows", [2, 5, 200])
def test_one_row_is_found_among_others(con, rows):
    create(con, "a", people(200)[:rows])
    create(con, "b", [people(200)[1] | {"phone": None}])
    assert links(con) == links(con, "'b', 'a'") == {(1, 1)}


@pytest.mark.parametrize("seed", range(3))
def test_five_unrelated_people_are_five_entities(con, seed):
    create(con, "t", people(5, seed))
    assert con.sql("SELECT count(DISTINCT entity_id) FROM er_dedupe('t')").fetchall() == [(5,)]


def test_only_nulls(con):
    con.execute("CREATE TABLE t AS SELECT range AS id, NULL::VARCHAR AS name FROM range(3)")
    assert con.sql("SELECT count(DISTINCT entity_id) FROM er_dedupe('t')").fetchall() == [(3,)]
    assert links(con, "'t', 't'") == set()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (["Harwick Engineering Ltd", "Lumen Bakery"], ["Tessaly Motors", "HARWICK ENGINEERING LIMITED"]),
        (["Acme Corp.", "Globex Inc"], ["Initech Inc", "ACME Corporation"]),
        (["Jonathan Smith", "Mary Jones"], ["Peter Brown", "Smith, Jonathon"]),
        (["Müller & Söhne GmbH", "Bäckerei Lang GmbH"], ["Autohaus Krause GmbH", "Mueller und Soehne GmbH"]),
        (["12 Larch Avenue, Leeds", "7 Mill Road, Derby"], ["90 Mill Road, Stroud", "12 Larch Ave Leeds"]),
        (["Sony WH-1000XM4 Headphones", "Canon EOS R6"], ["Nikon Z6 II", "Sony WH1000XM4 wireless headphones"]),
        (["北京华信科技有限公司", "上海明达贸易有限公司"], ["广州南方食品有限公司", "北京华信科技公司"]),
    ],
    ids=lambda names: names[0],
)
def test_two_names_against_two_give_one_link(con, a, b):
    create_names(con, "a", a)
    create_names(con, "b", b)
    create_names(con, "t", a + b)
    assert links(con) == {(1, 2)}
    assert clusters(con) == {frozenset({1, 4})}


def test_a_short_contact_list(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES
            (1, 'John Smith', 'john.smith@example.com', 'London'),
            (2, 'Jon Smith', 'john.smith@example.com', 'London'),
            (3, 'Jane Smith', 'jane.s@example.org', 'London'),
            (4, 'Robert Brown', 'rbrown@example.net', 'Leeds'),
            (5, 'Bob Brown', 'rbrown@example.net', NULL),
            (6, 'Alice Wong', 'alice@example.com', 'Bristol')
        ) v(id, name, email, city)
    """)
    assert clusters(con) == {frozenset({1, 2}), frozenset({4, 5})}


@pytest.mark.parametrize("rows", [2, 3])
def test_a_table_of_one_entity(con, rows):
    versions = [people(1)[0], people(1)[0] | {"id": 1, "phone": None}, people(1)[0] | {"id": 2, "street": "Unit 4"}]
    create(con, "t", versions[:rows])
    assert clusters(con) == {frozenset(range(rows))}


def test_six_names_repeated_100_000_times_are_six_entities(con):
    names = ["Ada Lovelace", "Alan Turing", "Grace Hopper", "Edsger Dijkstra", "Barbara Liskov", "Donald Knuth"]
    con.execute("CREATE TABLE t AS SELECT $1[1 + range % 6] AS name FROM range(600000)", [names])
    query = "SELECT count(*), count(DISTINCT record.name) FROM er_dedupe('t') GROUP BY entity_id"
    assert con.sql(query).fetchall() == [(100_000, 1)] * 6


def test_a_relative_is_no_match_for_a_full_name_in_another_table(con):
    con.execute("""
        CREATE TABLE a AS FROM (VALUES
            (1, 'Margaret', 'Okafor', '14 Larch Avenue, Leeds', '0113 496 0172'),
            (2, 'Thomas', 'Whitcombe', '61 Abbey Street, Reading', '0118 496 0310'),
            (3, 'Aoife', 'Brennan', '9 Tollgate Lane, Cardiff', '029 2018 0644')
        ) t(id, first_name, last_name, address, phone);
        CREATE TABLE b AS FROM (VALUES
            (1, 'OKAFOR, MARGRET', '14 Larch Ave, Leeds', '01134960172'),
            (2, 'WHITCOMBE, TOM', '61 Abbey St, Reading', '01184960310'),
            (3, 'BRENNAN, CIARAN', '9 Tollgate Ln, Cardiff', '02920180644')
        ) t(id, holder, billed_at, telephone)
    """)
    assert links(con) == links(con, "'b', 'a'") == {(1, 1), (2, 2)}
