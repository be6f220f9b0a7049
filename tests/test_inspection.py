"""er_explain, er_columns, er_review and er_estimate."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from erduck.generators import dedupe_task, link_task
from erduck.matching.fast.compare import Comparer
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.model import judge
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.profiles.records import encode
from erduck.tables import Table

BOTH = pytest.mark.parametrize("tables", ["'a', 'b'", "'t'"])


@pytest.fixture
def tasks(con):
    a, b, matches = link_task("companies", 400, seed=1, noise=1.5)
    t, clusters = dedupe_task("people", 500, seed=1, noise=1.5)
    for name, rows in {"a": a, "b": b, "t": t}.items():
        con.register(name, rows.add_column(0, "id", pa.array(range(len(rows)))))
    con.register("links", pa.table({"a_id": matches.a, "b_id": matches.b}))
    con.register("clusters", pa.table({"id": np.arange(len(t)), "cluster": clusters}))
    con.sql("CREATE TABLE labels (a_id BIGINT, b_id BIGINT, is_match BOOLEAN)")
    return con


@pytest.fixture
def shops(con):
    con.sql("""
        CREATE TABLE crm AS FROM (VALUES
            (1, 'Harwick  Engineering Ltd', {'street': '14 Foundry Lane', 'town': 'Leeds'}, 'uk', NULL::TEXT, 'x'),
            (2, 'Lumen Bakery', {'street': '2 Mill Street', 'town': 'York'}, 'ie', NULL, 'y'),
            (3, NULL, NULL, 'uk', NULL, 'z')) t(id, name, address, land, fax, note);
        CREATE TABLE billing AS FROM (VALUES
            ('p', 'HARWICK ENGINEERING LIMITED', '14 Foundry Lane', NULL, 'uk'),
            ('q', 'Lumen Bakery', '2 Mill Street', 'York', 'uk')) t(id, company, street, town, land)""")
    return con


@BOTH
def test_effects_add_up_to_the_log_odds_of_the_score(tasks, tables):
    tasks.sql(f"CREATE TABLE pairs AS SELECT a_id, b_id FROM er_knn_join({tables}, k := 2, q := 3)")
    rows = tasks.sql(f"""
        SELECT sum(effect), any_value(e.score), any_value(s.score), count(*)
        FROM er_explain({tables}, pairs := 'pairs') e JOIN er_score({tables}, pairs := 'pairs') s USING (a_id, b_id)
        GROUP BY a_id, b_id""").fetchall()
    odds, shown, scored, terms = np.array(rows).T
    assert len(rows) == len(tasks.sql("FROM pairs").fetchall())
    assert shown.tolist() == scored.tolist()
    assert ((shown > 0.05) & (shown < 0.95)).any()
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), shown, atol=1e-5)
    assert set(terms) == {len(tasks.sql(f"FROM er_columns({tables}) WHERE ignored IS NULL").fetchall()) + 2}


def test_effects_add_up_with_what_labels_taught(tasks):
    tasks.sql("""
        INSERT INTO labels SELECT a_id, b_id, (a_id, b_id) IN (FROM links) FROM er_review('a', 'b', n := 10);
        CREATE TABLE found AS FROM er_link('a', 'b', labels := 'labels') ANTI JOIN labels USING (a_id, b_id)""")
    rows = tasks.sql("""
        SELECT sum(effect), any_value(found.score), sum(effect) FILTER (field = '(learned)')
        FROM er_explain('a', 'b', 'found', labels := 'labels') JOIN found USING (a_id, b_id) GROUP BY a_id, b_id""")
    odds, score, learned = np.array(rows.fetchall()).T
    assert abs(learned).max() > 0.1
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), score, atol=1e-4)


def test_explanations_show_the_users_own_values(shops):
    rows = shops.sql("""WITH pairs AS (SELECT 1 AS a_id, 'p' AS b_id)
        SELECT field, (a_value, b_value, similarity, effect) FROM er_explain('crm', 'billing', 'pairs')""").fetchall()
    terms = dict(rows)
    assert terms["name"][:2] == ("Harwick  Engineering Ltd", "HARWICK ENGINEERING LIMITED")
    assert terms["address.street"][:3] == ("14 Foundry Lane", "14 Foundry Lane", 1)
    assert terms["address.street"][3] > 0
    assert terms["address.town"][:3] == ("Leeds", None, None)


def test_explanations_name_the_rule_that_settles_a_pair(shops):
    shops.sql("""CREATE TABLE pairs AS FROM (VALUES (1, 'p'), (1, 'q'), (2, 'q')) t(a_id, b_id);
                 CREATE TABLE labels AS SELECT 1 AS a_id, 'q' AS b_id, true AS is_match""")
    settled = "SELECT a_id, b_id, field, effect, score FROM er_explain({}) WHERE isinf(effect)"
    assert shops.sql(settled.format("'crm', 'billing', 'pairs', labels := 'labels', exact := ['land']")).fetchall() == [
        (1, "q", "(label)", math.inf, 1),
        (2, "q", "(exact)", -math.inf, 0),
    ]
    shops.sql("DELETE FROM pairs; INSERT INTO pairs VALUES (3, 'p')")
    assert shops.sql(settled.format("'crm', 'billing', 'pairs', exclude := ['land', 'note']")).fetchall() == [
        (3, "p", "(no evidence)", -math.inf, 0)
    ]
    with pytest.raises(duckdb.Error, match="Only the fast matcher"):
        shops.sql(settled.format("'crm', 'billing', 'pairs', matcher := 'zeroer'")).fetchall()


def test_columns_accounts_for_every_column(shops):
    call = "er_columns('crm', 'billing', exclude := ['note', 'land'], relation := 'many_to_one')"
    rows = shops.sql(f"SELECT a_column, b_column, ignored, weight, relation FROM {call}").fetchall()
    compared = [row for row in rows if row[2] is None]
    assert {row[:2] for row in compared} == {
        ("name", "company"),
        ("address.street", "street"),
        ("address.town", "town"),
    }
    assert sum(row[3] for row in compared) == pytest.approx(1)
    ignored = {row[:2]: row[2] for row in rows if row[2]}
    assert set(ignored) == {("id", None), ("fax", None), ("note", None), ("land", None), (None, "id"), (None, "land")}
    assert ignored["id", None] == "it is the id"
    assert {row[4] for row in rows} == {"many_to_one"}


@BOTH
def test_review_asks_new_and_doubtful_questions(tasks, tables):
    asked = []
    for _ in range(2):
        tasks.sql(f"CREATE OR REPLACE TABLE batch AS FROM er_review({tables}, n := 6, labels := 'labels')")
        tasks.sql("INSERT INTO labels SELECT a_id, b_id, coalesce(is_match, score > 0.5) FROM batch")
        asked += tasks.sql("SELECT a_id, b_id, score, a.id, b.id FROM batch").fetchall()
    assert len({row[:2] for row in asked}) == 12
    assert all(row[:2] == row[3:] for row in asked)
    assert np.median([abs(row[2] - 0.5) for row in asked]) < 0.45


def test_review_skips_what_a_chain_of_labels_settles(con):
    con.sql("""
        CREATE TABLE t AS SELECT range AS id, 'Lumen Bak' || ['ery', 'ers', 'eries', 'ing'][id + 1] AS name
        FROM range(4);
        CREATE TABLE labels AS FROM (VALUES (0, 1, true), (2, 1, true)) t(a_id, b_id, is_match)""")
    query = "SELECT a_id, b_id FROM er_review('t', n := 100, labels := 'labels') ORDER BY ALL"
    assert con.sql(query).fetchall() == [(0, 3), (1, 3), (2, 3)]
    con.sql("INSERT INTO labels VALUES (3, 0, false)")
    assert con.sql(query).fetchall() == []


@pytest.mark.parametrize(
    ("tables", "job", "truth"), [("'a', 'b'", "er_link", "links"), ("'t'", "er_dedupe", "clusters")]
)
def test_the_estimate_is_near_the_truth_and_follows_the_threshold(tasks, tables, job, truth):
    [actual] = tasks.sql(f"""WITH found AS (FROM {job}({tables}))
        SELECT precision, recall, true_positives + false_positives FROM er_evaluate('found', '{truth}')""").fetchall()
    usual, strict = (
        tasks.sql(f"SELECT precision, recall, matches FROM er_estimate({tables}, threshold := {threshold})").fetchall()[
            0
        ]
        for threshold in (0.5, 0.95)
    )
    assert usual[2] == actual[2]
    assert usual[:2] == pytest.approx(actual[:2], abs=0.2)
    assert strict[0] > usual[0]
    assert strict[1] < usual[1]


def test_empty_tables_give_empty_answers(shops):
    shops.sql("DELETE FROM crm; CREATE TABLE pairs (a_id INT, b_id TEXT)")
    for tables in ("'crm', 'billing'", "'crm'"):
        assert shops.sql(f"FROM er_estimate({tables})").fetchall() == [(None, None, None, 0, None, None, None, None)]
        assert shops.sql(f"FROM er_review({tables})").fetchall() == []
        assert shops.sql(f"FROM er_explain({tables}, pairs := 'pairs')").fetchall() == []


def test_a_fields_effect_is_what_the_pair_loses_without_it():
    """The same pair is judged again with the field empty in both rows, by the model that was fitted with it."""
    a, b, matches = link_task("companies", 200, seed=1)
    matcher = FastMatcher.fit(prepare(Table("a", a), Table("b", b), Options()), Options(index="b"))
    task, model = matcher.task, matcher.frozen().model
    pairs = Pairs(task.a_records[matches.a], task.b_records[matches.b])
    records, positions = encode(task)[0], Pairs(pairs.a, pairs.b + np.int32(task.b_start))
    own, effects = judge(model, Comparer(records, records), positions).logit, matcher.explain(pairs).effect
    for field in range(len(task.fields)):
        cells = records.cells.copy()
        cells[:, field] = -1
        without = records._replace(cells=cells)
        lost = own - judge(model, Comparer(without, without), positions).logit
        # Not exactly, since the other fields' words are then no longer found in it, nor weighed beside it.
        assert np.median(abs(lost - effects[:, field])) < 0.5
    assert np.median(effects, axis=0).max() > 2


def test_rivals_holds_only_what_competitors_did(con):
    con.sql("""CREATE TABLE a(id, name) AS VALUES (1, 'Harwick Engineering'), (2, 'Lumen Bakery York');
               CREATE TABLE b AS SELECT unnest([1, 2, 3]) AS id,
                                        unnest(['Harwick Enginering', 'Lumen Bakery', 'Lumen Bakery York']) AS name;
               CREATE TABLE pairs(a_id, b_id) AS VALUES (1, 1), (2, 2)""")
    query = "SELECT effect FROM er_explain('a', 'b', 'pairs') WHERE field = '(rivals)' ORDER BY a_id"
    (alone,), (beaten,) = con.sql(query).fetchall()
    assert alone == 0 and beaten < -1
