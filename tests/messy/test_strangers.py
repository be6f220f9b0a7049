"""Rows that have something in common, but are not the same thing, stay apart."""

import datetime
import random

import pytest
from samples import (
    JOBS,
    ROWS,
    TRUTH,
    clusters,
    companies,
    create,
    create_customers,
    create_overlapping,
    faker,
    gadgets,
    links,
    people,
    rewrite,
)

PLACEHOLDERS = ["", " ", "N/A", "unknown", "-", "?", "NULL", "none", "0000000000", "999-999-9999", "1900-01-01"]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_rows_of_placeholders_stay_single(con, placeholder, job):
    create_customers(con)
    for table, start in (("a", 1000), ("b", 2000)):
        rewrite(con, table, "id, COLUMNS(* EXCLUDE (id))::VARCHAR")
        con.execute(f"INSERT INTO {table} SELECT range{', $1' * 9} FROM range({start}, {start + 2})", [placeholder])
    assert job(con) == TRUTH


@pytest.mark.parametrize("job", JOBS)
def test_placeholders_do_not_vouch_for_people_with_one_surname(con, job):
    create_customers(con)
    for table, number, name in (("a", 1000, "Joan"), ("b", 2000, "John")):
        con.execute(
            f"INSERT INTO {table} VALUES (?, ?, 'Smith', '1900-01-01', 'unknown', 'N/A', '', '00000', ?, 'none')",
            [number, name, "0000000000"],
        )
    assert job(con) == TRUTH


@pytest.mark.parametrize("job", JOBS)
def test_rows_with_next_to_no_evidence_stay_single(con, job):
    create_customers(con)
    for table, start in (("a", 1000), ("b", 2000)):
        con.execute(f"INSERT INTO {table} (id) FROM range({start}, {start + 3})")
        con.execute(f"INSERT INTO {table} (id, state) VALUES ({start + 3}, 'TX')")
        con.execute(f"INSERT INTO {table} (id, first_name) VALUES ({start + 4}, 'Michael')")
    assert job(con) == TRUTH


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("every", [2, 10, 50])
def test_a_switchboard_joins_nobody(con, every, job):
    office = {"phone": "2125550100", "street": "1 Corporate Plaza", "email": "info@head-office.example"}
    rows = [row | office if row["id"] % every == 0 else row for row in people(2 * ROWS)]
    create_overlapping(con, rows)
    for table in "ab":
        rewrite(con, table, "id, first_name, last_name, street, phone, email")
    found = job(con)
    assert not [pair for pair in found - TRUTH if pair[0] % every == pair[1] % every == 0]
    assert len(found ^ TRUTH) <= 0.05 * len(TRUTH)


def test_shared_values_do_not_chain_rows_together(con):
    rows = people(400)
    chain = [
        {
            "id": number,
            "name": "{first_name} {last_name}".format(**row),
            "phone": rows[number // 2 * 2]["phone"],
            "street": rows[(number + 1) // 2 * 2 - 1]["street"],
        }
        for number, row in enumerate(rows)
    ]
    create(con, "t", chain)
    assert sum(map(len, clusters(con))) <= 2


def households(count, size):
    """Relatives have their own first names, birth dates and mailboxes."""
    rows, fake = people(count), faker(5)
    members = []
    for row in rows:
        head = rows[row["id"] % (count // size)]
        first = fake.unique.first_name()
        members.append(head | {"id": row["id"], "first_name": first, "born": row["born"], "email": row["email"]})
    return members


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("columns", ["*", "* EXCLUDE (email)", "* EXCLUDE (email, born)"])
def test_members_of_a_household_stay_apart(con, columns, job):
    create_overlapping(con, households(300, 2))
    for table in "ab":
        rewrite(con, table, columns)
    found = job(con)
    assert len(found - TRUTH) <= 1
    assert len(found & TRUTH) >= 0.95 * len(TRUTH)


@pytest.mark.parametrize("size", [2, 4])
def test_a_register_of_households_has_no_duplicates(con, size):
    create(con, "t", households(400, size))
    assert sum(map(len, clusters(con))) <= 2


def test_one_family_among_strangers_stays_apart(con):
    rows = people(30)
    spouse = rows[0] | {"id": 30, "first_name": "Ingrid", "born": datetime.date(1971, 2, 3), "email": None}
    create(con, "t", [*rows, spouse])
    assert clusters(con) == set()


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    ("a_columns", "b_columns"),
    [
        (
            "format('{} {}GB {}', model, gb, colour) AS title",
            "format('{} - {}, {} GB', upper(model), colour, gb) AS title",
        ),
        ("model, gb || ' GB' AS storage, colour", "model || ' smartphone' AS model, gb || 'GB' AS storage, colour"),
    ],
    ids=["titles", "columns"],
)
def test_variants_of_a_product_stay_apart(con, a_columns, b_columns, job):
    rows = random.Random(0).sample(gadgets(), 90)
    create(con, "a", rows[:60])
    create(con, "b", rows[30:])
    rewrite(con, "a", f"id, {a_columns}")
    rewrite(con, "b", f"id, {b_columns}")
    found = job(con)
    assert found <= {(row["id"], row["id"]) for row in rows[30:60]}
    # In one table where no two rows are written alike, nothing shows that the added noun means nothing.
    assert len(found) >= (20 if job is not links and "smartphone" in b_columns else 30)


def test_two_sizes_of_one_phone_are_not_linked(con):
    create(con, "a", [{"id": 1, "title": "Norvik Aero 13 64 GB Black"}, {"id": 2, "title": "Halden Kettle 1.7 L"}])
    create(con, "b", [{"id": 1, "title": "Norvik Aero 13 128 GB Black"}, {"id": 2, "title": "Halden kettle, 1.7L"}])
    assert links(con) == {(2, 2)}


UNRELATED = {
    "people": (people, "*"),
    "names and birth dates": (people, "id, first_name, last_name, born"),
    "names and cities": (people, "id, first_name || ' ' || last_name AS name, city, state"),
    "addresses": (people, "id, street, city, zip"),
    "companies": (companies, "*"),
}


@pytest.mark.parametrize("rows", [20, 200, 1000])
@pytest.mark.parametrize("kind", UNRELATED)
def test_tables_with_nothing_in_common_have_next_to_no_matches(con, kind, rows):
    make, columns = UNRELATED[kind]
    for table, part in (("a", make(2000)[:rows]), ("b", make(2000)[-rows:])):
        create(con, table, part)
        rewrite(con, table, columns)
    assert len(links(con)) <= rows // 200
    assert sum(map(len, clusters(con, "'a'"))) <= rows // 200


def test_tables_about_different_things_have_next_to_no_matches(con):
    create(con, "a", people(2000)[:400])
    create(con, "b", companies(2000)[:400])
    create(con, "c", gadgets())
    assert len(links(con)) <= 2
    assert links(con, "'a', 'c'") == set()


@pytest.mark.parametrize(
    "variants",
    [
        [("Rocky II", 1979), ("Rocky III", 1982)],
        [("Dune", 1984), ("Dune", 2021)],
        [("Norvik T-shirt size M", None), ("Norvik T-shirt size L", None)],
        [("AA battery 4 pack", None), ("AAA battery 4 pack", None)],
        [("Halden Cola Zero 330ml", None), ("Halden Cola Zero 500 ml", None)],
    ],
    ids=lambda variants: variants[0][0],
)
def test_sequels_remakes_and_sizes_stay_apart_in_a_tiny_table(con, variants):
    rows = [("The Glass Harbour", 1999), ("Glass Harbour, The", 1999), ("Winter Orchard", 2004), *variants]
    create(con, "t", [{"title": title, "released": year} for title, year in rows])
    assert clusters(con) == {frozenset({1, 2})}


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("name", ["Ananya Iyer", "Vikram Iyer", "Farhan Qureshi", "Oluwaseun Adeyemi"]),
        ("patient", ["Tamatea Ngata", "Hinewai Ngata", "Eilif Brekke", "Zsofi Kerekes"]),
        ("name", ["王伟", "王芳", "李娜", "张强"]),
    ],
)
def test_relatives_stay_apart_whatever_their_language(con, column, names):
    homes = [("12 Canal Road", "9876501234"), ("12 Canal Rd", "9876501234"), ("12 Canal Road", "9876501234")]
    homes += [("3 Hill Street", "9811122233"), ("5 Broad Lane", "8031234567")]
    rows = zip([names[0], *names], homes, strict=True)
    create(con, "t", [{column: name, "street": street, "phone": phone} for name, (street, phone) in rows])
    assert clusters(con) == {frozenset({1, 2})}
