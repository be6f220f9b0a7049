"""Trains the fast matcher's two networks.

What a network is told about a task depends on its own earlier verdicts. So training keeps running the current network
over whole tasks, by the code that users run, and learns from the statistics that come out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from erduck.arrays import sigmoid
from erduck.matching.fast import features
from erduck.matching.fast.context import HOPELESS, Judged
from erduck.matching.fast.model import FEATURE_SCALE, PASSES, fit_fields, judge, judge_candidates, next_pass, turns_in_context
from erduck.matching.fast.network import Network, Weights
from erduck.runtime import Run, running
from erduck.tables import Floats, Pairs
from training.examples import Example, attention
from training.network import SetNetwork, Sizes, Trainer, batch_of

_TASKS, _PAIRS = 40, 24  # in a batch, and of each task
_KEPT = 600  # pairs of a task that are kept from one run over it
_PASS_CHANCES, _TURN_CHANCES = (0.2, 0.25, 0.55), (0.35, 0.65)
_MATCH_WEIGHT = 1.3  # the F1-best threshold lies below one half
_REFRESH_EVERY = 100  # steps

Rng = np.random.Generator


class _Drawn(NamedTuple):
    """Pairs of one task, drawn for their doubt and weighted to stand for all, with what the network was told."""

    statistics: Floats
    members: NDArray
    own: Floats
    is_match: Floats
    weights: Floats


def train(examples: list[Example], seed: int, steps: int) -> Weights:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    with running(Run(threads=1)):
        pair = train_pair(examples, rng, steps)
        return Weights(pair, train_context(examples, pair, rng, steps // 2))


def train_pair(examples: list[Example], rng: Rng, steps: int) -> Network:
    known = [_sample_of(example) for example in examples]

    def run(number: int, network: Network | None) -> list[_Drawn]:
        space, (copied, is_match), last, drawn = examples[number].space, known[number], None, []
        for _ in range(PASSES if network else 1):
            last = next_pass(network or untrained, space.profile, space.sample, last)
            logits = np.append(last.logits, last.network.logits(copied))
            chosen, weights = _draw(logits if network else 0 * logits - 3, is_match, space.sample.seeds, rng)
            sampled = chosen < len(last.logits)
            members = np.concatenate([space.sample.fields[chosen[sampled]], copied[chosen[~sampled] - len(last.logits)]])
            drawn.append(_Drawn(last.statistics, members, np.zeros((len(chosen), 0), np.float32), is_match[chosen], weights))
            if rng.random() < 0.3:  # on an unseen task a pass may be off, and the next should recover
                shift = rng.normal(0, 1.2)
                last = last._replace(logits=last.logits + np.float32(shift), by_others=last.by_others + np.float32(shift))
        return drawn

    model = SetNetwork(features.FIELD_STATISTICS, [*features.FIELD.values()], [], Sizes(48, 48, 16, 32), noise=0.1)
    untrained = model.exported()
    return _fit(Trainer(model, steps, 1.0), examples, run, _Plan(steps, _PASS_CHANCES, 3, FEATURE_SCALE), rng)


def train_context(examples: list[Example], pair: Network, rng: Rng, steps: int) -> Network:
    known = [_judged(example, pair) for example in examples]

    def run(number: int, network: Network | None) -> list[_Drawn]:
        space, (judged, is_match), drawn = examples[number].space, known[number], []
        if rng.random() < 0.5 and not examples[number].truth.family.startswith("invented"):
            # On a task that it has not seen, the first network is further off than on this one.
            judged = judged._replace(logit=(judged.logit * rng.lognormal(0, 0.15) + rng.normal(0, 1)).astype(np.float32))
        hopeful = judged.logit > HOPELESS
        judged, is_match = judged.take(hopeful), is_match[hopeful]
        is_pair, earlier = judged.a != judged.b, judged.logit.copy()
        turns = turns_in_context(network or untrained, space, judged.take(is_pair)) if len(earlier) else ()
        for turn, scores in turns:
            later = earlier.copy()
            later[is_pair], later[~is_pair] = scores, turn.scores(judged.take(~is_pair), earlier[~is_pair])
            chosen, weights = _draw(later if network else earlier, is_match, len(space.indexed), rng)
            ends, own = turn.context.describe(judged.take(chosen), earlier[chosen])
            drawn.append(_Drawn(turn.context.sides, ends, own, is_match[chosen], weights))
            if not network:
                break
            earlier = later
        return drawn

    model = SetNetwork(len(features.SIDE), [*features.END.values()], [*features.PAIR.values()], Sizes(16, 48, 24, 48), noise=0.1)
    untrained = model.exported()
    return _fit(Trainer(model, steps, _MATCH_WEIGHT), examples, run, _Plan(steps, _TURN_CHANCES, 2, 1.0), rng)


class _Plan(NamedTuple):
    steps: int
    chances: tuple[float, ...]  # of learning from each pass or turn
    runs: int  # over each task, after the first
    scale: float


def _fit(trainer: Trainer, examples: list[Example], run: Callable[[int, Network | None], list[_Drawn]], plan: _Plan, rng: Rng) -> Network:
    drawn, shares = [run(number, None) for number in range(len(examples))], attention(examples)
    queue = np.concatenate([rng.permutation(len(examples)) for _ in range(plan.runs)])
    # The first run with a network comes early, since the later passes have nothing to learn from until then.
    due = plan.steps * (0.03 + 0.85 * np.linspace(0, 1, len(queue)) ** 1.8)
    for start in range(0, plan.steps, _REFRESH_EVERY):
        network = trainer.averaged.exported()
        for number in queue[(start - _REFRESH_EVERY < due) & (due <= start)]:
            drawn[number] = run(number, network)
        # Tasks are drawn by their loss too, and weighted back, so that few steps go to tasks that are solved.
        losses = np.array([runs[-1].weights.mean() if runs else 0 for runs in drawn])
        chances = shares * np.sqrt(losses) / (shares * np.sqrt(losses)).sum()
        for _ in range(min(_REFRESH_EVERY, plan.steps - start)):
            parts = []
            stages = rng.choice(len(plan.chances), _TASKS, p=plan.chances)
            for number, stage, places in zip(rng.choice(len(drawn), _TASKS, p=chances), stages, rng.random((_TASKS, _PAIRS)), strict=True):
                one = drawn[number][min(stage, len(drawn[number]) - 1)]
                chosen = (places * len(one.weights)).astype(np.intp)
                weights = one.weights[chosen] * np.float32(shares[number] / chances[number])
                parts.append((one.statistics, one.members[chosen], one.own[chosen], one.is_match[chosen], weights))
            trainer.step(batch_of(parts, plan.scale))
    print(f"loss {trainer.loss:.4f}", flush=True)
    return trainer.averaged.exported()


def _draw(logits: Floats, is_match: Floats, records: int, rng: Rng) -> tuple[NDArray, Floats]:
    """Positions, in order, and weights whose mean loss is the task's loss per match, as F1 is."""
    likely = sigmoid(logits.astype(np.float64))
    doubt = np.sqrt(abs(likely - is_match)) + 0.02 + 0.1 * is_match
    count = min(_KEPT, 8 * len(doubt))
    chosen = np.searchsorted(np.cumsum(doubt), (np.arange(count) + rng.random(count)) / count * doubt.sum()).clip(0, len(doubt) - 1)
    return chosen, (doubt.sum() / doubt[chosen] / (is_match.sum() + 1.5 + 0.02 * records)).astype(np.float32)


def _copied(example: Example) -> Pairs:
    """Within one table, each record that stands for several rows is judged against itself."""
    task = example.space.task
    records = np.flatnonzero((task.copies > 1) & task.within).astype(np.int32)
    return Pairs(records, records)


def _sample_of(example: Example) -> tuple[NDArray, Floats]:
    space, copied = example.space, _copied(example)
    copied = copied.take(slice(0, None, 1 + len(space.indexed) // (space.sample.seeds + 1)))
    pairs = Pairs(*map(np.concatenate, zip(space.candidates.take(space.sampled).pairs, copied, strict=True)))
    return space.comparer(copied).fields, example.matches(pairs)


def _judged(example: Example, pair: Network) -> tuple[Judged, Floats]:
    fields = fit_fields(pair, example.space)
    parts = judge_candidates(fields, example.space), judge(fields.network, example.space.comparer, _copied(example))
    judged = Judged(*map(np.concatenate, zip(*parts, strict=True)))
    return judged, example.matches(judged.pairs)
