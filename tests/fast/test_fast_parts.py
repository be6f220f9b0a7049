"""The fast matcher's kernels and statistics, against independent answers."""

import random

import numpy as np
import pytest
from rapidfuzz.distance import OSA

from erduck.errors import ErduckError
from erduck.matching.fast import comparison
from erduck.matching.fast.contrast import fit_contrast
from erduck.matching.fast.kinship import fit_kinds
from erduck.matching.fast.levels import EQUAL, LEVELS
from erduck.matching.fast.network import SHIPPED, default_model, load_model
from erduck.matching.fast.strings import edit_distance


def test_edit_distance_agrees_with_rapidfuzz():
    rng, places = random.Random(0), np.zeros(1024, np.int64)
    for _ in range(500):
        x, y = ("".join(rng.choices("abcя", k=rng.randint(0, 30))) for _ in "xy")
        letters = np.array([*map(ord, x + y)], np.int64)
        assert edit_distance.py_func(letters, 0, len(x), len(x), len(y), places) == OSA.distance(x, y)


def test_a_network_computes_its_layers():
    network = default_model()["alone_0"]
    values = features = np.random.default_rng(0).normal(size=(len(comparison.FEATURES), 700)).astype(np.float32)
    for layer in network:
        values = layer[:, :-1] @ values + layer[:, -1:]
        if layer is not network.output:
            values[::2], values[1::2] = np.maximum(values[::2], 0), np.minimum(values[1::2], 0)
    assert network(features) == pytest.approx(values[0], abs=1e-3)


def test_more_agreement_never_lowers_a_score():
    network = default_model()["alone_0"]
    features = np.random.default_rng(0).random((len(comparison.FEATURES), 500), np.float32)
    for row, sign in enumerate(comparison.FEATURES.values()):
        raised = features.copy()
        raised[row] += 0.3
        assert (sign * (network(raised) - network(features))).min() > -1e-3


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 2_000_000


@pytest.mark.parametrize("text", ["", "{}", '{"format": 99, "networks": {}}'])
def test_damaged_weights_give_a_clear_error(tmp_path, text):
    (tmp_path / "weights.json").write_text(text)
    with pytest.raises(ErduckError, match="cannot be read"):
        load_model(tmp_path / "weights.json")


def test_contrast_recovers_log_odds():
    levels = np.random.default_rng(0).integers(1, 3, (20_000, 2), np.uint8)
    odds = 3.0 * (levels[:, 0] == 1) + (levels[:, 1] == 1) - 2
    contrast = fit_contrast(levels, (1 / (1 + np.exp(-odds))).astype(np.float32), passes=10)
    assert contrast[[0, 1], levels].sum(axis=1) == pytest.approx(odds, abs=0.05)


def test_kinds_tell_movers_from_households_although_the_first_scores_blur_them():
    rng = np.random.default_rng(0)
    # Name, birth date and three address fields, for matches, people who moved, and households.
    agrees = np.repeat([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0], [0, 0, 1, 1, 1]], [3000, 500, 3000], axis=0)
    details = np.stack([np.where(agrees, EQUAL, LEVELS - 1), 255 * agrees, 180 + 0 * agrees], axis=2).astype(np.uint8)
    likely = np.clip(np.repeat([0.95, 0.7, 0.3], [3000, 500, 3000]) + rng.normal(0, 0.2, 6500), 0, 1)
    matches, strangers = np.full((2, 5, LEVELS), 1e-3)
    matches[:, EQUAL] = strangers[:, -1] = 1
    kinds = fit_kinds(details, likely.astype(np.float32), np.ones(5), matches, strangers, 10.0, 1.0, 1e7)
    assert ((likely > 0.5) != agrees[:, 0]).sum() > 300
    assert ((kinds.log_odds(details) > 0) == agrees[:, 0]).all()
