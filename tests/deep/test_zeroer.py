import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import spearmanr

from erduck.arrays import text_array
from erduck.generators import dedupe_task
from erduck.matching.zeroer import ZeroER, features, mixture


def measured(measure, x, y, **settings):
    return [float(column[0]) for column in measure(text_array([x, "a b c d e f"]), text_array([y, "é"]), **settings)]


def test_features_follow_their_definitions():
    assert measured(features.word_measures, "old old mill", "mill cafe zz")[:4] == pytest.approx(
        [6**-0.5, 0.4, 0.25, 0.5]
    )
    assert measured(features.word_measures, "martha zz", "marhta")[4] == pytest.approx(0.9611 * 0.75, abs=1e-4)
    assert measured(features.gram_measures, "abc", "abd", q=2) == pytest.approx([0.5, 0.5, 1 / 3, 0.5])
    assert measured(features.string_measures, "martha", "marhta") == pytest.approx([2 / 3, 0.9444, 0.9611, 0], abs=1e-4)
    numbers = features.number_measures(text_array(["80", "0"]), text_array(["100", "0"]))
    assert np.column_stack(numbers) == pytest.approx(np.array([[0, 1 / 3, 0.8], [1, 1, 1]]))


def test_regularisation_raises_the_overlap_by_a_tenth():
    def overlap(a, b):
        return np.exp(-(0.9**2) / (a + b)) / (a / b + b / a + 2)

    extra = mixture.regularisation(np.array([0.9]), np.array([0.06]), np.array([0.1]))
    assert overlap(0.06 + extra, 0.1 + extra) - overlap(0.06, 0.1) == pytest.approx(0.1, abs=1e-4)


def test_em_finds_the_classes():
    random = np.random.default_rng(0)
    is_match = np.arange(1000) < 200
    rows = np.where(is_match[:, None], 0.9, 0.1) + random.normal(0, 0.05, (1000, 12))
    fitted = mixture.fit_mixture(rows, np.arange(12) // 2)
    assert np.array_equal(fitted.log_odds(rows) > 0, is_match) and fitted.prior == pytest.approx(0.2, abs=0.02)


def test_links_and_deduplicates(con, generate):
    generate("t", "people", rows=300)
    query = """WITH found AS (FROM er_link('t_a', 't_b', matcher := 'zeroer', calibrate := false))
        SELECT f1 FROM er_evaluate('found', 't_truth')"""
    assert con.execute(query).fetchall()[0][0] > 0.8
    table, clusters = dedupe_task("people", 400, seed=100)
    con.from_arrow(pa.concat_tables([table, table])).to_table("t")
    query = "SELECT entity_id FROM er_dedupe('t', matcher := 'zeroer', calibrate := false, id := '') ORDER BY id"
    found = con.execute(query).fetchnumpy()
    entities, copies = found["entity_id"].reshape(2, -1)
    assert np.array_equal(entities, copies)
    together, true = (np.triu(numbers[:, None] == numbers, 1) for numbers in (entities, clusters))
    assert 2 * (together & true).sum() / (together.sum() + true.sum()) > 0.6


def test_tiny_and_empty_tables(con):
    con.execute("""CREATE TABLE a AS FROM (VALUES (1, 'Harwick Engineering Ltd'), (2, 'Lumen Bakery')) v(id, name);
        CREATE TABLE b AS FROM (VALUES (1, 'Tessaly Motors'), (2, 'HARWICK ENGINEERING LIMITED')) v(id, name)""")
    query = "SELECT a_id, b_id FROM er_link('a', 'b', matcher := 'zeroer', calibrate := false)"
    assert con.execute(query).fetchall() == [(1, 2)]
    for table in "ab":
        con.execute(f"DELETE FROM {table}")
        assert con.execute(query).fetchall() == []


def test_classes_do_not_follow_missing_values():
    random = np.random.default_rng(0)
    is_match = np.arange(2000) < 400
    rows = np.where(is_match[:, None], 0.7, 0.3) + random.normal(0, 0.1, (2000, 8))
    rows[random.random(2000) < 0.6, 2:] = np.nan
    fitted = mixture.fit_mixture(rows, np.arange(8) // 2)
    assert ((fitted.log_odds(rows) > 0) == is_match).mean() > 0.9


def test_calibration_mends_the_level_of_scores_and_keeps_their_ranking(con, generate, monkeypatch):
    generate("t", "people", rows=300)
    logits = ZeroER.logits

    def linked(change, calibrate):
        monkeypatch.setattr(ZeroER, "logits", lambda *arguments: change(logits(*arguments)))
        query = "CREATE OR REPLACE TABLE found AS FROM er_link('t_a', 't_b', matcher := 'zeroer', calibrate := ?)"
        con.execute(query, [calibrate])
        f1 = con.sql("SELECT f1 FROM er_evaluate('found', 't_truth')").fetchall()[0][0] or 0
        return f1, {(a, b): score for a, b, score in con.sql("SELECT a_id, b_id, score FROM found").fetchall()}

    assert linked(lambda own: own - 1000, False)[0] < 0.3
    (f1, scores), (_, reversed_scores) = linked(lambda own: own - 1000, True), linked(np.negative, True)
    assert f1 > 0.9
    assert scores == pytest.approx(linked(lambda own: own - 500, True)[1], abs=1e-3)
    both = scores.keys() & reversed_scores.keys()
    assert spearmanr([scores[pair] for pair in both], [reversed_scores[pair] for pair in both]).statistic < 0.5
