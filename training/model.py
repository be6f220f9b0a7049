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
from erduck.matching.fast.context import HOPELESS, Judged
from erduck.matching.fast.features import F
from erduck.matching.fast.model import (
    PASSES,
    InContext,
    Model,
    Pass,
    fit_context,
    fit_fields,
    judge_candidates,
    kept_logit,
    next_pass,
    unseen_queries,
)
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
_PAIR_NETWORKS, _UNDERSTUDIES, _CONTEXT_NETWORKS, _LOOKUP_NETWORKS = 3, 3, 4, 2
_PAIR_NOISE, _CONTEXT_NOISE = 0.07, 0.08
_MATCH_WEIGHTS = (3.5, 2.3)  # in a real task: between two tables, and within one, where a wrong match also spreads
_INVENTED_MATCH_WEIGHT = 0.65  # an invented truth is certain, and a wrong match costs users most
_HOPELESS_LOSS = 3.0  # beyond it, a task pulls no harder for being further off

Rng = np.random.Generator
Networks = tuple[Network, ...]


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
    with running(Run(threads=1)):
        return with_contexts(examples, *train_pair(examples, _seeded(seed), steps), seed, steps)


def _seeded(seed: int) -> Rng:
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def with_contexts(
    examples: list[Example], pair: Networks, understudies: dict[str, Networks], seed: int, steps: int
) -> Weights:
    rng = _seeded(seed)
    drawn = [context_examples(example, pair, understudies, rng) for example in examples]
    in_tasks, in_look_ups = map(list, zip(*drawn, strict=True))
    return Weights(
        pair,
        train_context(examples, in_tasks, rng, steps // 4, _CONTEXT_NETWORKS),
        train_context(examples, in_look_ups, rng, steps // 8, _LOOKUP_NETWORKS),
    )


def train_pair(examples: list[Example], rng: Rng, steps: int) -> tuple[Networks, dict[str, Networks]]:
    """The networks, and for each real family an understudy that never saw it."""
    known, shares = [e.matches(e.space.candidates.take(e.space.sampled).pairs) for e in examples], attention(examples)
    trainers = [Trainer(_pair_network(), steps) for _ in range(_PAIR_NETWORKS)]
    untrained = _exported(trainers[:1])
    drawn = [_passes(example, own, untrained, 1, rng) for example, own in zip(examples, known, strict=True)]
    queue = np.concatenate([rng.permutation(len(examples)) for _ in range(_RUNS)])
    # The first run with a trained network comes early, since until then the later passes have nothing to learn from.
    due = steps * (0.03 + 0.7 * np.linspace(0, 1, len(queue)) ** 2.2)

    def refresh(step: int) -> None:
        networks = _exported(trainers)
        for number in queue[(step - _REFRESH_EVERY < due) & (due <= step)]:
            drawn[number] = _passes(
                examples[number], known[number], (networks[rng.integers(len(networks))],), PASSES, rng
            )

    pair, understudies = _fit(trainers, drawn, shares, rng, refresh), {}
    for unseen in _groups(examples, _UNDERSTUDIES, rng):
        network = _fit([Trainer(_pair_network(), steps // 7)], drawn, attention(examples, unseen), rng)
        understudies |= dict.fromkeys(unseen, network)
    return pair, understudies


def context_examples(
    example: Example, pair: Networks, understudies: dict[str, Networks], rng: Rng
) -> tuple[list[Drawn], list[Drawn]]:
    """Pairs within their task, and as look-ups.

    The context networks must know how far to trust the first on a task that it has not seen. So a real task is also
    judged by its family's understudy, and a task's logits are shifted at random.
    """
    space, understudy = example.space, understudies.get(example.truth.family) if example.is_real else None
    judges = [(pair, 0.3)] if understudy is None else [(pair, 1.0), (understudy, 1.0)]
    if example.weight == 1 and understudy is not None:  # one verdict on each variant is enough
        judges = [judges[rng.random() < 0.7]]
    in_task, in_look_ups = [], []
    for network, spread in judges:
        judged, is_match = _judged(example, fit_fields(network, space))
        for turn in range(round(max(example.weight, 1)) if example.is_real else 1):
            logits = (judged.logit * rng.lognormal(0, spread / 8) + rng.normal(0, spread)).astype(np.float32)
            shifted = judged._replace(logit=logits)
            in_context = InContext(fit_context(space, shifted), [])
            in_task += _described(example, in_context, shifted, judged.logit, is_match, rng)
            if not space.task.within and turn < 2:
                in_look_ups += _looked_up(example, in_context, shifted, is_match, rng)
        if not space.task.within:
            first_pass = next_pass(network, space.profile, space.sample, None)
            in_look_ups += _looked_up(example, None, *_judged(example, first_pass), rng)
    return in_task, in_look_ups


def _looked_up(example: Example, sampled: InContext | None, judged: Judged, is_match: Floats, rng: Rng) -> list[Drawn]:
    """Either table looks its rows up in the other, with or without what a sample of them has shown."""
    task, is_swapped = example.space.task, rng.random() < 0.5
    if sampled is None:
        context = unseen_queries(task.a_count if is_swapped else task.b_count, len(task.fields))
    else:
        context = sampled.context.swapped() if is_swapped else sampled.context
    judged = judged._replace(a=judged.b, b=judged.a) if is_swapped else judged
    return _described(example, *InContext(context, [], True).for_queries(judged, judged), judged.logit, is_match, rng)


def _described(
    example: Example, in_context: InContext, judged: Judged, drawn_by: Floats, is_match: Floats, rng: Rng
) -> list[Drawn]:
    hopeful = np.flatnonzero(judged.logit > HOPELESS)
    if not len(hopeful):
        return []
    most = _kept(example) * (1 if in_context.is_look_up else 2)
    chosen, weights, loss = _draw(drawn_by[hopeful], is_match[hopeful], len(example.space.indexed), most, rng)
    chosen = hopeful[chosen]
    ends, own = in_context.describe(judged.take(chosen))
    start = kept_logit(judged.logit[chosen])
    return [Drawn(in_context.context.sides, ends.astype(np.float16), own, start, is_match[chosen], weights, loss)]


def train_context(examples: list[Example], drawn: list[list[Drawn]], rng: Rng, steps: int, count: int) -> Networks:
    """Each network misses half of the real families. What one has learned by heart, the others then outvote."""
    drawn = [[_for_f1(one, example) for one in runs] for runs, example in zip(drawn, examples, strict=True)]
    halves = [unseen for _ in range(count // 2) for unseen in _groups(examples, 2, rng)]
    return tuple(
        network
        for unseen in halves
        for network in _fit([Trainer(_context_network(), steps)], drawn, attention(examples, unseen), rng)
    )


def _context_network() -> SetNetwork:
    signs = [0] * len(features.END), [0] * len(features.PAIR)
    return SetNetwork(len(features.SIDE), *signs, Sizes(24, 48, 16, 48), _CONTEXT_NOISE)


def _pair_network() -> SetNetwork:
    signs = [*features.FIELD.values()] + [1] * (len(features.SHARES_BELOW) + len(features.RATIOS))
    return SetNetwork(features.FIELD_STATISTICS, signs, [], Sizes(96, 48, 16, 32), _PAIR_NOISE)


def _groups(examples: list[Example], count: int, rng: Rng) -> list[list[str]]:
    families = rng.permutation(sorted({example.truth.family for example in examples if example.is_real})).tolist()
    return [families[group::count] for group in range(count)]


def _exported(trainers: list[Trainer]) -> Networks:
    return tuple(trainer.averaged.exported() for trainer in trainers)


def _fit(
    trainers: list[Trainer],
    drawn: list[list[Drawn]],
    shares: NDArray,
    rng: Rng,
    refresh: Callable[[int], None] | None = None,
) -> Networks:
    firsts = [(one.statistics, *(part[:1] for part in one[1:-1])) for runs in drawn for one in runs[-1:]]
    for trainer in trainers:
        trainer.standardise(batch_of(firsts[::5]))
    steps = trainers[0].steps
    for step in range(0, steps, _REFRESH_EVERY):
        if refresh:
            refresh(step)
        if not step or (refresh and step % (5 * _REFRESH_EVERY) == 0):
            chances, corrections = _chances(drawn, shares)
        for numbers in rng.choice(len(drawn), (min(_REFRESH_EVERY, steps - step), _TASKS), p=chances):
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
            batch = batch_of(parts)
            for trainer in trainers:
                trainer.step(batch)
    return _exported(trainers)


def _chances(drawn: list[list[Drawn]], shares: NDArray) -> tuple[NDArray, Floats]:
    """A task whose truth is partly chance would drown those in which every error counts, so a high loss counts less.

    Tasks are drawn by their shares alone, but for those that are solved, which are drawn seldom and weighted up.
    """
    losses = np.array([runs[-1].loss if runs else np.inf for runs in drawn])
    chances = shares * np.sqrt(np.minimum(losses + 0.03, 0.3)) * np.isfinite(losses)
    evened = shares / np.sqrt(losses + 0.05) / np.maximum(losses / _HOPELESS_LOSS, 1) ** 0.5
    chances, evened = chances / chances.sum(), evened / evened.sum()
    return chances, (evened / (chances + 1e-12)).astype(np.float32)


def _passes(example: Example, is_match: Floats, network: Networks, passes: int, rng: Rng) -> list[Drawn]:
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
    order, true = np.argsort(-drawn.start, kind="stable"), drawn.weights * drawn.is_match
    if not example.is_real:
        return drawn._replace(weights=(drawn.weights - true) / np.float32(_INVENTED_MATCH_WEIGHT) + true)
    best = (2 * np.cumsum(true[order]) / (np.cumsum(drawn.weights[order]) + true.sum())).max() or 1
    weight = _MATCH_WEIGHTS[example.truth.b is None] * min((2 - best) / best, 4) ** 0.75
    return drawn._replace(weights=drawn.weights + true * np.float32(weight - 1))


def _judged(example: Example, fields: Pass) -> tuple[Judged, Floats]:
    judged = judge_candidates(Model.of(fields, example.space.sample), fields, example.space)
    return judged, example.matches(judged.pairs)
