"""The fast matcher's compiled kernels and statistics, against plain references."""

import itertools
import json
import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from rapidfuzz.distance import OSA

from erduck.errors import ErduckError
from erduck.filtering.index import Search, Tokens, build_index
from erduck.filtering.search import search
from erduck.filtering.sketches import no_sketches
from erduck.generators import link_task
from erduck.matching.fast import features
from erduck.matching.fast.compare import Comparer, F
from erduck.matching.fast.model import fit_fields
from erduck.matching.fast.neighbours import MOST_NEIGHBOURS, Neighbours
from erduck.matching.fast.network import SHIPPED, default_weights, load_weights
from erduck.matching.fast.patterns import stratified
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.profiles.amounts import UNITS
from erduck.profiles.records import encode
from erduck.tables import Table
from training.network import batch_of
from training.pair import members_of, pair_network
from training.probe import probe_scores
from training.units import unit_table


def task_of(values):
    return prepare(Table("t", pa.table({"value": pa.array(values, pa.string())})), None, Options(columns=["value"]))


def compared(pairs):
    """Each feature of each pair of texts, from 0 to 1."""
    task = task_of([text for pair in pairs for text in pair])
    records = encode(task)[0]
    fields = Comparer(records, records)(Pairs(task.a_records[::2], task.a_records[1::2])).fields[:, 0] / 255
    return {name: fields[:, getattr(F, name)] for name in features.FIELD}


def test_edit_similarity_agrees_with_rapidfuzz():
    rng = random.Random(0)
    pairs = [["".join(rng.choices("bcdé", k=rng.randint(1, 30))) for _ in "xy"] for _ in range(500)]
    assert compared(pairs)["edit_similarity"] == pytest.approx(
        [OSA.normalized_similarity(*pair) for pair in pairs], abs=0.005
    )


def test_a_rare_short_word_is_a_slip_of_a_common_one_but_a_usual_word_is_an_alternative():
    others = [(f"{number} Cove Bay", f"{number} Cove {'Way' if number % 5 else 'Bay'}") for number in range(150)]
    found = compared([("Sandy Bay", "Sandy Bya"), ("Sandy Bay", "Sandy Way"), ("Pier A", "Pier K"), *others])
    assert list((found["one_word"] + found["one_marker"])[:3]) == [0, 1, 1]


def test_a_stratified_sample_keeps_rare_patterns_whole_and_stands_for_all_pairs():
    patterns = np.random.default_rng(0).permutation(np.repeat(np.arange(3, dtype=np.uint16), [200_000, 3_000, 30]))
    chosen, stands_for = stratified(patterns, 1_000)
    assert len(chosen) < 1_200 and np.count_nonzero(patterns[chosen] == 2) == 30
    assert np.bincount(patterns[chosen], stands_for) == pytest.approx([200_000, 3_000, 30], rel=0.3)


@pytest.mark.parametrize(
    ("x", "y", "feature"),
    [
        ("cola 500ml", "Cola 0.5 L", "equal"),
        ("cola 50 cl", "cola 500 millilitres", "equal"),
        ("oats 0,75KG", "oats 750g", "equal"),
        ("rice 1,500 g", "rice 1.5kg", "equal"),
        ("cola 2 x 330ml", "cola 2x33cl", "equal"),
        ("cola 2 x 330ml", "cola 0.66 l", "words_least"),
        ("beans 12 oz", "beans 340 g", "words_least"),
        ("Partners III", "Partners 3", "equal"),
        ("Fund V", "Fund 5", "words_least"),
        ("cola 330ml", "cola 0.5 l", "other_amount"),
        ("Part I", "Part II", "other_marker"),
        ("Ann Lee Jr", "Ann Lee Sr", "other_marker"),
        ("Flat 3, 3 High St", "Flat 3, 5 High St", "other_marker"),
        ("Flat 3, 5 High St", "Flat 5, 3 High St", "moved_marker"),
        ("8 Wheeler Way", "8A Wheeler Way", "extra_suffix"),
        ("Joan Smith", "Mary Smith", "other_given_name"),
        ("Ivan Petrov", "Иван Петров", "equal"),
        ("Acme Tools; Zenith", "Zenith", "best_item_least"),
    ],
)
def test_a_feature_names_the_difference(x, y, feature):
    found = compared([(x, y), (y, x), ("Harwick Engineering", "Lumen Bakery of York")])[feature]
    assert found[:2].min() > 0.95
    assert found[2] < 0.05


def test_a_typing_error_in_a_long_word_is_no_distinguishing_token():
    found = compared([("Harwick Engineering", "Harwick Enginering"), ("East Corbin", "West Corbin")])
    assert found["other_word"][0] == found["other_marker"][0] == 0
    assert found["words_least"][0] > 0.9
    assert found["other_word"][1] > 0.5


def test_two_scripts_are_kept_where_both_values_have_them():
    assert compared([("李伟", "李薇"), ("Li Wei", "李伟")])["equal"][0] == 0


def test_the_units_are_pints():
    assert json.loads(UNITS.read_bytes()) == json.loads(json.dumps(unit_table()))


def test_batches_that_share_their_statistics_compare_as_one():
    names = ["Harwick Engineering Ltd", "Lumen Bakery", "Harwick Enginering", "Lumen Bakeries Ltd"]
    whole, stats = encode(task_of(names))
    left, right = (encode(task_of(part), stats)[0] for part in (names[:2], names[2:]))
    a, b = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.int32)
    np.testing.assert_equal(Comparer(left, right)(Pairs(a, b)), Comparer(whole, whole)(Pairs(a, b + 2)))


@pytest.fixture(scope="module", params=["people", "products"])
def pooled(request):
    """A task's sample of compared pairs, and the parameters that were pooled from it."""
    a, b, _ = link_task(request.param, 300, seed=1, noise=2)
    space = Workspace(prepare(Table("a", a), Table("b", b), Options()), Options())
    return space.sample.fields[:600], fit_fields(default_weights().pair, space.profile, space.sample).parameters


def test_the_network_computes_what_was_trained_and_leaves_members_out_exactly(pooled):
    torch.manual_seed(0)
    fields, (statistics, by_level), trained = pooled[0].copy(), pooled[1], pair_network().eval()
    fitted, nothing = trained.exported().fitted(statistics, by_level), np.zeros((len(fields), 1), np.float32)
    logits, by_others = fitted.leaving_out(fields)
    expected = trained(batch_of([(statistics, members_of(fields, by_level), nothing[:, :0], *[nothing[:, 0]] * 3)]))
    assert logits == pytest.approx(expected[0].detach().numpy(), abs=1e-4)
    fields[:, 1, 0] = 0
    assert by_others[:, 1] == pytest.approx(fitted.logits(fields), abs=1e-4)


def test_more_agreement_never_lowers_a_pairs_own_logit(pooled):
    fields, parameters = pooled
    network = default_weights().pair.fitted(*parameters)
    for field, (number, sign) in itertools.product(range(fields.shape[1]), enumerate(features.FIELD.values())):
        compared = fields[fields[:, field, F.both] > 0]
        for step in (features.LEVEL_STEP, 80):
            raised = compared.copy()
            raised[:, field, number] = np.minimum(compared[:, field, number].astype(int) + step, 255)
            assert (sign * (network.logits(raised) - network.logits(compared))).min(initial=0) > -1e-3


def test_the_shipped_weights_were_trained_with_these_features():
    """If this fails, a feature has changed: train the weights again."""
    with np.load(SHIPPED) as stored:
        assert probe_scores(load_weights(SHIPPED)) == pytest.approx(stored["probe"], abs=2e-3)


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 2_000_000


@pytest.mark.parametrize("content", [b"", b"{}", SHIPPED.read_bytes()[:5000]], ids=["empty", "json", "cut"])
def test_damaged_weights_give_a_clear_error(tmp_path, content):
    (tmp_path / "weights.npz").write_bytes(content)
    with pytest.raises(ErduckError, match="cannot be read"):
        load_weights(tmp_path / "weights.npz")


def test_neighbours_are_each_records_best_pairs():
    rng = np.random.default_rng(0)
    a, b = np.nonzero(np.triu(rng.random((60, 60)) < np.linspace(0, 1, 60), 1))
    strength = rng.random(len(a), np.float32)
    lists = Neighbours.of(60, Pairs(a.astype(np.int32), b.astype(np.int32)), strength)
    for record in range(60):
        own = sorted(np.flatnonzero((a == record) | (b == record)), key=lambda pair: -strength[pair])
        assert lists.pairs[lists.starts[record] : lists.starts[record + 1]].tolist() == own[:MOST_NEIGHBOURS]


def test_one_search_finds_the_best_neighbours_of_both_sides():
    rng = np.random.default_rng(0)
    queries, indexed, weights = (
        rng.random((9000, 40)) < 0.2,
        rng.random((50, 40)) < 0.2,
        rng.random(40, np.float32) + 0.1,
    )

    def tokens(sets):
        ids = np.nonzero(sets)[1]
        return Tokens(
            np.append(0, np.cumsum(sets.sum(1))),
            ids.astype(np.uint32),
            weights[ids],
            (sets @ weights) + np.float32(1e-3),
            no_sketches(len(sets)),
        )

    found = search(build_index(tokens(indexed)), tokens(queries).part, len(queries), Search(1, reverse=3))
    cosines = (queries * weights) @ indexed.T / np.sqrt(np.outer(tokens(queries).sizes, tokens(indexed).sizes))
    assert found.score == pytest.approx(cosines[found.a, found.b], abs=1e-5)
    assert np.sort(found.score[-150:].reshape(50, 3)) == pytest.approx(np.sort(cosines.T)[:, -3:], abs=1e-5)
