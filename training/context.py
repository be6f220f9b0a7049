"""Trains the context network, on pairs within their task and as look-ups.

It must know how far to trust the pair network on a task that it has not seen. So a real task is mostly judged by a pair
network that never saw its family, and a task's logits are shifted at random.
"""

import numpy as np

from erduck.arrays import sigmoid
from erduck.matching.fast import features
from erduck.matching.fast.context import HOPELESS, Judged
from erduck.matching.fast.model import Model, Pass, fit_fields, judge_candidates, next_pass, pass_with
from erduck.matching.fast.network import Network
from erduck.matching.fast.scores import LOOK_UP, InContext, fit_context, kept_logit, unseen_queries
from erduck.tables import Floats
from training.draws import Drawn, Rng, draw, fit
from training.examples import LARGE_WEIGHT, Example, attention
from training.network import SetNetwork, Sizes, Trainer

_KEPT, _KEPT_OF_INVENTED, _KEPT_OF_LARGE = 512, 224, 4096  # pairs from one run over a task
_TEACHERS = 4
_NOISE = 0.05
_REAL_SHARE = 0.4  # of the attention
_LOOK_UP_SHARE = 0.4  # of a link task's attention, beside 1 for the link
_UNFORESEEN_CHANCE = 0.12
_MATCH_WEIGHTS = (3.5, 2.4)  # in a real task: between two tables, and within one, where a wrong match also spreads
_INVENTED_MATCH_WEIGHT = 0.6  # an invented truth is certain, and a wrong match costs users most

Draws = tuple[list[Drawn], list[Drawn]]  # within the task, and as look-ups


def context_draws(example: Example, pair: Network, holdouts: dict[str, Network], rng: Rng) -> Draws:
    space, holdout = example.space, holdouts.get(example.truth.family) if example.is_real else None
    judges = [(pair, 0.3)] if holdout is None else [(pair, 1.0), (holdout, 1.0)]
    if example.weight == 1 and holdout is not None:  # one verdict on each variant is enough
        judges = [judges[rng.random() < 0.7]]
    in_task, in_look_ups = [], []
    for network, spread in judges:
        judged, is_match = _judged(example, fit_fields(network, space.profile, space.sample))
        for turn in range(round(max(example.weight / 2, 1)) if example.is_real else 1):
            logits = (judged.logit * rng.lognormal(0, spread / 8) + rng.normal(0, spread)).astype(np.float32)
            shifted = judged._replace(logit=logits)
            in_context = InContext(fit_context(space, shifted), None)
            in_task += _described(example, in_context, shifted, judged.logit, is_match, rng)
            if not space.task.within and not turn:
                in_look_ups += _looked_up(example, in_context, shifted, is_match, rng)
        if not space.task.within:
            first_pass = next_pass(network, space.profile, space.sample, None)
            in_look_ups += _looked_up(example, None, *_judged(example, first_pass), rng)
    if rng.random() < _UNFORESEEN_CHANCE:
        in_context, judged, is_match = _unforeseen(example, network)
        if space.task.within:
            in_task[:0] = _described(example, in_context, judged, judged.logit, is_match, rng)
        else:
            in_look_ups[:0] = _looked_up(example, in_context, judged, is_match, rng)
    return in_task, in_look_ups


def _unforeseen(example: Example, network: Network) -> tuple[InContext, Judged, Floats]:
    """As an index meets the task if it was fitted before any of the matches had arrived."""
    space, sample = example.space, example.space.sample
    before = example.matches(space.candidates.take(space.sampled).pairs) == 0
    sample = sample._replace(ends=sample.ends[before], fields=sample.fields[before])
    model = Model.of(fit_fields(network, space.profile, sample), sample)
    judged = judge_candidates(model, pass_with(model.parameters, model.network, space.sample), space)
    is_match = example.matches(judged.pairs)
    in_context = InContext(fit_context(space, judged.take(is_match == 0)), None)
    return in_context.among(space.task.copies, judged), judged, is_match


def train_context(examples: list[Example], draws: list[Draws], rng: Rng, steps: int) -> Network:
    """Long training fits the invented tasks, but learns the real ones by heart.

    So on those it learns, in place of the truth, the mean verdict of several briefly trained teachers.
    """
    drawn = [
        [_for_f1(one, e) for one in own[kind]] for kind in range(2) for own, e in zip(draws, examples, strict=True)
    ]
    shares = np.outer([1, _LOOK_UP_SHARE], attention(examples, _REAL_SHARE)).ravel()
    teachers = [fit(Trainer(context_network(), steps // 5), drawn, shares, rng).exported() for _ in range(_TEACHERS)]
    drawn = [
        [_taught(one, teachers) for one in runs] if example.is_real else runs
        for runs, example in zip(drawn, 2 * examples, strict=True)
    ]
    return fit(Trainer(context_network(_NOISE / 2), steps), drawn, shares, rng).exported()


def _taught(drawn: Drawn, teachers: list[Network]) -> Drawn:
    ends, own = drawn.members.swapaxes(0, 1).astype(np.float32), drawn.own.astype(np.float32)
    moves = [teacher.fitted(drawn.statistics).logits(ends, own) for teacher in teachers]
    return drawn._replace(is_match=sigmoid(drawn.start + np.mean(moves, axis=0)))


def context_network(noise: float = _NOISE) -> SetNetwork:
    signs = [0] * len(features.END), [0] * (len(features.PAIR) + features.CONFLICTS)
    return SetNetwork(len(features.SIDE), *signs, Sizes(32, 64, 24, 160), noise)


def _looked_up(example: Example, sampled: InContext | None, judged: Judged, is_match: Floats, rng: Rng) -> list[Drawn]:
    """Either table looks its rows up in the other, with or without what a sample of them has shown."""
    task, is_swapped = example.space.task, rng.random() < 0.5
    if sampled is None:
        context = unseen_queries(task.a_count if is_swapped else task.b_count, len(task.fields))
    else:
        context = sampled.context.swapped() if is_swapped else sampled.context
    judged = judged._replace(a=judged.b, b=judged.a) if is_swapped else judged
    return _described(
        example, *InContext(context, None, LOOK_UP).for_queries(judged, judged), judged.logit, is_match, rng
    )


def _described(
    example: Example, in_context: InContext, judged: Judged, drawn_by: Floats, is_match: Floats, rng: Rng
) -> list[Drawn]:
    hopeful = np.flatnonzero(judged.logit > HOPELESS)
    if not len(hopeful):
        return []
    most = (_KEPT if example.is_real else _KEPT_OF_LARGE if example.weight == LARGE_WEIGHT else _KEPT_OF_INVENTED) // (
        1 + (in_context.unseen == LOOK_UP)
    )
    chosen, weights, loss = draw(drawn_by[hopeful], is_match[hopeful], len(example.space.indexed), most, rng)
    chosen = hopeful[chosen]
    ends, own = in_context.describe(judged.take(chosen))
    ends = np.ascontiguousarray(ends.swapaxes(0, 1), np.float16)
    return [
        Drawn(
            in_context.context.sides,
            ends,
            own.astype(np.float16),
            kept_logit(judged.logit[chosen]),
            is_match[chosen],
            weights,
            loss,
        )
    ]


def _for_f1(drawn: Drawn, example: Example) -> Drawn:
    """F1 gains from any pair whose probability is above half of F1. So the harder the task, the more a match weighs."""
    order, true = np.argsort(-drawn.start, kind="stable"), drawn.weights * drawn.is_match
    if not example.is_real:
        return drawn._replace(weights=(drawn.weights - true) / np.float32(_INVENTED_MATCH_WEIGHT) + true)
    best = (2 * np.cumsum(true[order]) / (np.cumsum(drawn.weights[order]) + true.sum())).max() or 1
    weight = _MATCH_WEIGHTS[example.truth.b is None] * min((2 - best) / best, 5) ** 0.85
    return drawn._replace(weights=drawn.weights + true * np.float32(weight - 1))


def _judged(example: Example, fields: Pass) -> tuple[Judged, Floats]:
    judged = judge_candidates(Model.of(fields, example.space.sample), fields, example.space)
    return judged, example.matches(judged.pairs)
