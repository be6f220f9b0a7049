import numpy as np
import pyarrow as pa
import pytest

from erduck.errors import ErduckError
from erduck.generators import DOMAINS, dedupe_task, in_ideographs, link_task


def words(table):
    return [set(" ".join(filter(None, row.values())).lower().split()) for row in table.to_pylist()]


def mean_overlap(left, right, a_rows, b_rows):
    return np.mean([len(left[a] & right[b]) / len(left[a] | right[b]) for a, b in zip(a_rows, b_rows, strict=True)])


@pytest.mark.parametrize("domain", DOMAINS)
def test_matches_are_one_to_one_and_resemble_each_other(domain):
    a, b, matches = link_task(domain, 200, seed=1, overlap=0.25)
    assert len(a) == len(b) == 200
    assert len(set(matches.a)) == len(set(matches.b)) == len(matches.a) == 50
    assert set(a.schema.types + b.schema.types) == {pa.string()}
    left, right = words(a), words(b)
    assert mean_overlap(left, right, *matches) > 3 * mean_overlap(left, right, matches.a, np.roll(matches.b, 1))


@pytest.mark.parametrize("domain", DOMAINS)
def test_clusters_have_the_asked_share_and_size(domain):
    table, clusters = dedupe_task(domain, 200, seed=2, duplicate_share=0.4, largest=4)
    assert len(table) == len(clusters) == 200
    assert len(set(clusters)) == 120
    assert np.bincount(clusters).max() == 4


@pytest.mark.parametrize("domain", DOMAINS)
def test_distinct_entities_are_never_written_alike(domain):
    for seed in range(3):
        table, clusters = dedupe_task(domain, 500, seed, duplicate_share=0, noise=0)
        assert len({tuple(row.values()) for row in table.to_pylist()}) == len(set(clusters)) == 500


def test_the_seed_decides_everything():
    assert link_task("people", 20, seed=5)[:2] == link_task("people", 20, seed=5)[:2]
    assert len({tuple(link_task("people", 2, seed)[0].column_names) for seed in range(6)}) > 3


def test_tables_need_not_overlap():
    a, b, matches = link_task("films", 2, seed=0, overlap=0)
    assert (len(a), len(b), len(matches.a)) == (2, 2, 0)


def test_an_unknown_domain_lists_the_known_ones():
    with pytest.raises(ErduckError, match=r"'ships'.*people, companies"):
        link_task("ships", 10, seed=0)


def test_many_relatives_make_a_dense_catalogue():
    def vocabulary(relatives):
        return set().union(*words(dedupe_task("products", 300, seed=1, noise=0, relatives=relatives)[0]))

    assert len(vocabulary(0.95)) < 0.8 * len(vocabulary(0))


def test_ideographs_replace_letters_alike_and_keep_digits():
    first, second, missing = in_ideographs(pa.table({"street": ["12 Mill Road", "12 MILL ROAD", None]}))[0].to_pylist()
    assert first == second and missing is None
    assert first.startswith("12 ") and len(first) == 7 and not first.isascii()
