"""The fast matcher with the shipped transformer."""

import numpy as np
import pytest
import torch

from erduck import pipeline
from erduck.generators import link_task
from erduck.matching.deep import adapter
from erduck.matching.deep.scorer import Scorer
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.tables import Table


@pytest.fixture(scope="module")
def names():
    a, b, matches = link_task("organisations", 300, seed=100, noise=2)
    return Table("a", a), Table("b", b), matches


def test_the_shipped_transformer_is_small_and_tells_matches_from_their_nearest_competitors(names):
    assert adapter.SHIPPED.stat().st_size <= 8 << 20
    task, matcher = pipeline.fit(*names[:2], Options())
    found = matcher.candidates()
    pairs = found.take(np.argsort(-found.score)[:400]).pairs
    true = task.a_records[names[2].a] * 1000 + task.b_records[names[2].b]
    is_match, logits = (
        np.isin(pairs.a * 1000 + pairs.b, true),
        Scorer(adapter.adapted, task, pairs, "cpu").logits(pairs),
    )
    assert (logits[is_match][:, None] > logits[~is_match]).mean() > 0.85


def test_verdicts_move_doubtful_scores_and_a_pair_scores_the_same_alone(names):
    fast, best = (pipeline.fit(*names[:2], Options(matcher=name, max_pairs=40))[1] for name in ("fast", "best"))
    found = best.candidates()
    moved = np.flatnonzero(abs(found.score - fast.score(found.pairs)) > 0.02)
    assert 10 < len(moved) < 100
    for position in moved[:5]:
        assert best.score(found.take([position]).pairs).tolist() == [found.score[position]]


def test_best_serves_every_job(con, generate):
    generate("t", rows=60)
    con.sql("CREATE TABLE links AS SELECT a_id, b_id, score FROM er_link('t_a', 't_b', matcher := 'best')")
    assert con.sql("SELECT f1 FROM er_evaluate('links', 't_truth')").fetchall()[0][0] > 0.85
    explained = "SELECT DISTINCT a_id, b_id, score FROM er_explain('t_a', 't_b', 'links', matcher := 'best')"
    assert con.sql(f"FROM links EXCEPT {explained}").fetchall() == []
    for rows in (0, 1, 60):
        query = f"WITH t AS (FROM t_a LIMIT {rows}) FROM er_dedupe('t', matcher := 'best')"
        assert len(con.sql(query).fetchall()) == rows


def test_an_adapter_restores_the_network_that_it_was_saved_from(tmp_path, monkeypatch, names):
    network = adapter.unadapted()
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if weight.requires_grad and ("classifier" in name or "layer.5" in name):
                weight += 0.02 * (torch.randn(len(weight), 1) * torch.randn(weight.shape[1:])).view_as(weight)
    monkeypatch.setattr(adapter, "SHIPPED", tmp_path / "adapter.safetensors")
    adapter.save_adapter(network, adapter.SHIPPED)
    task, pairs = prepare(*names[:2], Options()), Pairs(*np.arange(20, dtype=np.int32).reshape(2, -1))
    saved, restored = (Scorer(load, task, pairs, "cpu").logits(pairs) for load in (lambda: network, adapter.adapted))
    assert abs(saved).min() > 0 and restored == pytest.approx(saved, abs=0.1 * float(abs(saved).max()))
