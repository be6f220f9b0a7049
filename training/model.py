"""Trains the fast matcher's networks.

What the network of fields is told about a task depends on its own earlier verdicts. So training keeps running the
current network over whole tasks, by the code that users run, and learns from the statistics that come out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from erduck.arrays import sigmoid
from erduck.matching.fast import features
from erduck.matching.fast.compare import F
from erduck.matching.fast.context import HOPELESS, Judged
from erduck.matching.fast.model import PASSES, Model, fit_context, fit_fields, judge_candidates, kept_logit, next_pass
from erduck.matching.fast.network import Network, Weights
from erduck.runtime import Run, running
from erduck.tables import Floats
from training.examples import Example, attention
from training.network import SetNetwork, Sizes, Trainer, batch_of

_TASKS, _PAIRS = 40, 24  # in a batch, and of each task
_KEPT, _KEPT_OF_INVENTED = 240, 100  # pairs from one run over a task
_PASS_CHANCES = (0, 1, 2, 2)
_RUNS = 2  # over each task, after the first
_REFRESH_EVERY = 100  # steps
_UNDERSTUDIES, _CONTEXT_NETWORKS = 3, 4
_PAIR_NOISE, _CONTEXT_NOISE = 0.07, 0.08
_MATCH_WEIGHTS = (2.0, 1.5)  # between two tables and within one, where a wrong match also spreads
_HOPELESS_LOSS = 3.0  # beyond it, a task pulls no harder for being further off

Rng = np.random.Generator


class Drawn(NamedTuple):
    """Pairs of one task, drawn for their doubt and weighted to stand for all, with what the network was told."""

    statistics: Floats
    members: NDArray[np.float16]
    own: Floats
    start: Floats
    is_match: Floats
    weights: Floats
    loss: float  # of the verdicts that they were drawn by


def train(examples: list[Example], seed: int, steps: int) -> Weights:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    with running(Run(threads=1)):
        pair, understudies = train_pair(examples, rng, steps)
        drawn = [context_examples(example, pair, understudies, rng) for example in examples]
    return Weights(pair, train_context(examples, drawn, rng, steps // 4))


def train_pair(examples: list[Example], rng: Rng, steps: int) -> tuple[Network, dict[str, Network]]:
    """The network, and for each real family an understudy that never saw it."""
    known, shares = [e.matches(e.space.candidates.take(e.space.sampled).pairs) for e in examples], attention(examples)
    trainer = Trainer(_pair_network(), steps)
    untrained = trainer.averaged.exported()
    drawn = [_passes(example, own, untrained, 1, rng) for example, own in zip(examples, known, strict=True)]
    queue = np.concatenate([rng.permutation(len(examples)) for _ in range(_RUNS)])
    # The first run with a trained network comes early, since until then the later passes have nothing to learn from.
    due = steps * (0.03 + 0.7 * np.linspace(0, 1, len(queue)) ** 2.2)

    def refresh(step: int) -> None:
        network = trainer.averaged.exported()
        for number in queue[(step - _REFRESH_EVERY < due) & (due <= step)]:
            drawn[number] = _passes(examples[number], known[number], network, PASSES, rng)

    pair, understudies = _fit(trainer, drawn, shares, rng, refresh), {}
    for unseen in _groups(examples, _UNDERSTUDIES, rng):
        network = _fit(Trainer(_pair_network(), steps // 8), drawn, attention(examples, unseen), rng)
        understudies |= dict.fromkeys(unseen, network)
    return pair, understudies


def context_examples(example: Example, pair: Network, understudies: dict[str, Network], rng: Rng) -> list[Drawn]:
    """The context networks must know how far to trust the first on a task that it has not seen.

    So a real task is also judged by its family's understudy, and a task's logits are shifted at random.
    """
    understudy = understudies.get(example.truth.family)
    judges = [(pair, 0.3)] if understudy is None else [(pair, 1.0), (understudy, 1.0)]
    if example.weight == 1 and understudy is not None:  # one verdict on each variant is enough
        judges = [judges[rng.random() < 0.7]]
    drawn = []
    for network, spread in judges:
        model, judged, is_match = _judged(example, network)
        for _ in range(round(max(example.weight, 1)) if example.is_real else 1):
            logits = (judged.logit * rng.lognormal(0, spread / 8) + rng.normal(0, spread)).astype(np.float32)
            hopeful = np.flatnonzero(logits > HOPELESS)
            if len(hopeful):
                shifted = judged._replace(logit=logits).take(hopeful)
                context = fit_context((), model, example.space, shifted).context
                chosen, weights, loss = _draw(
                    judged.logit[hopeful], is_match[hopeful], len(example.space.indexed), 2 * _kept(example), rng
                )
                ends, own = context.describe(shifted.take(chosen))
                start, matches = kept_logit(shifted.logit[chosen]), is_match[hopeful[chosen]]
                drawn.append(Drawn(context.sides, ends.astype(np.float16), own, start, matches, weights, loss))
    return drawn


def train_context(examples: list[Example], drawn: list[list[Drawn]], rng: Rng, steps: int) -> tuple[Network, ...]:
    """Each network misses half of the real families. What one has learned by heart, the others then outvote."""
    drawn = [[_for_f1(one, example) for one in runs] for runs, example in zip(drawn, examples, strict=True)]
    halves = [unseen for _ in range(_CONTEXT_NETWORKS // 2) for unseen in _groups(examples, 2, rng)]
    sizes = Sizes(24, 48, 16, 48)
    return tuple(
        _fit(
            Trainer(
                SetNetwork(
                    len(features.SIDE), [0] * len(features.END), [0] * len(features.PAIR), sizes, _CONTEXT_NOISE
                ),
                steps,
            ),
            drawn,
            attention(examples, unseen),
            rng,
        )
        for unseen in halves
    )


def _pair_network() -> SetNetwork:
    signs = [*features.FIELD.values()] + [1] * (len(features.SHARES_BELOW) + len(features.RATIOS))
    return SetNetwork(features.FIELD_STATISTICS, signs, [], Sizes(48, 48, 16, 32), _PAIR_NOISE)


def _groups(examples: list[Example], count: int, rng: Rng) -> list[list[str]]:
    families = rng.permutation(sorted({example.truth.family for example in examples if example.is_real})).tolist()
    return [families[group::count] for group in range(count)]


def _fit(
    trainer: Trainer, drawn: list[list[Drawn]], shares: NDArray, rng: Rng, refresh: Callable[[int], None] | None = None
) -> Network:
    trainer.standardise(
        batch_of([(one.statistics, *(part[:1] for part in one[1:-1])) for runs in drawn for one in runs[-1:]][::5])
    )
    for step in range(0, trainer.steps, _REFRESH_EVERY):
        if refresh:
            refresh(step)
        if not step or (refresh and step % (5 * _REFRESH_EVERY) == 0):
            chances, corrections = _chances(drawn, shares)
        for numbers in rng.choice(len(drawn), (min(_REFRESH_EVERY, trainer.steps - step), _TASKS), p=chances):
            parts = []
            for number, which, places in zip(numbers, rng.random(_TASKS), rng.random((_TASKS, _PAIRS)), strict=True):
                one = drawn[number][int(which * len(drawn[number]))]
                at = (places * len(one.weights)).astype(np.intp)
                parts.append(
                    (
                        one.statistics,
                        one.members[at],
                        one.own[at],
                        one.start[at],
                        one.is_match[at],
                        one.weights[at] * corrections[number],
                    )
                )
            trainer.step(batch_of(parts))
    return trainer.averaged.exported()


def _chances(drawn: list[list[Drawn]], shares: NDArray) -> tuple[NDArray, Floats]:
    """A task whose truth is partly chance would drown those in which every error counts, so a high loss counts less.

    Tasks are drawn by their shares alone, but for those that are solved, which are drawn seldom and weighted up.
    """
    losses = np.array([runs[-1].loss if runs else np.inf for runs in drawn])
    chances = shares * np.sqrt(np.minimum(losses + 0.03, 0.3)) * np.isfinite(losses)
    evened = shares / np.sqrt(losses + 0.05) / np.maximum(losses / _HOPELESS_LOSS, 1) ** 0.5
    chances, evened = chances / chances.sum(), evened / evened.sum()
    return chances, (evened / (chances + 1e-12)).astype(np.float32)


def _passes(example: Example, is_match: Floats, network: Network, passes: int, rng: Rng) -> list[Drawn]:
    space, last, drawn = example.space, None, []
    for _ in range(passes):
        last = next_pass(network, space.profile, space.sample, last)
        logits = last.logits
        chosen, weights, loss = _draw(
            logits if passes > 1 else 0 * logits - 2, is_match, space.sample.seeds, _kept(example), rng
        )
        members = space.sample.fields[chosen]
        statistics, by_level = last.parameters
        looked_up = by_level[np.arange(len(by_level)), members[:, :, F.level] // features.LEVEL_STEP]
        members = np.concatenate([members / np.float32(255), looked_up], axis=2, dtype=np.float16)
        nothing = np.zeros((len(chosen), 1), np.float32)
        drawn.append(Drawn(statistics, members, nothing[:, :0], nothing[:, 0], is_match[chosen], weights, loss))
        if rng.random() < 0.25:  # on an unseen task a pass may be off, and the next should recover
            shift = np.float32(rng.normal(0, 1.5 if example.is_real else 0.7))
            last = last._replace(logits=last.logits + shift, by_others=last.by_others + shift)
    return [drawn[min(number, passes - 1)] for number in _PASS_CHANCES]


def _kept(example: Example) -> int:
    return _KEPT if example.is_real else _KEPT_OF_INVENTED


def _draw(logits: Floats, is_match: Floats, records: int, most: int, rng: Rng) -> tuple[NDArray, Floats, float]:
    """Positions, in order; weights whose mean loss is the task's loss per match, as F1 is; and that loss."""
    doubt = np.sqrt(abs(sigmoid(0.7 * logits.astype(np.float64)) - is_match)) + 0.01 + 0.1 * is_match
    count = min(most, 4 * len(doubt))
    chosen = np.searchsorted(np.cumsum(doubt), (np.arange(count) + rng.random(count)) / count * doubt.sum()).clip(
        0, len(doubt) - 1
    )
    weights = doubt.sum() / doubt[chosen] / (is_match.sum() + 1.5 + 0.02 * records)
    loss = np.mean(weights * np.logaddexp(0, logits[chosen] * (1 - 2 * is_match[chosen])))
    return chosen, weights.astype(np.float32), float(loss)


def _for_f1(drawn: Drawn, example: Example) -> Drawn:
    """F1 gains from any pair whose probability is above half of F1. So the harder the task, the more a match weighs."""
    if not example.is_real:
        return drawn
    order, true = np.argsort(-drawn.start, kind="stable"), drawn.weights * drawn.is_match
    best = (2 * np.cumsum(true[order]) / (np.cumsum(drawn.weights[order]) + true.sum())).max() or 1
    weight = _MATCH_WEIGHTS[example.truth.b is None] * min((2 - best) / best, 4) ** 0.75
    return drawn._replace(weights=drawn.weights + true * np.float32(weight - 1))


def _judged(example: Example, pair: Network) -> tuple[Model, Judged, Floats]:
    fields = fit_fields(pair, example.space)
    model = Model.of(fields, example.space)
    judged = judge_candidates(model, fields, example.space)
    return model, judged, example.matches(judged.pairs)
