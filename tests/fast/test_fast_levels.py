"""The level of a link's scores, which decoys set, and that of look-ups, which a sample's link sets."""

import numpy as np
import pyarrow as pa
import pytest

from erduck.generators import link_task
from erduck.matching.fast import decoys, fitting
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import default_weights, save_weights
from erduck.matching.fast.scores import Learned
from erduck.options import Options
from erduck.pipeline import find_links
from erduck.profiles import prepare
from erduck.tables import Table
from training.tasks import Labelled

TEXTS = pa.schema(dict.fromkeys(("name", "lat", "lon"), pa.string()))


def labelled(domain, rows, seed, **options):
    a, b, matches = link_task(domain, rows, seed, **options)
    return Labelled(domain, domain, Table("a", a), Table("b", b), matches)


def moved(logits):
    """The shipped weights with every score lower or higher, as they may be on a task that they have not seen."""
    weights = default_weights()
    output = weights.context.output.copy()
    output[0, -1] += logits
    return weights._replace(context=weights.context._replace(output=output))


def fitted(truth, weights=None):
    return FastMatcher.fit(prepare(truth.a, truth.b, Options()), Options(), weights)


def quality(truth, matcher):
    return truth.link_quality(find_links(matcher.task, matcher, Options()).pairs)


@pytest.mark.parametrize("domain", ["organisations", "products"])
def test_decoys_win_back_half_of_the_matches_that_timid_scores_lose(monkeypatch, domain):
    truth = labelled(domain, 4000, 11, noise=2)
    with_decoys = quality(truth, fitted(truth, moved(-4)))
    monkeypatch.setattr(fitting, "decoy_shift", lambda *_: 0.0)
    without = quality(truth, fitted(truth, moved(-4)))
    assert 100 - with_decoys.recall < 0.55 * (100 - without.recall) and with_decoys.f1 > without.f1 + 2


@pytest.mark.parametrize("seed", range(3))
def test_decoys_cost_nothing_where_the_scores_are_right_and_many_rows_are_relatives(monkeypatch, seed):
    truth = labelled("people", 3000, seed, overlap=0.2, relatives=0.5)
    with_decoys = quality(truth, fitted(truth))
    monkeypatch.setattr(fitting, "decoy_shift", lambda *_: 0.0)
    assert with_decoys.f1 > quality(truth, fitted(truth)).f1 - 0.3


def test_a_few_look_alikes_among_the_unmatched_rows_move_nothing():
    """Five shops have a branch 17 km away, and no matched row has such a look-alike."""
    rng, names = np.random.default_rng(3), link_task("organisations", 150, 3)[0].column(0).to_pylist()
    north, east = 41.6 + rng.random(150) / 2, -88 + rng.random(150) / 2
    a, b = (
        pa.table({"name": names, "lat": north + rng.normal(0, 1e-4, 150), "lon": east + away}).cast(TEXTS)
        for away in (0, 0.2 * (np.arange(150) // 5 == 12))
    )
    matcher = FastMatcher.fit(prepare(Table("a", a[:105]), Table("b", b[45:]), Options()), Options())
    assert sorted(find_links(matcher.task, matcher, Options()).a) == [*range(45, 60), *range(65, 105)]


def test_a_decoy_scores_among_the_pairs_near_it_as_among_all(monkeypatch):
    truth, found, scored = labelled("organisations", 3000, 5, noise=2), [], decoys._decoys
    monkeypatch.setattr(decoys, "_ENOUGH", 40)
    monkeypatch.setattr(decoys, "_decoys", lambda *given: found.append(scored(*given)) or found[-1])
    fitted(truth)
    monkeypatch.setattr(decoys, "_CONTEXT_STEPS", 100)
    fitted(truth)
    near, whole = np.split(np.concatenate(found), 2)
    assert np.array_equal(near, whole) and len(np.unique(near)) > 20


def test_what_was_learned_keeps_the_level():
    truth = labelled("organisations", 4000, 11, noise=2)
    matcher = fitted(truth, moved(-4))
    records = matcher.task.a_count, matcher.task.b_count
    learned = Learned(matcher.stats, matcher.frozen(), matcher.relation(), records, matcher.is_swapped)
    again = FastMatcher.of_learned(matcher.task, Options(), learned)
    assert learned.frozen.correction[0] > 0
    assert all(map(np.array_equal, again.candidates(), matcher.candidates()))


def test_look_ups_with_a_sample_take_the_level_of_its_link(con, tmp_path, monkeypatch):
    a, b, _ = link_task("organisations", 4000, 11, noise=2)
    for name, rows in (("a", a), ("b", b)):
        con.from_arrow(rows.add_column(0, "id", pa.array(range(len(rows))))).to_table(name)
    save_weights(moved(-4), tmp_path / "timid.npz", np.zeros(1))
    monkeypatch.setenv("ERDUCK_WEIGHTS", str(tmp_path / "timid.npz"))
    monkeypatch.setenv("ERDUCK_HOME", str(tmp_path))
    con.execute("CALL er_index('i', 'b', queries := 'a')")
    linked, found = (
        set(con.sql(f"SELECT a_id, b_id::BIGINT FROM {call}").fetchall())
        for call in ("er_link('a', 'b')", "er_lookup('a', 'i')")
    )
    assert 2 * len(linked & found) > 0.92 * (len(linked) + len(found))
