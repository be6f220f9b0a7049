"""The fast matcher on whole tasks: its trial and screen, its semantic round, and its training."""

import numpy as np
import pytest

from erduck.generators import dedupe_task, link_task
from erduck.matching.fast import fitting
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import load_model, save_model
from erduck.options import Options
from erduck.pipeline import find_entities, find_links
from erduck.profiles import prepare
from erduck.tables import Table
from training import fitting as network_fitting
from training.lessons import lesson_of
from training.model import train
from training.tasks import Labelled
from training.variants import resampled, sparse


def labelled(domain, rows, seed, within):
    if within:
        table, clusters = dedupe_task(domain, 2 * rows, seed)
        return Labelled(domain, domain, Table("t", table), clusters=clusters)
    a, b, matches = link_task(domain, rows, seed)
    return Labelled(domain, domain, Table("a", a), Table("b", b), matches)


def resolve(truth, model=None):
    task = prepare(truth.a, truth.b, Options())
    matcher = FastMatcher(task, Options(), model)
    if task.within:
        return matcher, truth.cluster_f1(find_entities(task, matcher, Options()).entity_id)
    return matcher, truth.link_f1(find_links(task, matcher, Options()).pairs)


@pytest.mark.parametrize("within", [False, True])
def test_screening_drops_many_pairs_and_few_matches(monkeypatch, within):
    truth = labelled("people", 8000, 7, within)
    whole, whole_f1 = resolve(truth)
    monkeypatch.setattr(fitting, "_TRIAL_PAIRS", 3000)
    screened, screened_f1 = resolve(truth)
    found = screened.candidates()
    assert len(found.a) < 0.7 * len(whole.candidates().a)
    assert screened_f1 > whole_f1 - 1 > 90
    assert screened.score(found.pairs) == pytest.approx(found.score, abs=1e-5)


SYNONYMS = [
    ("Physician", "Medical doctor"),
    ("Attorney", "Lawyer"),
    ("Automobile mechanic", "Car repair technician"),
    ("Schoolteacher", "Educator at a school"),
    ("Chef", "Cook"),
    ("Lorry driver", "Trucker"),
    ("Software developer", "Computer programmer"),
    ("Hairdresser", "Hair stylist"),
]


def test_semantic_finds_matches_that_share_no_word(con):
    con.execute(
        "CREATE TABLE t AS SELECT unnest($1) AS job, unnest($2) AS other", [*map(list, zip(*SYNONYMS, strict=True))]
    )
    con.execute("CREATE TABLE a AS SELECT job FROM t; CREATE TABLE b AS SELECT other FROM t")
    query = "SELECT a_id, b_id, score FROM er_link('a', 'b', semantic := {}) ORDER BY a_id"
    plain, semantic = (con.sql(query.format(setting)).fetchall() for setting in ("false", "true"))
    assert all(a == b for a, b, _ in semantic)
    assert len(semantic) >= sum(a == b for a, b, _ in plain) + 2
    con.execute(f"CREATE TABLE pairs AS {query.format('true')}")
    assert con.sql("FROM er_score('a', 'b', 'pairs', semantic := true) ORDER BY a_id").fetchall() == semantic


def test_training_is_seeded_and_carries_over_to_another_domain(monkeypatch, tmp_path):
    monkeypatch.setattr(network_fitting, "_STEPS", 150)
    tasks = [labelled(domain, 150, 1, within) for domain in ("people", "films") for within in (False, True)]
    variants = [variant for task in tasks for variant in resampled(task, 4, np.random.default_rng(0))]
    lessons = [lesson for lesson in map(lesson_of, variants) if len(lesson.found.a)]
    paths = [tmp_path / "first.json", tmp_path / "second.json"]
    for path in paths:
        save_model(train(lessons, seed=0, semantic=False), path)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert resolve(labelled("publications", 300, 2, within=False), load_model(paths[0]))[1] > 80


@pytest.mark.parametrize("within", [False, True])
def test_a_sparse_task_keeps_a_tenth_of_its_matches_and_they_are_true(within):
    truth = labelled("people", 2000, 7, within)
    thinned = sparse(truth, np.random.default_rng(0))
    assert 0.05 < thinned.match_count() / truth.match_count() < 0.15
    assert resolve(thinned)[1] > 80
