"""Trains the fast matcher's two networks, one after the other."""

import numpy as np
import torch

from erduck.matching.fast.network import Weights
from erduck.runtime import Run, running
from training.context import context_draws, train_context
from training.examples import Example
from training.pair import train_pair


def train(groups: list[list[Example]], seed: int, steps: int) -> Weights:
    """The pair network learns from the first group alone."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    with running(Run(threads=1)):
        pair, holdouts = train_pair(groups[0], np.random.default_rng(seed), steps)
        draws = [
            context_draws(example, pair, holdouts, rng)
            for number, examples in enumerate(groups)
            for rng in [np.random.default_rng(seed + number)]
            for example in examples
        ]
        torch.manual_seed(seed)
        examples = [example for group in groups for example in group]
        return Weights(pair, train_context(examples, draws, np.random.default_rng(seed), 3 * steps // 4))
