"""Columns that say nothing, and columns cut in other ways, leave the matches as they are."""

import pytest
from samples import (
    JOBS,
    ROWS,
    TRUTH,
    create_customers,
    create_overlapping,
    link_scores,
    links,
    people,
    rewrite,
    stacked_links,
)

# `position` is the row's place in its own table and `side` is that table's name.
IDLE_COLUMNS = {
    "all null": "NULL::VARCHAR",
    "constant": "'active'",
    "row counter": "position",
    "offset row counter": "position + 5000",
    "prefixed row counter": "'R-' || lpad(position::VARCHAR, 6, '0')",
    "link to the row": "'https://crm2.example.org/people/' || side || '/' || position",
    "one load time": "TIMESTAMP '2024-03-01 02:00:00' + to_days(ascii(side))",
    "running load time": "TIMESTAMP '2024-03-01 02:00:00' + to_days(ascii(side)) + to_milliseconds(position * 37)",
    "load time by the second": "TIMESTAMP '2024-03-01 02:00:00' + to_days(ascii(side)) + to_seconds(position // 7)",
    "uuid": "md5(side || position)::UUID",
    "hash": "sha256(side || position)",
    "random integer": "hash(side || position)",
    "random token": "to_base64(unhex(md5(side || position)))[:14]",
    "case-sensitive key": "'a0X5e00' || ascii(side) || 'Lm' || chr((65 + position // 52)::INT) "
    "|| chr((65 + position % 26 + position // 26 % 2 * 32)::INT)",
    "serial with a year": "'DOC-2024-' || lpad((3 * position + ascii(side))::VARCHAR, 6, '0')",
    "link with a uuid": "'https://crm.example.org/r/' || md5(side || position)::UUID",
    "blob": "unhex(md5((position % 50)::VARCHAR))",
    "source tag": "'system ' || side",
}


def add_column(con, expression):
    for table in "ab":
        rewrite(con, table, f"*, row_number() OVER () AS position, '{table}' AS side")
        rewrite(con, table, f"* EXCLUDE (position, side), {expression} AS extra")


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("kind", IDLE_COLUMNS)
def test_a_column_that_says_nothing_changes_no_match(con, kind, job):
    create_customers(con)
    for table in "ab":  # with little else to go on, any weight on the idle column shows
        rewrite(con, table, "id, first_name, last_name, city")
    clean = job(con)
    assert len(clean & TRUTH) > 80
    add_column(con, IDLE_COLUMNS[kind])
    assert job(con) == clean


@pytest.mark.parametrize(
    "key", ["md5(id::VARCHAR)::UUID AS token", "'https://shop.example.org/people/' || 7 * id AS page"]
)
def test_a_key_that_both_tables_share_is_evidence(con, key):
    create_customers(con)
    for table in "ab":
        rewrite(con, table, f"id, first_name[1] AS initial, {key}")
    assert links(con) == TRUTH


def test_a_key_that_one_table_repeats_in_another_letter_case_is_evidence(con):
    create_customers(con)
    rewrite(con, "a", "id, first_name[1] AS initial, state, 'k' || md5(id::VARCHAR)[:11] AS account_key")
    rewrite(con, "b", "id, first_name[1] AS initial, state, 'K' || upper(md5(id::VARCHAR)[:11]) AS account_key")
    assert stacked_links(con) == TRUTH


def test_a_serial_that_the_other_table_quotes_is_compared(con):
    create_customers(con)
    serial = "'DOC-2024-' || lpad((7 * id)::VARCHAR, 6, '0')"
    rewrite(con, "a", f"id, first_name[1] AS initial, {serial} AS document")
    rewrite(con, "b", f"id, first_name[1] AS initial, 'payment for ' || {serial} AS memo")
    assert con.sql("SELECT ignored FROM er_columns('a', 'b') WHERE a_column = 'document'").fetchall() == [(None,)]


REST = "born, street, city, state, zip, phone, email"
PERSON = "{'first': first_name, 'last': last_name}"
HOME = "{'street': street, 'city': city, 'state': state, 'zip': zip}"
LAYOUTS = {
    "full name": f"concat_ws(' ', first_name, last_name) AS name, {REST}",
    "surname first": f"concat_ws(', ', last_name, first_name) AS name, {REST}",
    "one address": "first_name, last_name, born, concat_ws(', ', street, city, state, zip) AS address, phone, email",
    "one column": "concat_ws(' ', first_name, last_name, street, city, state, zip, phone, email) AS everything",
    "structs": f"{PERSON} AS person, born, {HOME} AS home, phone, email",
    "lists": "[first_name, last_name] AS names, born, [street, city, state, zip] AS lines, [phone, email] AS contacts",
    "map": "first_name, last_name, born, street, city, state, zip, MAP {'tel': phone, 'mail': email} AS contacts",
    "json": f"to_json({{'person': {PERSON}, 'born': born, 'homes': [{HOME}], 'tel': phone, 'mail': email}}) AS doc",
    "json as text": f"to_json({PERSON})::VARCHAR AS person, {REST}",
    "meaningless names": "phone c1, city c2, last_name c3, zip c4, born c5, first_name c6, street c7",
    "misleading names": f"first_name AS last_name, last_name AS first_name, {REST}",
}


@pytest.mark.parametrize("arguments", ["'a', 'b'", "'b', 'a'"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_layout_gives_the_same_matches(con, layout, arguments):
    create_customers(con)
    rewrite(con, "b", f"id, {LAYOUTS[layout]}")
    assert links(con, arguments) == TRUTH


@pytest.mark.parametrize("layout", ["structs", "lists", "json"])
def test_nested_values_are_deduplicated_like_flat_ones(con, layout):
    create_customers(con)
    for table in "ab":
        rewrite(con, table, f"id, {LAYOUTS[layout]}")
    assert stacked_links(con) == TRUTH


EITHER = "IF(heads, phone, NULL) AS phone, IF(heads, NULL, phone) AS mobile"
BOTH = "IF(heads, phone, other) AS phone, IF(heads, other, phone) AS mobile"


@pytest.mark.parametrize(
    ("job", "a_phones", "b_phones"),
    [(links, "phone", EITHER), (links, "phone", BOTH), *((job, form, form) for job in JOBS for form in (EITHER, BOTH))],
    ids=["one-either", "one-both", "either", "both", "dedupe either", "dedupe both"],
)
def test_a_phone_may_be_in_either_of_two_columns(con, job, a_phones, b_phones):
    rows = people(2 * ROWS)
    rows = [
        {"id": row["id"], "name": "{first_name} {last_name}".format(**rows[row["id"] % 60]), "phone": row["phone"]}
        for row in rows
    ]
    create_overlapping(con, rows, change=lambda row, rng: row)
    for table, phones in {"a": a_phones, "b": b_phones}.items():
        draw = f"md5_number_lower(id || '{table}')"
        rewrite(con, table, f"*, {draw} % 2 = 0 AS heads, (2000000000 + {draw} % 7000000000)::VARCHAR AS other")
        rewrite(con, table, f"id, name, {phones}")
    assert job(con) == TRUTH


@pytest.mark.parametrize(
    "names",
    [
        ["FIRST_NAME", "Last_Name", "BORN"],
        [" first name ", "last  name", "bórn"],
        ['the "first" name', "it's; --", "a.b"],
        ["select", "from", "order"],
        ["a", "score", "threshold"],
        ["b", "record", "k"],
        ["名", "姓", "تاريخ"],
    ],
    ids=lambda names: names[0],
)
def test_column_names_change_no_score(con, names):
    create_customers(con)
    clean, entities = link_scores(con), stacked_links(con)
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    renamed = "* RENAME (first_name AS {}, last_name AS {}, born AS {})".format(*quoted)
    rewrite(con, "b", renamed)
    assert link_scores(con) == pytest.approx(clean, abs=1e-4)
    rewrite(con, "a", renamed)
    assert link_scores(con) == pytest.approx(clean, abs=1e-4)
    assert stacked_links(con) == entities
