"""The training loop: AdamW with linear decay, stopped early on held-out pairs."""

import time
from typing import NamedTuple

import numpy as np
import torch

from erduck.errors import ErduckError
from erduck.matching.deep.examples import Examples, Positions
from erduck.matching.deep.network import Network, Phase, Setup, cross_entropy
from erduck.matching.deep.scoring import logits
from erduck.neural.devices import Splitter, half_precision, mixed_precision, require_finite
from erduck.runtime import checkpoint, notify, stage

HELD_OUT_SHARE = 0.15
PATIENCE = 2
LEAST_GAIN = 0.05  # an epoch that lowers the validation loss by a smaller share has not paid
TIMED_BATCHES = 8
BATCHES_PER_CHECK = 32  # reading the loss makes the CPU wait for a GPU
LONG_WAIT_SECONDS = 30


class Epoch(NamedTuple):
    loss: float
    validation_loss: float


def split(network: Network, pairs: Examples, most: int, random: np.random.Generator) -> tuple[Examples, Examples]:
    """Examples to train on and to hold out: about `most` together, drawn by weight, and with no pair in both."""
    examples = network.arrange(pairs)
    _, unit, sizes = np.unique(network.units(examples), return_inverse=True, return_counts=True)
    weights = np.zeros(len(sizes))
    np.maximum.at(weights, unit, examples.weight)
    order = np.argsort(random.exponential(size=len(sizes)) / weights)
    drawn = random.permutation(order[: max(2, np.searchsorted(np.cumsum(sizes[order]), most, "right"))])
    cut = max(1, round(HELD_OUT_SHARE * len(drawn)))
    held = examples.take(np.isin(unit, drawn[:cut]))
    return examples.take(np.isin(unit, drawn[cut:]) & ~np.isin(examples.keys(), held.keys())), held


def train(network: Network, examples: Examples, held: Examples, setup: Setup, epochs: int) -> list[Epoch]:
    """Run each of the network's phases for at most `epochs`, and leave it as it was after the best of them."""
    history: list[Epoch] = []
    for phase in network.phases(setup):
        trainer = _Trainer(network, phase, epochs)
        best_loss, paid, best_state = np.inf, 0, _copy_state(network)
        for epoch in range(epochs):
            stage(f"training, epoch {len(history) + 1}")
            loss = trainer.run_epoch(examples, network.batches(examples, setup.random), epoch)
            require_finite("A trained weight", *network.state_dict().values())
            validation_loss = cross_entropy(logits(network.eval(), held, held), held)
            require_finite("The validation loss", validation_loss)
            history.append(Epoch(loss, validation_loss.item()))
            if history[-1].validation_loss < best_loss:
                paid = epoch if history[-1].validation_loss < (1 - LEAST_GAIN) * best_loss else paid
                best_loss, best_state = history[-1].validation_loss, _copy_state(network)
            if epoch - paid >= PATIENCE:
                break
        network.load_state_dict(best_state)
    network.tune_threshold(logits(network.eval(), held, held), held)
    return history


class _Trainer:
    def __init__(self, network: Network, phase: Phase, epochs: int) -> None:
        self.network, self.phase, self.epochs, self.device = network, phase, epochs, network.encoder.device
        groups = [{"params": parameters, "lr": rate, "peak": rate} for parameters, rate in phase.rates if parameters]
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=half_precision(self.device) == torch.float16)
        # The scaler leaves it to a fused kernel to skip a step that overflowed, and on MPS older ones do not.
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0, fused=None if self.scaler.is_enabled() else True)
        self.splitter = Splitter()

    def run_epoch(self, examples: Examples, batches: list[Positions], epoch: int) -> float:
        """Ends on the mean of the epoch's later weights: the last step's alone would shift all scores at random."""
        weights = [weight.detach() for weight in self.network.train().parameters() if weight.requires_grad]
        means = [weight.clone() for weight in weights]
        total, started = torch.zeros((), device=self.device), time.monotonic()
        for number, batch in enumerate(batches):
            checkpoint(number / len(batches))
            if (epoch, number) == (0, TIMED_BATCHES):
                self._announce((time.monotonic() - started) * len(batches) / number)
            total += len(batch) * self.splitter.run(lambda parts: self._gradients(examples, parts), batch)
            if number % BATCHES_PER_CHECK == 0 or number == len(batches) - 1:
                require_finite("The training loss", total)
            self._step(remaining=1 - (epoch + number / len(batches)) / self.epochs)
            while not self.optimiser.state:
                self._repeat_first_step(examples, batch)
            torch._foreach_lerp_(means, weights, 4 / (number + 4))
        torch._foreach_copy_(weights, means)
        return total.item() / len(examples)

    def _gradients(self, examples: Examples, parts: list[Positions]) -> torch.Tensor:
        self.optimiser.zero_grad()
        total = torch.zeros((), device=self.device)
        for part in parts:
            with mixed_precision(self.device):
                loss = self.phase.loss(examples.take(part)) * len(part) / sum(map(len, parts))
            self.scaler.scale(loss).backward()
            total += loss.detach()
        return total

    def _step(self, remaining: float) -> None:
        self.scaler.unscale_(self.optimiser)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * remaining
            torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
        self.scaler.step(self.optimiser)
        self.scaler.update()

    def _repeat_first_step(self, examples: Examples, batch: Positions) -> None:
        """Each overflow halves the scale. A short training could skip all its steps before one is small enough."""
        if self.scaler.get_scale() <= 1:
            raise ErduckError("The gradients overflowed in every step, so nothing was learned. Pass device := 'cpu'.")
        self.splitter.run(lambda parts: self._gradients(examples, parts), batch)
        self._step(remaining=1)

    def _announce(self, epoch_seconds: float) -> None:
        if epoch_seconds * self.epochs > LONG_WAIT_SECONDS:
            usual, most = (_duration(epoch_seconds * min(count, self.epochs)) for count in (3 * PATIENCE, self.epochs))
            notify(f"training on {self.device.type} should take about {usual}, and {most} if it does not stop early")


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def _copy_state(network: Network) -> dict[str, torch.Tensor]:
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in network.state_dict().items()}
