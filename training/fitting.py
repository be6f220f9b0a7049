"""Fits one monotone network to weighted examples."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from erduck.matching.fast.network import Network
from erduck.tables import Floats

_WIDTHS = (24, 12, 1)
_STEPS, _BATCH = 1000, 512
_JITTER = 0.1  # of each feature's spread, so that the network cannot tell the few tasks apart by exact values


class Examples(NamedTuple):
    features: Floats  # a row per example
    is_match: Floats
    weights: Floats


def fit_network(examples: Examples, signs: list[int], seed: int) -> Network:
    """The output never moves against a feature's sign."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    centre, spread = examples.features.mean(axis=0), np.maximum(examples.features.std(axis=0), 0.2)
    inputs, targets = torch.from_numpy((examples.features - centre) / spread), torch.from_numpy(examples.is_match)
    layers = [torch.nn.Linear(*shape) for shape in pairwise((len(signs), *_WIDTHS))]
    required = [torch.tensor(signs, dtype=torch.float32), torch.ones(1), torch.ones(1)]
    for layer, sign in zip(layers, required, strict=True):
        layer.weight.data = torch.where(sign == 0, layer.weight.data, layer.weight.data.abs() * sign)
    optimiser = torch.optim.AdamW(torch.nn.ModuleList(layers).parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=_STEPS, pct_start=0.1)
    chances = examples.weights / examples.weights.sum(dtype=np.float64)
    batches = np.random.default_rng(seed).choice(len(chances), (_STEPS, _BATCH), p=chances)
    flips = [torch.tensor([1.0, -1.0]).repeat(width // 2) for width in _WIDTHS[:-1]]
    jitter = torch.randn(8 * _BATCH, len(signs)) * _JITTER
    for step, batch in enumerate(torch.from_numpy(batches)):
        values = inputs[batch] + jitter[step % (7 * _BATCH) :][:_BATCH]
        for layer, flip in zip(layers[:-1], flips, strict=True):
            values = torch.relu(layer(values) * flip) * flip
        loss = torch.nn.functional.binary_cross_entropy_with_logits(layers[-1](values)[:, 0], targets[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        for layer, sign in zip(layers, required, strict=True):
            layer.weight.data.masked_fill_(layer.weight.data * sign < 0, 0)
    matrices = [torch.cat([layer.weight, layer.bias[:, None]], dim=1).detach().numpy() for layer in layers]
    matrices[0][:, :-1] /= spread
    matrices[0][:, -1] -= matrices[0][:, :-1] @ centre
    return Network(*matrices)
