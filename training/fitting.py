"""Fits one monotone network to weighted examples."""

import os

import numpy as np
import torch

from erduck.matching.fast.network import Network
from erduck.tables import Floats

_BATCH = 512


def fit_network(features: Floats, is_match: Floats, weights: Floats, tasks, signs: list[int], seed: int) -> Network:
    """`features` has a row per example. The output never moves against a feature's sign."""
    _WIDTHS = (int(os.environ.get("W1", 24)), int(os.environ.get("W2", 12)), 1)
    _STEPS = int(os.environ.get("STEPS", 1500))
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    centre, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.2)
    inputs, targets = torch.from_numpy((features - centre) / spread), torch.from_numpy(is_match)
    layers = [torch.nn.Linear(*shape) for shape in zip((len(signs), *_WIDTHS), _WIDTHS, strict=False)]
    required = [torch.tensor(signs, dtype=torch.float32), torch.ones(1), torch.ones(1)]
    if os.environ.get("FREE"):
        required = [torch.zeros(1)] * 3
    for layer, sign in zip(layers, required, strict=True):
        layer.weight.data = torch.where(sign == 0, layer.weight.data, layer.weight.data.abs() * sign)
    parameters = [parameter for layer in layers for parameter in layer.parameters()]
    tasks = torch.from_numpy(tasks); offsets = torch.zeros(int(tasks.max()) + 1, requires_grad=True); parameters.append(offsets)
    OFF = float(os.environ.get('OFF', 0))
    optimiser = torch.optim.AdamW(parameters, weight_decay=float(os.environ.get("WD", 0.05)), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=_STEPS, pct_start=0.1)
    draws = np.random.default_rng(seed).choice(len(weights), (_STEPS, _BATCH), p=weights / weights.sum(dtype=np.float64))
    flips = [torch.tensor([1.0, -1.0]).repeat(width // 2) for width in _WIDTHS[:2]]
    jitter = torch.randn(8 * _BATCH, len(signs)) * float(os.environ.get("JIT", 0.1))
    for step, batch in enumerate(torch.from_numpy(draws)):
        values = inputs[batch] + jitter[step % (7 * _BATCH) :][:_BATCH]
        for layer, flip in zip(layers, flips, strict=False):
            values = torch.relu(layer(values) * flip) * flip
        EPS = float(os.environ.get('EPS', 0.0))
        z = layers[2](values)[:, 0]
        t = targets[batch]
        loss = -(t * torch.nn.functional.logsigmoid(z) + (1 - t) * torch.log(EPS + 1e-9 + (1 - EPS) * torch.sigmoid(-z))).mean()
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
