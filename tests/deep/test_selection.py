from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from erduck.generators import link_task
from erduck.options import Options
from erduck.profiles import prepare
from erduck.selection import library, ranking, sbert, semantic
from erduck.tables import Table


def test_kl_has_a_direction():
    p, q = np.array([0.5, 0.5]), np.array([3.0, 1.0])
    assert (ranking.kl(p, q), ranking.kl(q, p)) == pytest.approx((0.14384, 0.13081), abs=1e-5)


def test_an_entry_is_far_if_it_lacks_the_targets_pairs():
    wide, narrow = np.linspace(0, 1, 1000, dtype=np.float32), np.linspace(0, 0.5, 1000, dtype=np.float32)
    assert ranking.divergence(wide, wide) == ranking.divergence(wide[:1], wide[:1]) == 0
    assert np.inf > ranking.divergence(wide, narrow) > ranking.divergence(narrow, wide) > 0


def test_similarity_is_sberts_cosine_of_the_joined_values(con):
    from sentence_transformers import SentenceTransformer

    con.execute("""SET threads = 1;
        CREATE TABLE a AS FROM (VALUES ('x', 'City Hospital', 12), ('y', 'Lumen Bakery', NULL)) v(id, name, floor);
        CREATE TABLE b AS FROM (VALUES (7, 'Municipal clinic'), (8, 'Bread shop')) v(id, title);
        CREATE TABLE pairs AS SELECT a.id AS a_id, b.id AS b_id FROM a, b""")
    found = con.execute("SELECT similarity FROM er_similarity('a', 'b', 'pairs') ORDER BY a_id, b_id").fetchnumpy()
    texts = ["City Hospital 12", "Lumen Bakery", "Municipal clinic", "Bread shop"]
    vectors = SentenceTransformer(sbert.DEFAULT_MODEL).encode(texts, normalize_embeddings=True)
    assert found["similarity"] == pytest.approx((vectors[:2] @ vectors[2:].T).ravel(), abs=1e-5)
    con.execute("DELETE FROM pairs")
    assert con.execute("FROM er_similarity('a', 'b', 'pairs')").fetchall() == []


def test_each_distinct_text_is_embedded_once(tiny, monkeypatch):
    options = Options(model=tiny, device="cpu")
    sbert.embed(pa.array(["warm up"]), options)
    model, seen = sbert._load(tiny, "cpu"), []
    encode = model.encode
    monkeypatch.setattr(model, "encode", lambda lines, **more: seen.extend(lines) or encode(lines, **more))
    vectors = sbert.embed(pa.array(["tea", "green tea", "tea"] * 1000), options)
    assert sorted(seen) == ["green tea", "tea"]
    assert np.array_equal(vectors[0], vectors[2]) and not np.array_equal(vectors[0], vectors[1])


def test_select_ranks_a_copy_of_the_tables_first_and_caches(con, generate, home, tiny, monkeypatch):
    monkeypatch.setattr(library, "BUILT_IN_PARTS", [(0.5, 1.0)])
    monkeypatch.setattr(library, "BUILT_IN_ROWS", 40)
    generate("t", "products", rows=40)
    con.execute("CALL er_library_add('ours', 't_a', 't_b', 't_truth')")
    query = f"FROM er_select('t_a', 't_b', model := '{tiny}')"
    ranked = con.execute(query).fetchall()
    assert ranked[0] == ("ours", pytest.approx(0, abs=1e-3), 1)
    assert [rank for *_, rank in ranked] == list(range(1, len(library.entries()) + 1))
    assert ranked == sorted(ranked, key=lambda row: row[1])

    next((home / "distributions").glob("*/cosines-*")).write_text("damaged")
    assert con.execute(query).fetchall() == ranked
    monkeypatch.setattr(ranking, "prepare", None)  # no entry may be read again
    assert con.execute(query).fetchall() == ranked
    assert len(con.execute(f"FROM er_select('t_a', model := '{tiny}')").fetchall()) == len(ranked)
    con.execute("DELETE FROM t_b")
    assert con.execute(query).fetchall() == []


@pytest.mark.parametrize("within", [False, True])
def test_semantic_neighbours_equal_brute_force(tiny, monkeypatch, within):
    monkeypatch.setattr(semantic, "_BLOCK", 7)
    a, b, _ = link_task("organisations", 60, seed=3)
    task = prepare(Table("a", a), None if within else Table("b", b[:40]), Options())
    a_groups = np.minimum(np.arange(task.a_count, dtype=np.int32) % 29, 3)  # some groups are smaller than k
    task = replace(task, a_groups=a_groups, b_groups=a_groups if within else np.arange(task.b_count) % 5)
    index = semantic.SemanticIndex(task, Options(model=tiny))
    similarity = np.where(task.b_groups[:, None] == task.a_groups, index.b @ index.a.T, -9)
    if within:
        np.fill_diagonal(similarity, -9)
    nearest = [(x, y) for y, row in enumerate(similarity) for x in np.argsort(-row)[:4] if row[x] > -9]
    found = index.neighbours(4)
    assert list(zip(*found, strict=True)) == sorted({tuple(sorted(pair)) if within else pair for pair in nearest})
    chance = (index.b @ index.a.T).mean()
    assert index.cosine(found) == pytest.approx((similarity[found.b, found.a] - chance) / (1 - chance), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stainless steel kettle with a lid", True),
        ("wasserkocher aus edelstahl mit deckel", False),
        ("电热水壶", False),
    ],
)
def test_other_languages_are_noticed(text, expected):
    assert semantic.is_english(pa.array([text] * 10)) == expected


def test_a_downloaded_model_is_loaded_without_the_hub_or_cuda(tiny, monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("asked")

    sbert.embed(pa.array(["downloaded"]), Options(model=tiny))
    sbert._load.cache_clear()
    asked = []
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: asked.append(arguments) or refuse())
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.cuda.get_rng_state", refuse)
    assert sbert.embed(pa.array(["tea"]), Options(model=tiny, device="cpu")).shape[0] == 1
    assert asked == []


@pytest.mark.parametrize("call", ["er_select('t_a', 't_b', model := ?)", "er_train('m', 'people', base_model := ?)"])
def test_a_model_that_cannot_be_loaded_says_what_to_do(con, generate, home, tmp_path, call):
    generate("t", rows=10)
    with pytest.raises(duckdb.InvalidInputException, match=r"cannot be loaded.*pass its folder as \w*model :="):
        con.execute(f"FROM {call}", [str(tmp_path / "missing")]).fetchall()


def test_the_built_in_entries_distributions_ship():
    with np.load(ranking.SHIPPED) as shipped:
        keys = {ranking.cache_key(library.find_entry(name), Options()) for name in library.DOMAINS}
        assert keys == set(shipped), "run python -m training.distributions"
