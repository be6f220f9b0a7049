"""Learns the ranges of er_estimate from matchers' results on tasks of families that they never saw.

MODELS is what `python -m training DATA CACHE --leave-out MODELS` writes. A file per family, from a training without
that family, goes there too.
"""

import argparse
import multiprocessing
import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import load_weights
from erduck.options import Options
from erduck.pipeline import find_entities, find_links
from erduck.pipeline.doubt import QUANTILES, WARNED_QUANTILE, WEIGHTS, signs_of
from erduck.profiles import prepare
from erduck.runtime import Run, running
from training.invented import KINDS, invented
from training.network import matrix_of
from training.reshaping import random_variant
from training.tasks import Labelled, family_of, left_out_folders, read_task

_VARIANTS, _INVENTED = 12, 8  # for each real task
_WHOLE_WEIGHT, _INVENTED_WEIGHT, _OTHER_THRESHOLD_WEIGHT = 8.0, 0.7, 0.12
_OTHER_THRESHOLDS = (0.01, 0.1, 0.25, 0.8, 0.95, 0.995, 0.9995)
_FOLDS, _STEPS, _HIDDEN, _NOISE = 5, 1500, 24, 0.1


class Outcome(NamedTuple):
    family: str
    signs: NDArray
    shares: tuple[float, float, float]  # precision, recall and F1
    weight: float


def outcomes(folder: Path, models: Path) -> list[Outcome]:
    whole, rng = read_task(folder), np.random.default_rng(zlib.crc32(folder.name.encode()))
    tasks = [(whole, _WHOLE_WEIGHT)]
    tasks += [(random_variant(whole, int(150 * 30 ** rng.random()), rng), 1.0) for _ in range(_VARIANTS)]
    for kind in rng.choice(KINDS, _INVENTED):
        tasks.append((invented(kind, int(5 * 400 ** rng.random()), int(rng.integers(1 << 30))), _INVENTED_WEIGHT))
    with running(Run(threads=1)):
        return [found for truth, weight in tasks for found in _judged(truth, whole.family, models, weight)]


def _judged(truth: Labelled, family: str, models: Path, weight: float) -> list[Outcome]:
    if not truth.match_count():
        return []
    matcher = FastMatcher.fit(prepare(truth.a, truth.b, Options()), Options(), load_weights(models / f"{family}.npz"))
    task, found = matcher.task, []
    for threshold in (Options.threshold, *_OTHER_THRESHOLDS):
        if task.within:
            f1, *shares = truth.cluster_quality(find_entities(task, matcher, Options(threshold=threshold)).entity_id)
        else:
            f1, *shares = truth.link_quality(find_links(task, matcher, Options(threshold=threshold)).pairs)
        share = 1 if threshold == Options.threshold else _OTHER_THRESHOLD_WEIGHT
        signs = signs_of(task, matcher.candidates(), threshold)
        found.append(Outcome(family, signs, (shares[0] / 100, shares[1] / 100, f1 / 100), weight * share))
    return found


def fit(found: list[Outcome]) -> dict[str, NDArray]:
    """Quantile regression, on the scale of logits so that a range can be narrow near 100%."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    signs, shares, weights = (torch.tensor(np.array(column)).float() for column in [*zip(*found, strict=True)][1:])
    wanted = shares[:, [0, 0, 0, 1, 1, 1, 2]].clamp(0.004, 0.996).logit()
    quantiles = torch.tensor([*QUANTILES, *QUANTILES, WARNED_QUANTILE])
    network = nn.Sequential(nn.Linear(signs.shape[1], _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, len(quantiles)))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=_STEPS)
    for _ in range(_STEPS):
        drawn = torch.multinomial(weights, 256, replacement=True)
        error = wanted[drawn] - network(signs[drawn] + _NOISE * torch.randn(256, signs.shape[1]))
        optimiser.zero_grad()
        torch.maximum(quantiles * error, (quantiles - 1) * error).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), np.inf, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
    return {"hidden": matrix_of(network[0]), "output": matrix_of(network[2])}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.doubt", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    given = parser.parse_args()
    folders = left_out_folders(given.data, given.models)
    with multiprocessing.Pool() as pool:
        found = [one for part in pool.map(partial(outcomes, models=given.models), folders, 1) for one in part]
    np.savez(WEIGHTS, allow_pickle=False, **fit(found))
    families = sorted({*map(family_of, folders)})
    for unseen in (families[fold::_FOLDS] for fold in range(_FOLDS)):
        weights = fit([one for one in found if one.family not in unseen])
        for family in unseen:
            np.savez(given.models / f"{family}.doubt.npz", allow_pickle=False, **weights)


if __name__ == "__main__":
    main()
