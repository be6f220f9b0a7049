"""The clustering methods, against worked examples and against slow, plain implementations."""

import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from erduck.clustering import agglomeration, cluster_entities, cluster_links, entities
from erduck.errors import Cancelled
from erduck.pairs import Labels, Scored
from erduck.runtime import Run, running

SEEDS = range(25)


def scored(edges, dtype=np.float32):
    a, b, score = np.array(edges, float).reshape(-1, 3).T
    return Scored(a.astype(np.int32), b.astype(np.int32), score.astype(dtype))


def listed(edges):
    return list(zip(edges.a.tolist(), edges.b.tolist(), strict=True))


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}


def random_graph(rng, count):
    density = rng.uniform(0.05, 0.9)
    pairs = [pair for pair in itertools.combinations(range(count), 2) if rng.random() < density]
    return scored([(*pairs[i], rng.random() ** 0.5) for i in rng.permutation(len(pairs))], np.float64)


def plain_agglomeration(count, edges, threshold, measure, matches=(), refused=()):
    score = dict(zip(listed(edges), edges.score, strict=True))
    clusters = {frozenset([node]) for node in range(count)}
    for pair in matches:
        joined = {cluster for cluster in clusters if cluster & set(pair)}
        clusters = clusters - joined | {frozenset().union(*joined)}
    while True:
        best, merge = threshold, None
        for x, y in itertools.combinations(clusters, 2):
            between = [(min(pair), max(pair)) for pair in itertools.product(x, y)]
            known = [score[pair] for pair in between if pair in score]
            if known and not set(between) & set(refused) and measure(known, x, y) >= best:
                best, merge = measure(known, x, y), {x, y}
        if merge is None:
            return clusters
        clusters = clusters - merge | {frozenset().union(*merge)}


@pytest.mark.parametrize(
    ("edges", "umc", "ec"),
    [
        ([(1, 1, 0.9), (2, 1, 0.8), (2, 2, 0.7), (3, 3, 0.4)], [(1, 1), (2, 2)], [(1, 1)]),
        ([(1, 1, 0.9), (1, 2, 0.8), (2, 1, 0.8), (2, 2, 0.6)], [(1, 1), (2, 2)], [(1, 1)]),
        ([(0, 0, 0.5), (0, 0, 0.5), (0, 0, 0.2)], [(0, 0)], [(0, 0)]),
        ([], [], []),
    ],
)
def test_umc_and_ec_on_worked_examples(edges, umc, ec):
    assert listed(cluster_links(scored(edges), "umc", 0.5)) == umc
    assert listed(cluster_links(scored(edges), "ec", 0.5)) == ec


@pytest.mark.parametrize("seed", SEEDS)
def test_umc_and_ec_agree_with_their_definitions_under_ties(seed):
    rng = np.random.default_rng(seed)
    edges = [(*rng.integers(0, 30, 2).tolist(), rng.integers(0, 9) / 8) for _ in range(rng.integers(1, 150))]
    ranked = [(a, b) for _, a, b in sorted((-score, a, b) for a, b, score in edges if score >= 0.5)]
    umc = []
    for a, b in ranked:
        if all(a != x and b != y for x, y in umc):
            umc.append((a, b))
    ec = [(a, b) for i, (a, b) in enumerate(ranked) if all(a != x and b != y for x, y in ranked[:i])]
    assert listed(cluster_links(scored(edges), "umc", 0.5)) == sorted(umc)
    assert listed(cluster_links(scored(edges), "ec", 0.5)) == sorted(ec)


@pytest.mark.parametrize("seed", SEEDS)
def test_average_linkage_and_components_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    count, threshold = 60, rng.uniform(0.2, 0.98)
    edges = random_graph(rng, count)
    matrix = coo_array((edges.score, edges.pairs), (count, count)).toarray()
    tree = linkage(1 - matrix[np.triu_indices(count, 1)], "average")
    average = cluster_entities(count, edges, "average", threshold).entity_id
    assert partition(average) == partition(fcluster(tree, 1 - threshold, "distance"))
    chained = cluster_entities(count, edges, "components", threshold).entity_id
    assert partition(chained) == partition(connected_components(matrix >= threshold, directed=False)[1])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("method", ["average", "components"])
def test_reach_and_labels_agree_with_a_plain_implementation(seed, method):
    rng = np.random.default_rng(seed)
    count, reach = 20, int(rng.integers(2, 9))
    edges, truth = random_graph(rng, count), rng.integers(0, 3, count)
    pairs = {tuple(sorted(rng.choice(count, 2, replace=False).tolist())) for _ in range(rng.integers(0, 8))}
    matches = {(x, y) for x, y in pairs if truth[x] == truth[y]}
    known = scored([(y, x, truth[x] == truth[y]) for x, y in pairs])

    strong = ({pair for pair, score in zip(listed(edges), edges.score, strict=True) if score >= 0.5} - pairs) | matches
    chain = connected_components(coo_array(([1] * len(strong), np.array([*strong]).T), (count, count)))[1]
    full = np.array([sum(node in pair for pair in strong) >= reach for node in range(count)])
    weight = [min(1, reach / full[chain == chain[node]].sum()) ** 0.5 if full[node] else 1 for node in range(count)]

    def average(scores, x, y):
        weighed = sum(weight[i] * weight[j] for i in x for j in y)
        return sum(scores) / max(len(scores), min(weighed, reach * len(x) * len(y) / (len(x) + len(y) - 1)))

    measure = average if method == "average" else lambda scores, x, y: max(scores)
    found = entities.group(count, edges, method, 0.5, reach, Labels(known.a, known.b, known.score > 0))
    assert partition(found) == plain_agglomeration(count, edges, 0.5, measure, matches, pairs - matches)


def test_reach_lets_an_entity_outgrow_the_search():
    rng = np.random.default_rng(0)
    count, k = 40_000, 8  # more edges than the kernel takes in one call
    assert count * k > agglomeration._WORK
    a = np.repeat(np.arange(count, dtype=np.int32), k)
    b = rng.integers(0, count // 2, len(a), np.int32) * 2 + a % 2  # the even rows are one entity, the odd another
    b[:20] ^= 1  # a few false matches
    edges = Scored(a, b, rng.uniform(0.9, 1, len(a)).astype(np.float32))
    edges.score[:20] = 0.8
    assert np.bincount(cluster_entities(count, edges, "average", 0.5).entity_id).max() <= 2 * k
    found = cluster_entities(count, edges, "average", 0.5, reach=k).entity_id[20:]
    assert partition(found) == partition(np.arange(len(found)) % 2)


def test_entities_depend_on_neither_edge_order_nor_batches_nor_threads(monkeypatch):
    rng = np.random.default_rng(1)
    a = rng.integers(0, 3000, 9000, np.int32)
    edges = Scored(a, a // 10 * 10 + rng.integers(0, 10, len(a), np.int32), rng.integers(1, 5, len(a)) / 4)
    with running(Run(threads=1)):
        expected = cluster_entities(3000, edges, "average", 0.5)
    monkeypatch.setattr(entities, "_BATCH", 100)
    with running(Run(threads=4)):
        turned = Scored(edges.b, edges.a, edges.score).take(rng.permutation(len(a)))
        np.testing.assert_equal(cluster_entities(3000, turned, "average", 0.5), expected)


def test_entities_are_numbered_by_first_row_and_scored_by_best_pair():
    found = cluster_entities(5, scored([(3, 1, 0.7), (4, 3, 0.9), (2, 2, 1), (0, 1, 0.1)]), "components", 0.7)
    assert found.entity_id.tolist() == [1, 2, 3, 2, 2]
    np.testing.assert_allclose(found.score, [np.nan, 0.7, np.nan, 0.9, 0.9])
    assert len(cluster_entities(0, scored([]), "average", 0.5).entity_id) == 0


def test_a_cancelled_job_stops_clustering():
    with running(Run()) as run, pytest.raises(Cancelled):
        run.cancelled.set()
        cluster_entities(2, scored([(0, 1, 0.9)]), "average", 0.5)
