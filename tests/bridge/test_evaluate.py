from itertools import combinations

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

IDS = st.integers(0, 6)
PAIRS = st.lists(st.tuples(IDS, IDS), max_size=12)
CLUSTERS = st.dictionaries(IDS, st.integers(0, 2))


def create(con, name, rows):
    columns = "id INT, entity_id INT" if isinstance(rows, dict) else "a_id INT, b_id INT"
    con.execute(f"CREATE OR REPLACE TABLE {name} ({columns})")
    for row in rows.items() if isinstance(rows, dict) else rows:
        con.execute(f"INSERT INTO {name} VALUES {row}")


def pairs_of(rows, unordered):
    if isinstance(rows, dict):
        return {(a, b) for a, b in combinations(sorted(rows), 2) if rows[a] == rows[b]}
    return {(min(pair), max(pair)) for pair in rows if pair[0] != pair[1]} if unordered else set(rows)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(PAIRS | CLUSTERS, PAIRS | CLUSTERS, st.booleans())
def test_counts_equal_those_of_the_listed_pairs(con, found, truth, within):
    create(con, "found", found)
    create(con, "truth", truth)
    unordered = within or isinstance(found, dict) or isinstance(truth, dict)
    found, truth = pairs_of(found, unordered), pairs_of(truth, unordered)
    hits = len(found & truth)
    ratios = [(hits, len(found)), (hits, len(truth)), (2 * hits, len(found) + len(truth))]
    expected = (
        *(part / whole if whole else None for part, whole in ratios),
        hits,
        len(found - truth),
        len(truth - found),
    )
    assert con.execute(f"FROM er_evaluate('found', 'truth', within := {within})").fetchall() == [expected]


def test_large_clusters_are_counted_without_their_pairs(con):
    con.execute("CREATE VIEW f AS SELECT range AS id, 1 AS entity_id FROM range(200_000)")
    con.execute("CREATE VIEW t AS SELECT range AS id, 'c' || range % 2 AS cluster FROM range(200_000)")
    counts = con.execute(
        "SELECT true_positives, false_positives, false_negatives FROM er_evaluate('f', 't')"
    ).fetchall()
    assert counts == [(100_000 * 99_999, 100_000**2, 0)]


def test_unmatched_rows_and_labelled_non_matches_do_not_count(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (1.0, 'p', true), (3.0, 'r', false)) t(A_ID, b_id, is_match)")
    row = con.execute("WITH f AS (FROM er_link('x', 'y', keep := 'all')) FROM er_evaluate('f', 't')").fetchall()
    assert row == [(0.5, 1.0, pytest.approx(2 / 3), 1, 1, 0)]


def test_sources_tell_equal_ids_apart(con):
    con.execute("CREATE TABLE f AS FROM (VALUES ('s', 1, 1), ('t', 1, 2), ('t', 2, 1)) t(source, id, entity_id)")
    con.execute("CREATE TABLE p AS SELECT 't' AS a_source, 2 AS a_id, 's' AS b_source, 1 AS b_id")
    assert con.execute("SELECT f1, true_positives FROM er_evaluate('f', 'p')").fetchall() == [(1.0, 1)]
    with pytest.raises(duckdb.InvalidInputException, match="'f' puts the id '1' into more than one cluster"):
        con.execute("WITH t AS (SELECT 1 AS id, 1 AS cluster) FROM er_evaluate('f', 't')").fetchall()
