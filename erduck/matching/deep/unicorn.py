"""Unicorn++ (Tu et al., 2023): one model for many tasks, with a mixture of experts between encoder and matcher."""

import torch
from torch import nn

from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples
from erduck.matching.deep.network import Network, Setup, cross_entropy, small_linear

EXPERTS = 6
ROUTING_WEIGHT = 0.1


class Unicorn(Network):
    separator = ", "
    sorted_batches = 1  # batch norm needs batches that mix the tasks

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        width = encoder.width
        # Every expert runs on every pair, so they are one wide layer.
        self.experts, self.norm = small_linear(width, EXPERTS * width), nn.BatchNorm1d(EXPERTS * width)
        self.gate = nn.Sequential(
            small_linear(width, width), nn.LeakyReLU(), small_linear(width, EXPERTS), nn.LeakyReLU(), nn.Softmax(1)
        )
        self.head = nn.Sequential(nn.Dropout(0.1), small_linear(width, 2))

    def classify(self, states: torch.Tensor, examples: Examples) -> torch.Tensor:
        self.norm.train(self.training and len(states) > 1)  # one pair has no variance
        opinions = nn.functional.leaky_relu(self.norm(self.experts(states))).unflatten(1, (EXPERTS, -1))
        return self.head((self.gate(states)[..., None] * opinions).sum(1))

    def loss(self, batch: Examples, setup: Setup) -> torch.Tensor:
        states = self.encode(batch)
        routing = imbalance(gates := self.gate(states).float()) + entropy(gates)
        return cross_entropy(self.classify(states, batch), batch) + ROUTING_WEIGHT * routing


def imbalance(gates: torch.Tensor) -> torch.Tensor:
    """Zero when the batch uses all experts equally."""
    load = gates.sum(0)
    return load.var() / load.mean().square()


def entropy(gates: torch.Tensor) -> torch.Tensor:
    """Zero when each pair uses one expert."""
    return -(gates * gates.clamp_min(1e-12).log()).sum(1).mean()
