"""Trains the pair network.

What it is told about a task depends on its own earlier verdicts. So training keeps running the current network over
whole tasks, by the code that users run, and learns from the statistics that come out.
"""

import numpy as np
from numpy.typing import NDArray

from erduck.matching.fast import features
from erduck.matching.fast.features import F
from erduck.matching.fast.model import PASSES, next_pass
from erduck.matching.fast.network import Network
from erduck.matching.fast.pooling import TaskParameters, pool
from erduck.tables import Floats
from training.draws import REFRESH_EVERY, Drawn, Rng, draw, fit
from training.examples import Example, attention, dealt_families
from training.network import SetNetwork, Sizes, Trainer

_KEPT, _KEPT_OF_INVENTED = 256, 112  # pairs from one pass over a task
_PASS_CHANCES = (0, 1, 2, 2)
_RUNS = 2  # over each task
_HOLDOUTS = 3
_NOISE = 0.07
_REAL_SHARE = 0.55  # of the attention


def train_pair(examples: list[Example], rng: Rng, steps: int) -> tuple[Network, dict[str, Network]]:
    """The network, and for each real family a briefly trained one that never saw it."""
    known = [e.matches(e.space.candidates.take(e.space.sampled).pairs) for e in examples]
    drawn = [
        [_drawn(example, own, pool(example.space.profile, example.space.sample), np.full(len(own), -2), rng)]
        for example, own in zip(examples, known, strict=True)
    ]
    trainer, queue = (
        Trainer(pair_network(), steps),
        np.concatenate([rng.permutation(len(examples)) for _ in range(_RUNS)]),
    )
    # The first run with a trained network comes early, since until then the later passes have nothing to learn from.
    due = steps * (0.03 + 0.7 * np.linspace(0, 1, len(queue)) ** 2.2)

    def refresh(step: int) -> None:
        network = trainer.averaged.exported()
        for number in queue[(step - REFRESH_EVERY < due) & (due <= step)]:
            drawn[number] = _passes(examples[number], known[number], network, rng)

    pair, holdouts = fit(trainer, drawn, attention(examples, _REAL_SHARE), rng, refresh).exported(), {}
    for unseen in dealt_families(examples, _HOLDOUTS, rng):
        network = fit(Trainer(pair_network(), steps // 8), drawn, attention(examples, _REAL_SHARE, unseen), rng)
        holdouts |= dict.fromkeys(unseen, network.exported())
    return pair, holdouts


def pair_network() -> SetNetwork:
    signs = [*features.FIELD.values()] + [1] * (len(features.SHARES_BELOW) + len(features.RATIOS))
    return SetNetwork(features.FIELD_STATISTICS, signs, [], Sizes(64, 64, 16, 32), _NOISE)


def members_of(fields: NDArray[np.uint8], by_level: Floats) -> Floats:
    """Field by pair by feature, with what each field's level looks up."""
    fields = fields.swapaxes(0, 1)
    looked_up = by_level[np.arange(len(by_level))[:, None], fields[:, :, F.level] // features.LEVEL_STEP]
    return np.concatenate([fields / np.float32(255), looked_up], axis=2)


def _passes(example: Example, is_match: Floats, network: Network, rng: Rng) -> list[Drawn]:
    space, last, drawn = example.space, None, []
    for _ in range(PASSES):
        last = next_pass(network, space.profile, space.sample, last)
        drawn.append(_drawn(example, is_match, last.parameters, last.logits, rng))
        if rng.random() < 0.25:  # on an unseen task a pass may be off, and the next should recover
            shift = np.float32(rng.normal(0, 1.5 if example.is_real else 0.7))
            last = last._replace(logits=last.logits + shift, by_others=last.by_others + shift)
    return [drawn[number] for number in _PASS_CHANCES]


def _drawn(example: Example, is_match: Floats, parameters: TaskParameters, logits: Floats, rng: Rng) -> Drawn:
    sample, (statistics, by_level) = example.space.sample, parameters
    chosen, weights, loss = draw(logits, is_match, sample.seeds, _KEPT if example.is_real else _KEPT_OF_INVENTED, rng)
    members = np.ascontiguousarray(members_of(sample.fields[chosen], by_level), np.float16)
    nothing = np.zeros((len(chosen), 1), np.float32)
    return Drawn(statistics, members, nothing[:, :0], nothing[:, 0], is_match[chosen], weights, loss)
