"""What the pipeline makes of scores: relations, identical rows, labels and lasting ids.

The scores come from a table, so that each case is exact. `test_maintenance.py` covers the same with the real matcher.
"""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from erduck.clustering import Entities
from erduck.errors import ErduckError
from erduck.inspection.estimate import estimate
from erduck.options import Options
from erduck.pairs import Labels, Pairs, Scored
from erduck.pipeline import Previous, find_entities, find_links, read_labels, read_previous
from erduck.pipeline.identity import carry_ids
from erduck.pipeline.labels import record_labels
from erduck.pipeline.scores import score_rows
from erduck.profiles import prepare
from erduck.tables import Table

RELATIONS = ["one_to_one", "many_to_one", "one_to_many", "many_to_many"]
NAMES = dict(zip("abcdef", ["ana", "bo", "cy", "dee", "eli", "flo"], strict=True))


class KnownScores:
    reach = 64

    def __init__(self, task, scores, relation="one_to_one"):
        self.matrix, self.within, self.shape = np.array(scores, np.float32), task.within, relation

    def candidates(self):
        a, b = np.array(np.nonzero(np.triu(self.matrix, 1) if self.within else self.matrix), np.int32)
        return Scored(a, b, self.matrix[a, b])

    def score(self, pairs):
        return self.matrix[pairs.a, pairs.b]

    def relation(self):
        return self.shape


def table(letters):
    """One row per letter. Equal letters are identical rows, and '-' is a row with no evidence."""
    return Table("t", pa.table({"name": pa.array([NAMES.get(letter) for letter in letters], pa.string())}))


def labels_of(*labels):
    a, b, is_match = np.array(labels, np.int32).reshape(-1, 3).T.copy()
    return Labels(a, b, is_match > 0)


def links(a, b, scores, relation, labels=None, **options):
    task = prepare(table(a), table(b), Options())
    found = find_links(task, KnownScores(task, scores, relation), Options(**options), labels)
    return list(zip(found.a.tolist(), found.b.tolist(), strict=True))


def entities(letters, scores, labels=None, **options):
    task = prepare(table(letters), None, Options())
    return find_entities(task, KnownScores(task, scores), Options(**options), labels)


def random_labels(rng, a_truth, b_truth):
    a, b = rng.integers(0, len(a_truth), 8), rng.integers(0, len(b_truth), 8)
    return labels_of(*zip(a, b, a_truth[a] == b_truth[b], strict=True))


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("one_to_one", [(0, 0), (1, 1)]),
        ("many_to_one", [(0, 0), (1, 0), (2, 0)]),
        ("one_to_many", [(0, 0), (1, 1)]),
        ("many_to_many", [(0, 0), (1, 0), (1, 1), (2, 0)]),
    ],
)
def test_each_relation(relation, expected):
    assert links("abc", "de", [[0.9, 0.4], [0.8, 0.5], [0.6, 0]], relation) == expected


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("one_to_one", [(0, 0), (2, 1), (3, 2)]),
        ("many_to_one", [(0, 0), (2, 0), (3, 0)]),
        ("one_to_many", [(0, 0), (0, 1), (0, 2)]),
        ("many_to_many", list(itertools.product([0, 2, 3], [0, 1, 2]))),
    ],
)
def test_identical_rows_under_each_relation(relation, expected):
    assert links("a-aa", "bbc-", [[0.9, 0.7]], relation) == expected


def test_exact_clustering_gives_copies_no_second_choice():
    assert links("aaa", "bbc", [[0.9, 0.7]], "one_to_one", clustering="ec") == [(0, 0), (1, 1)]


def test_many_copies_cost_no_quadratic_work_or_are_refused():
    rows, scores = "abcdef" * 20_000, np.eye(6) * 0.9
    assert links(rows, rows, scores, "one_to_one") == [(row, row) for row in range(len(rows))]
    assert links(rows, rows, scores, "one_to_one", labels_of((0, 6, 1), (1, 1, 0)))[:2] == [(0, 6), (1, 7)]
    assert entities(rows, scores).entity_id.tolist() == [1, 2, 3, 4, 5, 6] * 20_000
    with pytest.raises(ErduckError, match=r"6 distinct pairs into 2,400,000,000.*one_to_one"):
        links(rows, rows, scores, "many_to_many")


def test_a_method_for_the_other_job_is_refused():
    with pytest.raises(ErduckError, match="'umc' or 'ec'"):
        links("a", "b", [[1]], "one_to_one", clustering="average")
    with pytest.raises(ErduckError, match="'average' or 'components'"):
        entities("ab", np.eye(2), clustering="umc")


def test_vague_copies_and_empty_rows_stay_single():
    found = entities("aabb--c", [[0.9, 0, 0.6], [0, 0.3, 0.8], [0, 0, 0]])
    assert found.entity_id.tolist() == [1, 1, 2, 3, 4, 5, 1]
    np.testing.assert_allclose(found.score, [0.9, 0.9, *[np.nan] * 4, 0.6])


def test_a_label_speaks_for_copies_unless_it_tells_them_apart():
    scores = [[0.9, 0.95], [0, 0.9]]
    assert entities("aabb", scores, labels_of((0, 2, 0))).entity_id.tolist() == [1, 1, 2, 2]
    assert entities("aaab", np.eye(2), labels_of((0, 1, 0), (1, 3, 1))).entity_id.tolist() == [1, 2, 1, 2]


def test_a_labelled_link_frees_or_takes_its_rows():
    scores = [[0.9, 0.6], [0.7, 0.1]]
    assert links("ab", "cd", scores, "one_to_one", labels_of((0, 0, 0))) == [(0, 1), (1, 0)]
    assert links("ab", "cd", scores, "one_to_one", labels_of((1, 0, 1))) == [(0, 1), (1, 0)]
    assert links("ab", "cd", scores, "many_to_one", labels_of((1, 0, 1))) == [(0, 0), (1, 0)]
    assert links("ab", "cd", scores, "many_to_many", labels_of((1, 1, 0))) == [(0, 0), (1, 0)]


@pytest.mark.parametrize("seed", range(40))
def test_labels_always_hold_even_through_chains(seed):
    rng = np.random.default_rng(seed)
    a, b = ("abcdef" + "".join(rng.choice(list("abcd-"), 6)) for _ in "ab")
    a_truth, b_truth, scores = rng.integers(0, 3, 12), rng.integers(0, 3, 12), rng.random((6, 6)) ** 0.5
    for method in ("average", "components"):
        labels = random_labels(rng, a_truth, a_truth)
        found = entities(a, scores, labels, clustering=method).entity_id
        assert (found[labels.a] == found[labels.b]).tolist() == labels.is_match.tolist()
    for relation in RELATIONS:
        labels = random_labels(rng, a_truth, b_truth)
        found = links(a, b, scores, relation, labels)
        chain = connected_components(coo_array(([1] * len(found), (np.array(found) + np.array([0, 12])).T), (24, 24)))[
            1
        ]
        assert (chain[labels.a] == chain[labels.b + 12]).tolist() == labels.is_match.tolist()
        known = {(x, y) for x, y, is_match in zip(*labels, strict=True) if is_match}
        assert known <= set(found)
        for side, limited in enumerate([relation.endswith("to_one"), relation.startswith("one_to")]):
            rows = [link[side] for link in found]
            assert not limited or all(rows.count(link[side]) == 1 for link in set(found) - known)


def test_pairs_that_cannot_be_compared_score_zero_and_labelled_pairs_their_label():
    columns = pa.table({"name": ["ana", "bo", None, "cy"], "shop": ["x", "x", "x", "y"]})
    task = prepare(Table("t", columns), None, Options(exact=["shop"]))
    task.a_records[2] = -1
    matcher = KnownScores(task, np.triu(np.full((4, 4), 0.75)))
    pairs = Pairs(np.array([1, 0, 0], np.int32), np.array([0, 2, 3], np.int32))
    assert score_rows(task, matcher, pairs).tolist() == [0.75, 0, 0]
    assert score_rows(task, matcher, pairs, labels_of((0, 1, 0), (3, 0, 1))).tolist() == [0, 0, 1]


def test_the_matcher_learns_only_from_labels_that_agree_on_records():
    task = prepare(table("aabc-"), None, Options())
    learned = record_labels(task, labels_of((0, 2, 1), (1, 2, 0), (3, 0, 1), (1, 3, 1), (4, 0, 1), (2, 3, 0)))
    np.testing.assert_equal(learned, labels_of((0, 2, 1), (1, 2, 0)))


def test_the_estimate_counts_the_matches_and_gives_ranges():
    task = prepare(table("abc"), table("def"), Options())
    found = estimate(task, KnownScores(task, [[0.9, 0.6, 0], [0, 0.7, 0], [0, 0, 0.4]]), Options())
    assert found.matches == 2
    assert 0 < found.precision_low < found.precision < found.precision_high <= 1
    assert 0 < found.recall_low < found.recall < found.recall_high <= 1
    task = prepare(table("aabcd"), None, Options())
    found = estimate(task, KnownScores(task, [[1, 0.7, 0, 0], [0] * 4, [0, 0, 0, 0.3], [0] * 4]), Options())
    assert found.matches == 3


def label_table(*labels):
    a, b, is_match = zip(*labels, strict=True)
    rows = {"a": pa.array(a, pa.int32()), "b": pa.array(b, pa.int32()), "is_match": pa.array(is_match, pa.bool_())}
    return pa.table({**rows, "a_id": [f"k{row}" for row in a], "b_id": [f"k{row}" for row in b]})


def test_contradictory_labels_show_the_shortest_chain():
    labels = label_table(
        (0, 1, True), (2, 1, True), (2, 5, True), (5, 6, True), (6, 3, True), (2, 3, True), (0, 3, False)
    )
    chain = "'k0' matches 'k1', 'k1' matches 'k2', 'k2' matches 'k3', but 'k0' is labelled as not matching 'k3'"
    with pytest.raises(ErduckError, match=chain):
        read_labels(labels, within=True)
    assert len(read_labels(label_table((0, 0, False), (0, 1, True), (1, 0, True)), within=False).a) == 3
    with pytest.raises(
        ErduckError, match="a_id 'k0' matches b_id 'k1', b_id 'k1' matches a_id 'k1', a_id 'k1' matches"
    ):
        read_labels(label_table((0, 0, False), (0, 1, True), (1, 0, True), (1, 1, True)), within=False)
    with pytest.raises(ErduckError, match="'k4' does not match itself"):
        read_labels(label_table((4, 4, False)), within=True)
    with pytest.raises(ErduckError, match="980 more matches lead on to 'k1000'"):
        read_labels(label_table(*[(row, row + 1, True) for row in range(1000)], (0, 1000, False)), within=True)


def test_labels_of_gone_rows_and_unanswered_labels_are_counted(capsys):
    labels = read_labels(label_table((0, 1, True), (None, 1, True), (2, None, False), (3, 4, None)), within=True)
    np.testing.assert_equal(labels, labels_of((0, 1, 1)))
    said = capsys.readouterr().err
    assert "2 of 4 labels, whose rows are not in the input" in said
    assert "1 of 4 labels, whose is_match is NULL" in said


def carried(letters, clusters, old_rows, old_ids):
    previous = Previous(np.array(old_rows, np.int32), np.array(old_ids, np.int64))
    return carry_ids(Entities(np.array(clusters, np.int64), np.zeros(len(clusters))), previous, table(letters))[
        0
    ].tolist()


def test_the_larger_part_keeps_the_id_in_merges_and_splits():
    assert carried("abc", [1, 1, 1], [0, 1, 2], [7, 9, 9]) == [9, 9, 9]
    assert carried("ab", [1, 1], [0, 1], [9, 7]) == [7, 7]
    new, *kept = carried("abc", [1, 2, 2], [0, 1, 2], [7, 7, 7])
    assert kept == [7, 7]
    assert 10**14 <= new < 10**15
    assert carried("", [], [-1], [7]) == []


@pytest.mark.parametrize(("inertia", "expected"), [(0.5, [1, 1, 2, 3, 4, 4]), (0, [1, 2, 3, 3, 4, 4])])
def test_close_calls_on_old_rows_keep_their_earlier_decision(inertia, expected):
    scores = np.zeros((6, 6))
    scores[0, 1], scores[2, 3], scores[4, 5], scores[1, 2] = 0.4, 0.6, 0.55, 0.1
    task = prepare(table("abcdef"), None, Options())
    previous = Previous(np.arange(5, dtype=np.int32), np.array([7, 7, 8, 9, 10]))
    found = find_entities(task, KnownScores(task, scores), Options(inertia=inertia), None, previous)
    assert found.entity_id.tolist() == expected
    assert found.score[4] == np.float32(0.55)


def test_a_retired_id_is_never_given_again():
    first = carried("ab", [1, 2], [], [])
    assert carried("a", [1], [0, -1], first) == first[:1]
    later = [
        carried("ac", [1, 2], [0], first[:1])[1],
        carried("ad", [1, 2], [0], first[:1])[1],
        *carried("ef", [1, 2], [], []),
    ]
    assert len({*first, *later}) == 6
    assert carried("ab", [1, 2], [], []) == first


def test_a_previous_table_with_a_repeated_id_is_refused():
    with pytest.raises(ErduckError, match="'x' more than once"):
        read_previous(pa.table({"row": [0, None, None, 0], "id": ["x", "y", "z", "x"], "entity_id": [1, 2, 3, 4]}))
    previous = read_previous(pa.table({"row": [2, None], "id": ["x", "y"], "entity_id": [5, 6]}))
    assert previous.by_row(3).to_pylist() == [None, None, 5]
