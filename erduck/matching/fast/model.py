"""Fits the fast matcher to a task, and applies it to pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erduck.matching.fast.compare import Comparer, Comparisons
from erduck.matching.fast.context import HOPELESS, Context, Judged, pool_context
from erduck.matching.fast.habits import Habits
from erduck.matching.fast.neighbours import further_pairs
from erduck.matching.fast.network import WIDEST_LOGIT, Fitted, Network
from erduck.matching.fast.pooling import PairSample, TaskParameters, pool
from erduck.matching.fast.screening import screen
from erduck.matching.fast.workspace import Workspace
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats, Pairs

PASSES = 3
_WIDENINGS = 2
_DOUBTFUL = -4.0
_CHUNK = 4096


class Pass(NamedTuple):
    """One pass over the sample: the fields' statistics, and what the network made of the pairs with them."""

    parameters: TaskParameters
    network: Fitted
    logits: Floats
    by_others: Floats


class Model(NamedTuple):
    """What a pair of records is judged by. It holds no rows."""

    parameters: TaskParameters
    network: Fitted
    habits: Habits

    @classmethod
    def of(cls, last: Pass, space: Workspace) -> "Model":
        habits = Habits.of(space.profile, space.sample.fields, last.logits, space.task.within)
        return cls(last.parameters, last.network, habits)


class InContext(NamedTuple):
    """Gives any of a task's pairs its final logit."""

    context: Context
    networks: list[Fitted]
    habits: Habits

    def logits(self, judged: Judged) -> Floats:
        def part(start: int, stop: int) -> Floats:
            some = judged.take(slice(start, stop))
            ends, own = self.context.describe(some)
            change = sum(network.logits(ends, own) for network in self.networks) / np.float32(len(self.networks))
            logits = self.habits.applied(some.logit, kept_logit(some.logit) + change, some.is_distinguished)
            return np.where(some.logit > HOPELESS, logits, some.logit)

        return np.concatenate(in_chunks(part, len(judged.a), _CHUNK)).clip(-WIDEST_LOGIT, WIDEST_LOGIT)


def kept_logit(logits: Floats) -> Floats:
    """The context networks start from most of a pair's own logit, and say how far to move it."""
    return np.float32(0.75) * logits.clip(HOPELESS, WIDEST_LOGIT)


def next_pass(network: Network, profile: Floats, sample: PairSample, last: Pass | None) -> Pass:
    parameters = pool(profile, sample, last and (last.logits, last.by_others))
    fitted = network.fitted(*parameters)
    parts = in_chunks(lambda start, stop: fitted.leaving_out(sample.fields[start:stop]), len(sample.fields), _CHUNK)
    return Pass(parameters, fitted, *map(np.concatenate, zip(*parts, strict=True)))


def fit_fields(network: Network, space: Workspace) -> Pass:
    stage("learning which fields matter")
    last = next_pass(network, space.profile, space.sample, None)
    for _ in range(PASSES - 1):
        last = next_pass(network, space.profile, space.sample, last)
    return last


def judge(model: Model, comparer: Comparer, pairs: Pairs, least: float = -np.inf) -> Judged:
    """The pairs whose logit by their fields is above `least`."""

    def part(start: int, stop: int) -> Judged:
        some = pairs.take(slice(start, stop))
        compared = comparer(some)
        judged = _judged(model, some, *model.network.leaving_out(compared.fields), compared)
        return judged.take(judged.logit > least)

    return joined(in_chunks(part, len(pairs.a), comparer.chunk))


def judge_candidates(model: Model, fields: Pass, space: Workspace) -> Judged:
    """The candidates that are not hopeless and, within one table, all the further pairs that they suggest."""
    stage("comparing")
    found = space.candidates
    sampled = _judged(model, found.take(space.sampled).pairs, fields.logits, fields.by_others, space.compared)
    rest = screen(space.records, found, space.sampled, fields.logits > _DOUBTFUL)
    rest[space.sampled] = False
    judged = joined(
        [
            sampled.take(sampled.logit > HOPELESS),
            judge(model, space.comparer, found.take(rest).pairs, HOPELESS),
        ]
    )
    for turn in range(_WIDENINGS * space.task.within):
        further = further_pairs(len(space.task.cells), judged.pairs, judged.logit, turn)
        judged = joined([judged, judge(model, space.comparer, further)])
    return judged


def fit_context(networks: Sequence[Network], model: Model, space: Workspace, judged: Judged) -> InContext:
    stage("weighing competitors")
    hopeful = judged.take((judged.logit > HOPELESS) & (judged.a != judged.b))
    context = pool_context(space.records, space.task.copies, space.task.sides, hopeful)
    return InContext(context, [network.fitted(context.sides) for network in networks], model.habits)


def _judged(model: Model, pairs: Pairs, logits: Floats, by_others: Floats, compared: Comparisons) -> Judged:
    effects = logits - np.ascontiguousarray(by_others.T)
    extremes = np.stack([effects.min(axis=0, initial=0), effects.max(axis=0, initial=0)], axis=1)
    is_distinguished = model.habits.is_distinguished(compared.fields)
    return Judged(pairs.a, pairs.b, logits, is_distinguished, extremes, compared.whole, compared.unshared)


def joined(parts: list[Judged]) -> Judged:
    return Judged(*map(np.concatenate, zip(*parts, strict=True)))
