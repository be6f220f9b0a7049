"""Tables with known answers. They come from Faker or are written out, so the matcher was trained on nothing like them.

Rows of `a` and `b` with the same id are the same thing, and no others are.
"""

import datetime
import functools
import itertools
import random
from collections import defaultdict

import pyarrow as pa
from faker import Faker

ROWS = 200
SHARED = 100
TRUTH = {(number, number) for number in range(SHARED)}


def faker(seed, locale="en_US"):
    fake = Faker(locale)
    fake.seed_instance(seed)
    return fake


@functools.cache
def people(count, seed=0):
    fake = faker(seed)
    rows = []
    for number in range(count):
        first, last = fake.first_name(), fake.last_name()
        rows.append(
            {
                "id": number,
                "first_name": first,
                "last_name": last,
                "born": fake.date_between(datetime.date(1940, 1, 1), datetime.date(2005, 1, 1)),
                "street": fake.street_address(),
                "city": fake.city(),
                "state": fake.state_abbr(),
                "zip": fake.numerify("0%###" if number % 3 == 0 else "%####"),
                "phone": fake.numerify("%##%######"),
                "email": f"{first[0]}{last}{fake.numerify('##')}@{fake.safe_domain_name()}".lower(),
            }
        )
    return rows


@functools.cache
def companies(count, seed=0):
    fake = faker(seed)
    return [
        {"id": number, "name": fake.unique.company(), "address": fake.address(), "phone": fake.numerify("%##-%##-####")}
        for number in range(count)
    ]


def gadgets():
    """A catalogue in which every product has siblings that differ in one word."""
    ranges = ["Norvik Aero 12", "Norvik Aero 13", "Norvik Aero 13 Pro", "Halden Pixo S4", "Halden Pixo S5", "Quill One"]
    options = itertools.product(ranges, [64, 128, 256, 512], ["Black", "White", "Blue", "Green"])
    return [
        {"id": number, "model": model, "gb": gb, "colour": colour} for number, (model, gb, colour) in enumerate(options)
    ]


def mistyped(text, rng):
    at = rng.randrange(1, len(text) - 1)
    return text[:at] + rng.choice(["", text[at] * 2]) + text[at + 1 :]


def retyped(row, rng):
    """The row as someone else entered it: one typing error, and perhaps one gap."""
    row = dict(row)
    texts = [name for name, value in row.items() if isinstance(value, str) and len(value) > 4 and value[-1].isalpha()]
    if texts:
        name = rng.choice(texts)
        row[name] = mistyped(row[name], rng)
    if len(row) > 4 and rng.random() < 0.4:
        row[rng.choice(list(row)[3:])] = None
    return row


def create(con, name, rows):
    con.register("incoming", rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows))
    con.execute(f"CREATE OR REPLACE TABLE {name} AS FROM incoming")
    con.unregister("incoming")


def create_overlapping(con, rows, change=retyped):
    """Tables a and b of ROWS rows each, with the first SHARED in common."""
    rng = random.Random(1)
    b = [change(row, rng) for row in rows[:SHARED] + rows[ROWS : 2 * ROWS - SHARED]]
    rng.shuffle(b)
    create(con, "a", rows[:ROWS])
    create(con, "b", b)


def create_customers(con):
    create_overlapping(con, people(2 * ROWS))


def rewrite(con, table, columns):
    con.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT {columns} FROM {table}")


def links(con, arguments="'a', 'b'"):
    return set(con.sql(f"SELECT a_id, b_id FROM er_link({arguments})").fetchall())


def link_scores(con, arguments="'a', 'b'"):
    return {(a, b): score for a, b, score in con.sql(f"SELECT a_id, b_id, score FROM er_link({arguments})").fetchall()}


def clusters(con, arguments="'t'"):
    """The entities of two rows or more."""
    query = f"SELECT list(id) FROM er_dedupe({arguments}) GROUP BY entity_id HAVING count(*) > 1"
    return {frozenset(ids) for (ids,) in con.sql(query).fetchall()}


def stacked_links(con):
    """What er_dedupe finds in a and b as one table, in the form that `links` returns."""
    con.execute("CREATE OR REPLACE TABLE t AS FROM a UNION ALL BY NAME SELECT * REPLACE (id + 1000000 AS id) FROM b")
    return {(x, y % 1000000) for ids in clusters(con) for x, y in itertools.combinations(sorted(ids), 2)}


JOBS = [links, stacked_links]


def mistakes(con, a, b=None):
    """The shares of wrong and of missed pairs, beside the true ones. A row's `is` names its entity and is not sent."""
    sides = [random.Random(0).sample(rows, len(rows)) for rows in (a, b) if rows]
    for name, rows in zip("ab", sides, strict=False):
        create(con, name, [{"id": n} | {k: v for k, v in row.items() if k != "is"} for n, row in enumerate(rows)])
    members = defaultdict(list)
    for number, row in enumerate(sides[-1]):
        members[row["is"]].append(number)
    true = {(x, y) for x, row in enumerate(sides[0]) for y in members[row["is"]] if b or x < y}
    found = (
        links(con) if b else {pair for ids in clusters(con, "'a'") for pair in itertools.combinations(sorted(ids), 2)}
    )
    return len(found - true) / max(len(true), 1), len(true - found) / max(len(true), 1)


def two_tables(rows, written=lambda row: row):
    """Half of each table's rows are in the other too, where they are `written` anew."""
    rows = [{"is": number} | row for number, row in enumerate(rows)]
    return rows[: len(rows) * 2 // 3], [written(row) for row in rows[len(rows) // 3 :]]


def coined(rng, count):
    """Distinct names that no list has."""
    words = (
        "".join(rng.choice("bdghjlmnrstwz") + rng.choice("aeiouy") for _ in range(4)).title() for _ in range(2 * count)
    )
    return list(dict.fromkeys(words))[:count]
