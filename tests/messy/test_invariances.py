"""Seeded property tests: how the rows happen to arrive changes neither a match nor a score."""

import random

import pytest
from samples import clusters, create, link_scores, rewrite

from erduck.generators import DOMAINS, dedupe_task, link_task


def shuffle_rows(con, table, rng):
    con.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {table} ORDER BY hash(id + {rng.randrange(1000)})")


def shuffle_columns(con, table, rng):
    names = con.table(table).columns
    rewrite(con, table, ", ".join(f'"{name}"' for name in rng.sample(names, len(names))))


def change_case(con, table, rng):
    texts = "COLUMNS(* EXCLUDE (id))"
    rewrite(con, table, f"id, IF(hash(id + {rng.randrange(1000)}) % 2 = 0, upper({texts}), lower({texts}))")


def change_threads(con, table, rng):
    con.execute(f"SET threads = {rng.choice([1, 3, 4])}")


CHANGES = [shuffle_rows, shuffle_columns, change_case, change_threads]
CASES = [(domain, 100 + seed, rows) for seed, rows in enumerate([12, 400]) for domain in DOMAINS] + [
    ("people", 102, 12_000)
]


def create_with_ids(con, name, table):
    create(con, name, table)
    rewrite(con, name, "row_number() OVER () AS id, *")


def create_link_task(con, domain, seed, rows):
    a, b, _ = link_task(domain, rows, seed, noise=2)  # dirty, so that many pairs lie near the threshold
    create_with_ids(con, "a", a)
    create_with_ids(con, "b", b)


@pytest.mark.parametrize(("domain", "seed", "rows"), CASES)
def test_links_do_not_depend_on_order_case_or_threads(con, domain, seed, rows):
    create_link_task(con, domain, seed, rows)
    expected, rng = link_scores(con), random.Random(seed)
    assert expected
    for change in CHANGES:
        for table in "ab":
            change(con, table, rng)
        assert link_scores(con) == expected, change.__name__


@pytest.mark.parametrize(("domain", "seed", "rows"), CASES)
def test_entities_do_not_depend_on_order_case_or_threads(con, domain, seed, rows):
    create_with_ids(con, "t", dedupe_task(domain, rows, seed, noise=2)[0])
    query, rng = "SELECT id, entity_id, score FROM er_dedupe('t') ORDER BY id", random.Random(seed)
    expected = con.sql(query).fetchall()
    assert clusters(con)
    for change in CHANGES:
        change(con, "t", rng)
        assert con.sql(query).fetchall() == expected, change.__name__


@pytest.mark.parametrize("dropped", [0, 3])
@pytest.mark.parametrize(("domain", "seed", "rows"), CASES)
def test_swapping_the_tables_swaps_the_links(con, domain, seed, rows, dropped):
    create_link_task(con, domain, seed, rows)
    con.execute(f"DELETE FROM b WHERE id <= {dropped}")
    swapped = {(a, b): score for (b, a), score in link_scores(con, "'b', 'a'").items()}
    assert swapped
    assert swapped == pytest.approx(link_scores(con), abs=1e-4)
