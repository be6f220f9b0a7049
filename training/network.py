"""The fast matcher's network in torch, and its optimiser. erduck.matching.fast.network runs the result."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from erduck.matching.fast.network import Network

_AVERAGED_STEPS = 0.1  # the share of the steps over which the weights are averaged, which steadies them


class Batch(NamedTuple):
    """The same number of pairs from each of several tasks. The members of all the tasks' sets lie side by side."""

    statistics: Tensor  # member by statistic
    task_of: Tensor  # by member
    members: Tensor  # member by pair by feature
    own: Tensor  # task by pair by feature
    start: Tensor  # task by pair: the logit that the network adds to
    is_match: Tensor
    weights: Tensor


class Sizes(NamedTuple):
    traits: int
    hidden: int
    channels: int
    head: int


class SetNetwork(nn.Module):
    """With signs, each hidden unit either rises or falls with agreement, so the logit follows each feature's sign."""

    def __init__(
        self, statistics: int, member_signs: list[int], own_signs: list[int], sizes: Sizes, noise: float
    ) -> None:
        super().__init__()
        self.statistics = nn.Linear(statistics, sizes.traits)
        self.adjustments = nn.Linear(3 * sizes.traits, 2 * sizes.hidden)
        self.member = nn.Linear(len(member_signs), sizes.hidden)
        self.verdict = nn.Linear(sizes.hidden, sizes.channels)
        self.head_shifts = nn.Linear(2 * sizes.traits, sizes.head)
        self.head = nn.Linear(sizes.channels + len(own_signs), sizes.head)
        self.output = nn.Linear(sizes.head, 1)
        self.noise = noise
        hidden, channels, head = (torch.tensor([1.0, -1.0]).repeat(size // 2) for size in sizes[1:])
        self.signs = {
            "member": torch.outer(hidden, torch.tensor(member_signs)),
            "verdict": torch.outer(channels, hidden),
            "head": torch.outer(head, torch.cat([channels, torch.tensor(own_signs)])),
            "output": head[None],
        }
        if not any(member_signs):
            self.signs.clear()
        for name, signs in self.signs.items():
            weight = getattr(self, name).weight.data
            weight.copy_(torch.where(signs == 0, weight, weight.abs() * signs))
        self.register_buffer("centre", torch.zeros(len(member_signs)))
        self.register_buffer("spread", torch.ones(len(member_signs)))

    def forward(self, batch: Batch) -> Tensor:
        statistics = 2 * batch.statistics - 1
        if self.training:  # so that the network cannot know a training task by its statistics
            statistics = statistics + self.noise * torch.randn_like(statistics)
        traits = nn.functional.dropout(self.statistics(statistics).relu(), 0.05, self.training)
        belongs = (torch.arange(len(batch.own))[:, None] == batch.task_of).float()
        most = torch.zeros(len(belongs), traits.shape[1]).scatter_reduce(
            0, batch.task_of[:, None].expand_as(traits), traits, "amax"
        )
        summary = torch.cat([belongs @ traits / belongs.sum(1, keepdim=True), most], 1)
        gains, shifts = self.adjustments(torch.cat([traits, summary[batch.task_of]], 1))[:, None].chunk(2, 2)
        said = self.verdict(
            torch.addcmul(shifts, nn.functional.linear(batch.members, *self._member_layer()), 1 + gains.tanh()).relu()
        )
        said = torch.cat([said[:, :, :1], said[:, :, 1:].relu()], 2) * (batch.members[:, :, :1] > 0)
        sums = (belongs @ said.flatten(1)).unflatten(1, said.shape[1:])
        sums = sums * (1 + sums.abs() / 4).rsqrt()
        own = batch.own.float()
        if self.training:  # much of a pair's own features is the same throughout its task
            own = own + self.noise / 2 * torch.randn_like(own[:, :1])
        hidden = (self.head(torch.cat([sums, own], 2)) + self.head_shifts(summary)[:, None]).relu()
        return 2 * sums[:, :, 0] + self.output(hidden)[:, :, 0]

    def exported(self) -> Network:
        layers = {name: (layer.weight, layer.bias) for name, layer in self.named_children()}
        layers["member"] = self._member_layer()
        return Network(
            **{name: torch.cat([weight, bias[:, None]], 1).detach().numpy() for name, (weight, bias) in layers.items()}
        )

    def _member_layer(self) -> tuple[Tensor, Tensor]:
        """It is trained on standardised features, without which half of its units die."""
        weight = self.member.weight / self.spread
        return weight, self.member.bias - weight @ self.centre


class Trainer:
    def __init__(self, network: SetNetwork, steps: int) -> None:
        self.network, self.averaged = network, copy.deepcopy(network).eval()
        self._rate = min(1 / (_AVERAGED_STEPS * steps), 1)
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, betas=(0.9, 0.99), fused=True)
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser, 5e-3, total_steps=steps, pct_start=0.05, final_div_factor=2, cycle_momentum=False
        )
        self.steps, self._taken = steps, 0

    def standardise(self, batch: Batch) -> None:
        members = batch.members.flatten(0, 1)
        for network in (self.network, self.averaged):
            network.centre, network.spread = members.mean(0), 2 * members.std(0).clamp(min=0.15)

    def step(self, batch: Batch) -> None:
        loss = nn.functional.binary_cross_entropy_with_logits(
            self.network(batch) + batch.start, batch.is_match, batch.weights
        )
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
        self._optimiser.step()
        self._schedule.step()
        self._taken += 1
        with torch.no_grad():
            for name, signs in self.network.signs.items():
                weight = getattr(self.network, name).weight
                weight.masked_fill_(weight * signs < 0, 0)
            rate = max(self._rate, 10 / (self._taken + 9))
            torch._foreach_lerp_([*self.averaged.parameters()], [*self.network.parameters()], rate)


def matrix_of(layer: nn.Linear) -> np.ndarray:
    """With the biases in the last column."""
    return torch.cat([layer.weight, layer.bias[:, None]], 1).detach().numpy()


def batch_of(parts: list[tuple[np.ndarray, ...]]) -> Batch:
    """From each task's statistics, members (member by pair by feature), own features, starts, matches and weights."""
    statistics, members, *by_pair = zip(*parts, strict=True)
    return Batch(
        torch.from_numpy(np.concatenate(statistics)),
        torch.from_numpy(np.repeat(np.arange(len(parts)), [*map(len, statistics)])),
        torch.from_numpy(np.concatenate(members)).float(),
        *(torch.from_numpy(np.stack(column)) for column in by_pair),
    )
