"""The fast matcher on whole tasks: its sample, its semantic step, and its training."""

from dataclasses import replace

import numpy as np
import pytest

from erduck.generators import dedupe_task, link_task
from erduck.matching.fast import workspace
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import load_weights, save_weights
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.pipeline import find_entities, find_links
from erduck.profiles import prepare
from erduck.tables import Table
from training import reshaping
from training.examples import invented_examples, real_examples
from training.invented import KINDS, invented
from training.model import train
from training.tasks import Labelled


def labelled(domain, rows, seed, within):
    if within:
        table, clusters = dedupe_task(domain, 2 * rows, seed)
        return Labelled(domain, domain, Table("t", table), clusters=clusters)
    a, b, matches = link_task(domain, rows, seed)
    return Labelled(domain, domain, Table("a", a), Table("b", b), matches)


def resolve(truth, weights=None):
    matcher = FastMatcher.fit(prepare(truth.a, truth.b, Options()), Options(), weights)
    if truth.b is None:
        return matcher, truth.cluster_quality(find_entities(matcher.task, matcher, Options()).entity_id).f1
    return matcher, truth.link_quality(find_links(matcher.task, matcher, Options()).pairs).f1


@pytest.mark.parametrize("within", [False, True])
def test_learning_from_a_sample_drops_many_pairs_and_few_matches(monkeypatch, within):
    truth = labelled("people", 8000, 7, within)
    sampled, sampled_f1 = resolve(truth)
    monkeypatch.setattr(Workspace.__init__, "__defaults__", (10**9, None, None))
    monkeypatch.setattr(workspace, "_SAMPLE_CELLS", 10**9)
    whole_f1 = resolve(truth)[1]
    found = sampled.candidates()
    assert len(found.a) < 0.7 * len(sampled.searched().a)
    assert sampled_f1 > whole_f1 - 1 > 90
    assert sampled.score(found.pairs) == pytest.approx(found.score, abs=1e-5)


def test_a_large_list_of_names_that_is_searched_thinly_gets_few_wrong_links():
    """The budget is that of a million rows. Many a row's best candidate then shares only its town."""
    truth = labelled("organisations", 15_000, 7, within=False)
    matcher = FastMatcher.fit(prepare(truth.a, truth.b, Options()), Options(budget=80))
    _, precision, recall = truth.link_quality(find_links(matcher.task, matcher, Options()).pairs)
    assert precision > 93 and recall > 85


@pytest.mark.parametrize("kind", KINDS)
def test_every_shape_of_invented_task_is_resolved_well(kind):
    """A task may be all but undecidable, such as a few matches among near twins, so the floor is on the median."""
    tasks = [task for seed in range(25) if not (task := invented(kind, 300, seed)).declared]
    assert np.median([resolve(task)[1] for task in tasks]) > 85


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


def test_training_is_seeded_and_carries_over_to_another_domain(tmp_path):
    tasks = [labelled(domain, 150, 1, within) for domain in ("people", "films") for within in (False, True)]
    examples = [example for task in tasks for example in real_examples(task, 4, 0)] + invented_examples("firms", 3, 0)
    paths = [tmp_path / "first.npz", tmp_path / "second.npz"]
    for path in paths:
        save_weights(train([examples], seed=0, steps=300), path, np.empty(0))
    np.testing.assert_equal(*map(load_weights, paths))
    assert resolve(labelled("publications", 300, 2, within=False), load_weights(paths[0]))[1] > 80


@pytest.mark.parametrize("within", [False, True])
def test_a_sparse_task_keeps_a_tenth_of_its_matches_and_they_are_true(within):
    truth = labelled("people", 2000, 7, within)
    thinned = reshaping.with_fewer_matches(truth, 0.1, np.random.default_rng(0))
    assert 0.05 < thinned.match_count() / truth.match_count() < 0.15
    assert resolve(thinned)[1] > 80


@pytest.mark.parametrize("within", [False, True])
@pytest.mark.parametrize(
    "reshape",
    [
        lambda task, _: reshaping.with_opaque_names(task),
        reshaping.with_noise_columns,
        reshaping.with_repeats,
        lambda task, rng: reshaping.buried(task, rng, 5000),
    ],
    ids=["opaque names", "noise columns", "repeats", "buried"],
)
def test_a_reshaped_task_is_resolved_about_as_well(reshape, within):
    truth = labelled("people", 400, 7, within)
    assert resolve(reshape(truth, np.random.default_rng(0)))[1] > resolve(truth)[1] - 4


def test_training_keeps_a_real_task_that_has_an_ignored_column():
    task = labelled("people", 150, 1, within=True)
    tagged = Table("t", task.a.columns.append_column("source", [["東京"] * len(task.a)]))
    assert len(real_examples(replace(task, family="registers", a=tagged), 4, 0)) == 5
