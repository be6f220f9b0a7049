"""The thin search of large tables, and the records that it reads."""

import numba
import numpy as np
import pytest

from erduck.filtering.sketches import SKETCH_BITS, likeness
from erduck.generators import link_task
from erduck.matching.fast import candidates
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.profiles import prepare, records
from erduck.tables import Table
from training.tasks import Labelled


@pytest.mark.parametrize("seed", range(5))
def test_the_likeness_of_two_sketches_follows_the_correlation_of_their_bits(seed):
    rng = np.random.default_rng(seed)
    bits = rng.random((2, SKETCH_BITS)) < rng.uniform(0.05, 0.5, (2, 1))
    bits[1, : 50 * seed] = bits[0, : 50 * seed]
    sketches = np.vstack([np.packbits(bits, axis=1).view(np.int64), np.zeros(SKETCH_BITS // 64, np.int64)])
    found = numba.njit(lambda sketches: [likeness(sketches, 0, sketches, other) for other in range(3)])(sketches)
    assert found == pytest.approx([1, (1 + np.corrcoef(bits)[0, 1]) / 2, 0.5], abs=1e-5)


def test_sketches_find_a_third_of_the_matches_that_a_thin_search_misses(monkeypatch):
    a, b, matches = link_task("organisations", 8000, 3, noise=2)
    truth = Labelled("", "", Table("a", a), Table("b", b), matches)
    task = prepare(truth.a, truth.b, Options())

    def missed():
        return truth.match_count() - truth.true_rows(task, Workspace(task, Options(budget=80)).candidates.pairs).sum()

    with_sketches = missed()
    monkeypatch.setattr(candidates, "_SKETCH_POWER", ((80, 81), (0, 0)))
    assert with_sketches < 2 / 3 * missed()


def test_records_do_not_depend_on_the_chunks_that_they_were_encoded_in(monkeypatch):
    a, b, _ = link_task("products", 200, 1)
    task = prepare(Table("a", a), Table("b", b), Options())
    whole = records.encode(task)[0]
    monkeypatch.setattr(records, "_CHUNK", 7)
    for own, other in zip(whole, records.encode(task)[0], strict=True):
        assert np.asarray(own).tobytes() == np.asarray(other).tobytes()
