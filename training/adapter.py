"""Trains the transformer of matcher := 'best' on the pairs in DATA that the fast matcher has doubts about.

Writes the adapter that ships with erduck and, with --leave-out, a file per family from a training that never saw it.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from erduck.arrays import logit, sigmoid
from erduck.matching.deep.adapter import SHIPPED, save_adapter, unadapted
from erduck.matching.deep.examples import Examples, Texts
from erduck.matching.deep.network import Setup
from erduck.matching.deep.training import train
from erduck.matching.fast.matcher import FastMatcher
from erduck.neural.devices import choose_device, moved, using_torch
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.runtime import Run, running
from erduck.selection.texts import record_texts
from training.tasks import Labelled, family_groups, read_task, task_folders

_HELD_OUT = 200  # pairs, only to print a loss
_ENOUGH_DOUBT = 150  # a task with more doubtful pairs than this gets no larger share


def doubtful_pairs(truths: list[Labelled]) -> tuple[Examples, np.ndarray]:
    """Every task's candidates, weighted by doubt, and the family of each."""
    tasks_in, texts, columns = Counter(truth.family for truth in truths), [], []
    for truth in truths:
        matcher = FastMatcher.fit(prepare(truth.a, truth.b, Options()), Options())
        task, found, start = matcher.task, matcher.candidates(), sum(map(len, texts))
        found = found.take(found.score > 1e-3)
        pairs = Pairs(found.a, found.b + task.b_start)
        chances = sigmoid(0.7 * logit(found.score))
        doubt = (chances * (1 - chances)) ** 2 * 16
        weight = doubt / max(doubt.sum(), _ENOUGH_DOUBT) / np.sqrt(tasks_in[truth.family])
        texts.append(record_texts(task))
        is_match = truth.true_rows(task, pairs) > 0
        columns.append((pairs.a + start, pairs.b + start, is_match, weight, np.full(len(weight), truth.family)))
    a, b, is_match, weight, families = map(np.concatenate, zip(*columns, strict=True))
    return Examples.of(Texts(pa.concat_arrays(texts)), Pairs(a, b), is_match, weight), families


def train_adapter(pairs: Examples, count: int, seed: int, paths: list[Path]) -> None:
    random, device = np.random.default_rng(seed), choose_device("auto")
    drawn = random.permutation(np.argsort(random.exponential(size=len(pairs)) / pairs.weight)[: count + _HELD_OUT])
    with using_torch(device):
        torch.manual_seed(seed)
        network = moved(unadapted(), device)
        examples, held = (network.arrange(pairs.take(part)) for part in (drawn[_HELD_OUT:], drawn[:_HELD_OUT]))
        print(f"{examples.is_match.mean():.0%} matches;", *train(network, examples, held, Setup(random), 1), flush=True)
        for path in paths:
            save_adapter(network, path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.adapter", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder per task")
    parser.add_argument("--leave-out", type=Path, metavar="FOLDER", help="also write FOLDER/<family>.safetensors")
    parser.add_argument("--folds", type=int, default=2, help="groups of families that are left out together")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    parser.add_argument("--pairs", type=int, default=14_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    folders = task_folders(given.data)
    with running(Run(threads=1)):
        pairs, families = doubtful_pairs([*map(read_task, folders)])
        for unseen in family_groups(folders, given.folds) if given.leave_out else []:
            paths = [given.leave_out / f"{family}.safetensors" for family in unseen]
            train_adapter(pairs.take(~np.isin(families, unseen)), given.pairs, given.seed, paths)
        train_adapter(pairs, given.pairs, given.seed, [given.output])


if __name__ == "__main__":
    main()
