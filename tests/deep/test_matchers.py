"""Each matcher, trained and scored for real."""

import subprocess
import sys
import threading
from dataclasses import replace

import duckdb
import numpy as np
import pytest

from erduck import pipeline
from erduck.errors import Cancelled
from erduck.generators import dedupe_task, link_task
from erduck.matching.deep import train_model
from erduck.matching.deep.catalogue import saved_models
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.runtime import Run, running
from erduck.tables import Table

KINDS = ["emtransformer", "ditto", "gnem", "dader", "dader-invgan_kd", "unicorn"]


@pytest.fixture(scope="module")
def quick(tiny):
    return Options(train_on="organisations", base_model=tiny, model=tiny, epochs=3, max_pairs=500, max_length=48)


@pytest.fixture(scope="module", params=KINDS)
def trained(request, quick):
    matcher, _, adaptation = request.param.partition("-")
    with running(Run(threads=1)):
        options = replace(quick, matcher=matcher, adaptation=adaptation or "mmd")
        return train_model(f"test-{request.param}", options, adapt_to="films")


@pytest.fixture(scope="module")
def task():
    a, b, matches = link_task("organisations", 80, seed=100)
    return Table("a", a), Table("b", b), matches


def auc(scores, is_match):
    return (scores[is_match][:, None] > scores[~is_match]).mean()


def test_loss_falls_and_new_pairs_are_ranked_far_better_than_chance(trained, task):
    assert trained.losses[2] < 0.85 * trained.losses[0]
    a, b, matches = task
    records, matcher = pipeline.fit(a, b, Options(matcher=trained.name, calibrate=False))
    found = matcher.candidates()
    is_match = np.isin(found.a * 1000 + found.b, records.a_records[matches.a] * 1000 + records.b_records[matches.b])
    assert auc(found.score, is_match) > 0.85


@pytest.mark.parametrize("calibrate", [False, True])
def test_a_score_depends_on_neither_the_other_pairs_nor_the_threads(trained, task, calibrate):
    _, matcher = pipeline.fit(*task[:2], Options(matcher=trained.name, calibrate=calibrate))
    found = matcher.candidates()
    strangers = np.random.default_rng(0).integers(70, size=(2, 300), dtype=np.int32)
    asked = Pairs(*np.concatenate([np.array(found.pairs)[:, ::-7], strangers, strangers[:, :5]], axis=1))
    with running(Run(threads=2)):
        together = matcher.score(asked)
    assert together[: len(found.a[::-7])] == pytest.approx(found.score[::-7], abs=1e-5)
    for number in (0, 100, 200, len(together) - 1):
        assert matcher.score(Pairs(asked.a[[number]], asked.b[[number]])) == pytest.approx(together[number], abs=1e-5)


def test_swapping_the_tables_swaps_the_scores(trained, task):
    a, b = task[0], Table("b", task[1].columns[:60].rename_columns(task[0].columns.column_names))
    rows = np.arange(60, dtype=np.int32)
    one, other = (
        pipeline.score(*tables, Pairs(rows, rows), Options(matcher=trained.name)) for tables in ((a, b), (b, a))
    )
    assert one == pytest.approx(other, abs=1e-5)


def test_deduplication(trained):
    table, clusters = dedupe_task("organisations", 80, seed=100)
    records, matcher = pipeline.fit(Table("t", table), None, Options(matcher=trained.name))
    found, cluster_of = matcher.candidates(), np.zeros(records.a_count)
    cluster_of[records.a_records] = clusters
    assert auc(found.score, cluster_of[found.a] == cluster_of[found.b]) > 0.85


def test_empty_tiny_and_huge_inputs(con, trained):
    con.execute("""SET threads = 1;
        CREATE TABLE t AS FROM (VALUES (1, 'Lumen Bakery'), (2, NULL), (3, repeat('東京 tea ', 100000))) v(id, name);
        CREATE TABLE blank AS FROM t WHERE id = 2; CREATE TABLE nothing AS FROM t LIMIT 0""")
    for table, rows in (("t", 3), ("blank", 1), ("nothing", 0)):
        assert (
            len({row[1] for row in con.execute("FROM er_dedupe(?, matcher := ?)", [table, trained.name]).fetchall()})
            == rows
        )
    assert con.execute("FROM er_link('t', 'nothing', matcher := ?)", [trained.name]).fetchall() == []
    linked = con.execute("SELECT a_id, b_id FROM er_link('t', 't', matcher := ?, threshold := 0)", [trained.name])
    assert linked.fetchall() == [(1, 1), (3, 3)]


def test_text_that_the_encoder_cannot_read_is_pointed_out(con, home, quick, capfd):
    train_model("m", replace(quick, matcher="emtransformer", epochs=1, max_pairs=60))
    for names, warned in (("('Lumen Bakery'), ('Lumen Bakers')", False), ("('鑫龘麵包餐廳'), ('鑫龘麵包餐館')", True)):
        con.execute(f"WITH t AS (VALUES {names}) FROM er_dedupe('t', matcher := 'm', q := 2)").fetchall()
        assert ("multilingual base_model" in capfd.readouterr().err) == warned


def test_link_trains_once_and_again_when_the_entry_or_settings_change(con, generate, home, tiny, capfd):
    def link(epochs=1):
        settings = f"matcher := 'emtransformer', train_on := 'ours', base_model := '{tiny}', epochs := {epochs}"
        rows = con.execute(
            f"SELECT a_id, b_id, score FROM er_link('t_a', 't_b', {settings}, threshold := 0)"
        ).fetchall()
        return rows, "training the model" in capfd.readouterr().err

    generate("t", rows=30)
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 't_truth')")
    first, trained = link()
    assert first and trained and link() == (first, False)
    [(name,)] = con.execute("SELECT name FROM er_models() WHERE train_on = 'ours' AND epochs = 1").fetchall()
    con.execute("CALL er_model_drop(?)", [name])
    assert link() == (first, True)  # training is seeded
    con.execute("DELETE FROM t_truth WHERE a_id < 5")
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 't_truth', overwrite := true)")
    assert link()[1] and len(saved_models()) == 1
    assert link(epochs=2)[1] and len(saved_models()) == 2


@pytest.mark.parametrize("matcher", ["gnem", "dader"])
def test_link_trains_on_the_whole_library(con, generate, home, tiny, monkeypatch, matcher):
    monkeypatch.setattr("erduck.selection.library.BUILT_IN_PARTS", [(0.5, 1.0)])
    monkeypatch.setattr("erduck.selection.library.BUILT_IN_ROWS", 10)
    generate("t", rows=30)
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 't_truth')")
    settings = f"matcher := '{matcher}', base_model := '{tiny}', epochs := 1, max_pairs := 100"
    con.execute(f"FROM er_link('t_a', 't_b', {settings})").fetchall()
    [model] = saved_models()
    assert "ours" in model.recipe.train_on and len(model.recipe.train_on) == 8


def test_train_repeats_harmlessly_and_guards_its_model(con, generate, home, tiny):
    generate("t", rows=20)
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 't_truth')")
    call = f"CALL er_train('m', train_on := 'ours', base_model := '{tiny}', epochs := {{}})"
    history = con.execute(call.format(2)).fetchall()
    assert [row[:2] for row in history] == [("m", 1), ("m", 2)]
    assert con.execute(call.format(2)).fetchall() == history
    with pytest.raises(duckdb.Error, match="overwrite := true"):
        con.execute(call.format(1))
    assert len(con.execute(call.format("1, overwrite := true")).fetchall()) == 1
    weights = next((home / "models" / "m").glob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(duckdb.Error, match=r"is damaged.*er_model_drop\('m'\)"):
        con.execute("FROM er_link('t_a', 't_b', matcher := 'm')").fetchall()
    with pytest.raises(duckdb.Error, match="at most 512 tokens"):
        con.execute(call.format("1, overwrite := true, max_length := 600"))


def test_training_stops_early_and_keeps_the_best_epoch(home, quick):
    from erduck.matching.deep.models import network_of, read_model

    model = train_model("m", replace(quick, matcher="emtransformer", epochs=25, max_pairs=60))
    assert len(model.losses) == np.argmin(model.validation_losses) + 3 < 25
    network = network_of("m", read_model("m")).eval()
    assert held_out_loss(network, model.recipe) == pytest.approx(min(model.validation_losses), abs=1e-5)


def held_out_loss(network, recipe):
    from erduck.matching.deep.models import library_examples
    from erduck.matching.deep.network import cross_entropy
    from erduck.matching.deep.scoring import logits
    from erduck.matching.deep.training import split
    from erduck.selection.library import find_entry

    pairs = library_examples(network, [find_entry(*recipe.train_on)], Options())
    _, held = split(network, pairs, recipe.max_pairs, np.random.default_rng(0))
    return cross_entropy(logits(network, held, held), held).item()


def test_cancelled_training_leaves_no_model(home, quick):
    def cancel_once_training():
        while not run.stage.startswith("training") and not run.cancelled.wait(0.01):
            pass
        run.cancelled.set()

    with running(Run(threads=1)) as run, pytest.raises(Cancelled):
        threading.Thread(target=cancel_once_training, daemon=True).start()
        train_model("m", replace(quick, matcher="ditto", epochs=25))
    assert saved_models() == [] and not (home / "models").exists()


@pytest.mark.parametrize("call", ["er_link('t', 't', matcher := 'gnem')", "er_select('t')", "er_train('m')"])
def test_without_the_extra_the_error_gives_the_install_command(con, home, monkeypatch, call):
    monkeypatch.setitem(sys.modules, "torch", None)
    con.execute("CREATE TABLE t AS FROM (VALUES ('Lumen Bakery'), ('Lumen Bakers')) v(name)")
    with pytest.raises(duckdb.InvalidInputException, match=r"erduck\[deep\].*pip install"):
        con.execute(f"FROM {call}").fetchall()


def test_the_matchers_load_without_duckdb_and_zeroer_without_torch():
    script = """
import sys
sys.modules["duckdb"] = None
import erduck.matching.zeroer, erduck.matching.deep
assert "torch" not in sys.modules
import erduck.matching.deep.matcher"""
    subprocess.run([sys.executable, "-c", script], check=True)
