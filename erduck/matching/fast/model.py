"""Fits the fast matcher to a task, and applies it to pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from erduck.matching.fast.compare import Comparer, Comparisons
from erduck.matching.fast.context import HOPELESS, Context, Graph, Judged
from erduck.matching.fast.neighbours import further_pairs
from erduck.matching.fast.network import WIDEST_LOGIT, Fitted, Network
from erduck.matching.fast.pooling import PairSample, field_statistics, pool
from erduck.matching.fast.workspace import Workspace
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats, Pairs

PASSES, TURNS = 3, 2
_WIDENINGS = 2
FEATURE_SCALE = 1 / 255
_LOST_SHARE = 0.001  # of the sample's doubtful pairs may lie below the least similarity that is compared
_DOUBTFUL = -2.0
_CHUNK = 4096


class Pass(NamedTuple):
    """One pass over the sample: the fields' statistics, and what the network made of the pairs with them."""

    statistics: Floats
    network: Fitted
    logits: Floats
    by_others: Floats


class Turn(NamedTuple):
    context: Context
    network: Fitted

    def scores(self, judged: Judged, earlier: Floats) -> Floats:
        def part(start: int, stop: int) -> Floats:
            return self.network.logits(*self.context.describe(judged.take(slice(start, stop)), earlier[start:stop]))

        return np.concatenate(in_chunks(part, len(earlier), _CHUNK)).clip(-WIDEST_LOGIT, WIDEST_LOGIT)


def next_pass(network: Network, profile: Floats, sample: PairSample, last: Pass | None) -> Pass:
    statistics = field_statistics(profile, pool(sample, last.logits, last.by_others) if last else pool(sample))
    fitted = network.fitted(statistics, FEATURE_SCALE)
    parts = in_chunks(lambda start, stop: fitted.leaving_out(sample.fields[start:stop]), len(sample.fields), _CHUNK)
    return Pass(statistics, fitted, *map(np.concatenate, zip(*parts, strict=True)))


def fit_fields(network: Network, space: Workspace) -> Pass:
    stage("learning which fields matter")
    last = next_pass(network, space.profile, space.sample, None)
    for _ in range(PASSES - 1):
        last = next_pass(network, space.profile, space.sample, last)
    return last


def judge(network: Fitted, comparer: Comparer, pairs: Pairs, least: float = -np.inf) -> Judged:
    """The pairs whose logit by their fields is above `least`."""

    def part(start: int, stop: int) -> Judged:
        some = pairs.take(slice(start, stop))
        compared = comparer(some)
        judged = _judged(some, network.logits(compared.fields), compared)
        return judged.take(judged.logit > least)

    return joined(in_chunks(part, len(pairs.a), comparer.chunk))


def judge_candidates(fields: Pass, space: Workspace) -> Judged:
    """The candidates that are not hopeless and, within one table, all the further pairs that they suggest."""
    stage("comparing")
    found = space.candidates
    sampled = _judged(found.take(space.sampled).pairs, fields.logits, space.compared)
    # The sample shows how similar by tokens a pair must be to stand a chance.
    doubtful = np.sort(found.score[space.sampled][fields.logits > _DOUBTFUL])
    rest = found.score >= (doubtful[int(_LOST_SHARE * len(doubtful))] * len(doubtful) / (len(doubtful) + 200) if len(doubtful) else 0)
    rest[space.sampled] = False
    judged = joined([sampled.take(sampled.logit > HOPELESS), judge(fields.network, space.comparer, found.take(rest).pairs, HOPELESS)])
    for turn in range(_WIDENINGS * space.task.within):
        further = further_pairs(len(space.task.cells), judged.pairs, judged.logit, turn)
        judged = joined([judged, judge(fields.network, space.comparer, further)])
    return judged


def turns_in_context(network: Network, space: Workspace, hopeful: Judged) -> Iterator[tuple[Turn, Floats]]:
    """Each turn, and the logits that it gives the pairs."""
    stage("weighing competitors")
    graph, scores = Graph(space.records, space.task.copies, space.task.sides, hopeful), hopeful.logit
    for number in range(TURNS):
        context = graph.context(scores, number)
        turn = Turn(context, network.fitted(context.sides))
        scores = turn.scores(hopeful, scores)
        yield turn, scores


def _judged(pairs: Pairs, logits: Floats, compared: Comparisons) -> Judged:
    return Judged(pairs.a, pairs.b, logits, compared.whole, compared.unshared)


def joined(parts: list[Judged]) -> Judged:
    return Judged(*map(np.concatenate, zip(*parts, strict=True)))
