"""Trains the networks that turn labels into a task's parameters, on episodes in which a few pairs are labelled.

MODELS is what `python -m training DATA CACHE --leave-out MODELS` writes, so the matcher errs as it does on unseen
tables. A file per family, from a training without that family, goes there too.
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
from torch import Tensor, nn

from erduck.arrays import logit, sigmoid
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import load_weights
from erduck.matching.protocol import Traits
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.pipeline.learning import infer
from erduck.pipeline.sensitivity import CERTAIN, WEIGHTS, of_level
from erduck.profiles import prepare
from erduck.runtime import Run, running
from training.invented import KINDS, invented
from training.network import matrix_of
from training.reshaping import random_variant
from training.tasks import Labelled, family_groups, first_rows, left_out_folders, read_task

_VARIANTS, _INVENTED = 6, 3  # for each real task
_WHOLE_WEIGHT, _INVENTED_WEIGHT = 8.0, 0.7
_KEPT_PAIRS, _EPISODE_PAIRS, _LEAST_PAIRS = 2_000, 400, 60
_ROUNDS = ((10, 10), (10, 15, 25), (15, 35, 50))  # answers
_WRONG_SHARE = 0.03
_FOLDS, _STEPS, _EPISODES, _HIDDEN, _PARAMETERS, _NOISE = 3, 700, 6, 24, 6, 0.05


class Sample(NamedTuple):
    """Pairs of one task, drawn for their doubt."""

    family: str
    share: float
    traits: Traits
    odds: NDArray
    is_match: NDArray
    weights: NDArray  # so that their mean loss is the task's loss per match
    drawn_by: NDArray


def samples(folder: Path, models: Path) -> list[Sample]:
    whole, rng = read_task(folder), np.random.default_rng(zlib.crc32(folder.name.encode()))
    tasks = [(whole, _WHOLE_WEIGHT)]
    tasks += [(random_variant(whole, int(500 * 8 ** rng.random()), rng), 1.0) for _ in range(_VARIANTS)]
    tasks += [
        (invented(kind, 1000, int(rng.integers(1 << 30))), _INVENTED_WEIGHT) for kind in rng.choice(KINDS, _INVENTED)
    ]
    with running(Run(threads=1)):
        return [one for truth, share in tasks if (one := _sample(truth, whole.family, share, models, rng))]


def _sample(truth: Labelled, family: str, share: float, models: Path, rng: np.random.Generator) -> Sample | None:
    matcher = FastMatcher.fit(prepare(truth.a, truth.b, Options()), Options(), load_weights(models / f"{family}.npz"))
    task, found = matcher.task, matcher.candidates()
    rows = Pairs(first_rows(task.a_records)[found.a], first_rows(task.b_records)[found.b])
    odds, is_match, sizes = logit(found.score), truth.is_match(rows), np.bincount(entities := truth.entities())
    stakes = np.sqrt(sizes[entities[rows.a]] + sizes[entities[rows.b]]) if task.within else np.ones(len(odds))
    chances = (_doubt(0.6 * odds) + 0.03 * is_match) * (abs(odds) < CERTAIN)
    if np.count_nonzero(chances) < _LEAST_PAIRS or not is_match.any():
        return None
    drawn = rng.choice(len(odds), min(_KEPT_PAIRS, 2 * np.count_nonzero(chances)), p=chances / chances.sum())
    weights = stakes[drawn] * chances.sum() / chances[drawn] / (stakes[is_match].sum() + 5)
    traits = Traits._make(part.astype(np.float16) for part in matcher.traits(found.take(drawn).pairs))
    return Sample(family, share, traits, odds[drawn], is_match[drawn], weights, chances[drawn])


def _doubt(odds: NDArray) -> NDArray:
    return sigmoid(odds) * sigmoid(-odds)


def fit(found: list[Sample]) -> dict[str, NDArray]:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, shares = np.random.default_rng(0), np.array([sample.share for sample in found])
    networks = nn.ModuleDict(
        {
            name: nn.Sequential(nn.Linear(part.shape[2], _HIDDEN), nn.Tanh(), nn.Linear(_HIDDEN, _PARAMETERS))
            for name, part in found[0].traits._asdict().items()
        }
    )
    optimiser = torch.optim.AdamW(networks.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.015, total_steps=_STEPS)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        for number in rng.choice(len(found), _EPISODES, p=shares / shares.sum()):
            _episode_loss(networks, found[number], rng).backward()
        nn.utils.clip_grad_norm_(networks.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
    layers = {"hidden": 0, "output": 2}
    return {f"{name}_{layer}": matrix_of(own[at]) for name, own in networks.items() for layer, at in layers.items()}


def _episode_loss(networks: nn.ModuleDict, sample: Sample, rng: np.random.Generator) -> Tensor:
    """The loss on some pairs of a task, once a few others have been answered."""
    pairs = rng.permutation(len(sample.odds))[:_EPISODE_PAIRS]
    odds, is_match, drawn_by = sample.odds[pairs], sample.is_match[pairs], sample.drawn_by[pairs]
    columns = []
    for name, part in sample.traits._asdict().items():
        traits = torch.tensor(part[pairs]).float()
        columns.append(networks[name](traits + _NOISE * torch.randn_like(traits)).flatten(1))
    learned, centring = torch.cat(columns, 1).double(), _doubt(odds) / drawn_by
    design = torch.cat([torch.tensor(of_level(odds)), learned - torch.tensor(centring / centring.sum()) @ learned], 1)
    answers, known = is_match ^ (rng.random(len(pairs)) < _WRONG_SHARE), design.detach().numpy()
    asked, parameters = np.zeros(len(pairs), np.bool_), np.zeros(design.shape[1])
    for count in _ROUNDS[rng.integers(len(_ROUNDS))]:
        wanted = _doubt(0.8 * (odds + known @ parameters)) ** 1.5 / drawn_by * ~asked + 1e-12
        asked[np.argsort(rng.exponential(size=len(pairs)) / wanted)[: min(count, len(pairs) // 6)]] = True
        parameters, covariance = infer(known[asked], odds[asked], answers[asked], np.ones(asked.sum()))
    before, truth, best = torch.tensor(odds), torch.tensor(is_match).double(), torch.tensor(parameters)
    # At the optimum, a Newton step has the gradient of the whole inference.
    slope = design[asked].T @ (torch.tensor(answers[asked]).double() - (before + design @ best)[asked].sigmoid())
    after = before + design @ (best + torch.tensor(covariance) @ (slope - slope.detach()))
    weights = torch.tensor(sample.weights[pairs] * ~asked)
    losses = [(weights * -(0.01 + (logits * (2 * truth - 1)).sigmoid()).log()).mean() for logits in (before, after)]
    return losses[1] / (losses[0].abs() + 0.05).sqrt()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.episodes", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    given = parser.parse_args()
    folders = left_out_folders(given.data, given.models)
    groups = [[], *family_groups(folders, _FOLDS)]
    with multiprocessing.Pool() as pool:
        found = [one for part in pool.map(partial(samples, models=given.models), folders, 1) for one in part]
        trained = pool.map(fit, [[one for one in found if one.family not in unseen] for unseen in groups], 1)
    for unseen, weights in zip(groups, trained, strict=True):
        for path in [given.models / f"{family}.sensitivity.npz" for family in unseen] or [WEIGHTS]:
            np.savez(path, allow_pickle=False, **weights)


if __name__ == "__main__":
    main()
