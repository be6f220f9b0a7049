"""DADER (Tu et al., 2022): learns from labelled pairs while it makes their features like those of unlabelled ones."""

import copy
from collections.abc import Iterator

import torch
from torch import nn
from torch.nn import functional

from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples
from erduck.matching.deep.network import Network, Phase, Setup, cross_entropy, small_linear

MMD_WEIGHT = 0.01
TEMPERATURE = 20
ADVERSARIAL_SLOWDOWN = 20
CRITIC_WEIGHT_LIMIT = 0.01


class Dader(Network):
    sorted_batches = 1  # a batch must be a fair sample of its domain

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.head = nn.Sequential(nn.Dropout(0.1), small_linear(encoder.width, 2))

    def classify(self, states: torch.Tensor, examples: Examples) -> torch.Tensor:
        return self.head(states)

    def phases(self, setup: Setup) -> Iterator[Phase]:
        if setup.unlabelled is None:
            yield from super().phases(setup)
        elif setup.adaptation == "mmd":
            yield Phase(lambda batch: self._mmd_loss(batch, setup), self.rates())
        else:
            yield from super().phases(setup)
            yield self._adversarial_phase(setup)

    def _target_states(self, count: int, setup: Setup) -> torch.Tensor:
        assert setup.unlabelled is not None
        return self.encode(setup.unlabelled.take(setup.random.integers(len(setup.unlabelled), size=count)))

    def _mmd_loss(self, batch: Examples, setup: Setup) -> torch.Tensor:
        source = self.encode(batch)
        distance = squared_mmd(source, self._target_states(len(batch), setup))
        return cross_entropy(self.head(source), batch) + MMD_WEIGHT * distance

    def _adversarial_phase(self, setup: Setup) -> Phase:
        """InvGAN+KD: fool a critic of domains, while keeping the answers that the first phase gave on the source."""
        teacher, width = copy.deepcopy(self).eval(), self.encoder.width
        layers = [nn.Linear(width, 4 * width), nn.LeakyReLU(), nn.Linear(4 * width, 4 * width), nn.LeakyReLU()]
        critic = nn.Sequential(*layers, nn.Linear(4 * width, 1)).to(self.encoder.device)

        def loss(batch: Examples) -> torch.Tensor:
            with torch.no_grad():
                taught = (teacher.head(teacher.encode(batch)) / TEMPERATURE).float().softmax(1)
                for weight in critic.parameters():
                    weight.clamp_(-CRITIC_WEIGHT_LIMIT, CRITIC_WEIGHT_LIMIT)
            source, target = self.encode(batch), self._target_states(len(batch), setup)
            mistakes = torch.cat([-critic(source.detach()), critic(target.detach())])
            frozen = {name: weight.detach() for name, weight in critic.named_parameters()}
            unmasked = -torch.func.functional_call(critic, frozen, target)
            answers = (self.head(source) / TEMPERATURE).float().log_softmax(1)
            drift = TEMPERATURE**2 * functional.kl_div(answers, taught, reduction="batchmean")
            return functional.softplus(mistakes).mean() + functional.softplus(unmasked).mean() + drift

        parameters, rate = self.rates()[0]
        return Phase(loss, [(group, rate / ADVERSARIAL_SLOWDOWN) for group in (parameters, list(critic.parameters()))])


def squared_mmd(source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """Maximum mean discrepancy of two batches of one size, under five Gaussian kernels."""
    points, count = torch.cat([source, target]).float(), len(source)
    distances = (points[:, None] - points[None]).square().sum(2)
    bandwidth = (distances.detach().sum() / (len(points) * (len(points) - 1))).clamp_min(1e-12)
    kernel = torch.stack([torch.exp(-distances / (2.0**power * bandwidth)) for power in range(-2, 3)]).sum(0)
    return kernel[:count, :count].mean() + kernel[count:, count:].mean() - 2 * kernel[:count, count:].mean()
