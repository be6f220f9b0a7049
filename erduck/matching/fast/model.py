"""Judges a pair by its fields alone, and fits the parameters for that to a sample of the task."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly
from erduck.execution import map_chunks, results, shares, submit
from erduck.matching.fast.compare import Comparer, Comparisons
from erduck.matching.fast.conflicts import conflicts_of, differences_in, field_habits
from erduck.matching.fast.context import HOPELESS, Judged
from erduck.matching.fast.features import F
from erduck.matching.fast.near_twins import penalty_of, token_penalties
from erduck.matching.fast.neighbours import WIDENINGS, further_pairs
from erduck.matching.fast.network import Fitted, Network
from erduck.matching.fast.patterns import MOST_FIELDS, patterns_of
from erduck.matching.fast.pooling import PairSample, TaskParameters, pool
from erduck.matching.fast.screening import screen
from erduck.matching.fast.workspace import Workspace
from erduck.pairs import Pairs
from erduck.profiles.records import Records
from erduck.runtime import current, in_chunks, stage
from erduck.tables import Floats, Ints

PASSES = 3
_DOUBTFUL = -5.0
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
    weights: Floats  # each field's share of the evidence
    leading: Ints  # the weightiest fields, in which its pattern of agreement is taken
    habits: Floats  # by field: how the task's matches differ in it
    penalties: Floats

    @classmethod
    def of(cls, last: Pass, sample: PairSample) -> "Model":
        weights = field_weights(last, sample)
        leading = np.sort(np.argsort(-weights, kind="stable")[:MOST_FIELDS]).astype(np.int32)
        penalties = token_penalties(last.parameters.statistics, sample.fields[last.logits > 0])
        habits = field_habits(last.parameters, weights, sample.fields, last.logits)
        return cls(last.parameters, last.network, weights, leading, habits, penalties)


def field_weights(last: Pass, sample: PairSample) -> Floats:
    """Each field's share in telling the sample's best pairs from random ones."""
    best = np.flatnonzero(last.logits >= min(0, last.logits.max(initial=-np.inf)))
    best = best[evenly(len(best), 2000)]
    logits, by_others = last.network.leaving_out(sample.random)
    gains = (last.logits[best, None] - last.by_others[best]).sum(axis=0) / max(len(best), 1)
    gains = np.maximum(gains - (logits[:, None] - by_others).sum(axis=0) / max(len(logits), 1), 0) + 1e-6
    is_used = sample.fields[:, :, F.both].any(axis=0) | (sample.fields[best, :, F.words_anywhere_most] > 127).any(
        axis=0
    )
    gains *= is_used if is_used.any() else 1
    return gains / max(gains.sum(), 1e-9)


def next_pass(network: Network, profile: Floats, sample: PairSample, last: Pass | None) -> Pass:
    parameters = pool(profile, sample, last and (last.logits, last.by_others))
    return pass_with(parameters, network.fitted(*parameters), sample)


def pass_with(parameters: TaskParameters, fitted: Fitted, sample: PairSample) -> Pass:
    parts = in_chunks(lambda start, stop: fitted.leaving_out(sample.fields[start:stop]), len(sample.fields), _CHUNK)
    return Pass(parameters, fitted, *map(np.concatenate, zip(*parts, strict=True)))


def fit_fields(network: Network, profile: Floats, sample: PairSample) -> Pass:
    stage("learning which fields matter")
    last = next_pass(network, profile, sample, None)
    for _ in range(PASSES - 1):
        last = next_pass(network, profile, sample, last)
    return last


def judge(model: Model, comparer: Comparer, pairs: Pairs, least: float = -np.inf) -> Judged:
    """The pairs whose logit by their fields is above `least`."""

    def part(start: int, stop: int) -> Judged:
        judged = dissected(model, comparer, pairs.take(slice(start, stop)))[0]
        return judged.take(judged.logit > least)

    if current().is_sharded and len(pairs.a) > comparer.chunk:
        cuts = shares(len(pairs.a), comparer.chunk)
        return joined([*results((_judging(model, comparer.left, pairs.take(cut), least) for cut in cuts), len(cuts))])
    return joined(map_chunks(part, len(pairs.a), comparer.chunk))


def _judging(model: Model, records: Records, pairs: Pairs, least: float) -> object:
    """A task on the cluster, which gets only these pairs' records."""
    positions, places = np.unique(np.stack(pairs), return_inverse=True)
    own = records.take(positions)

    def work() -> Judged:
        judged = judge(model, Comparer(own, own), Pairs(*places.reshape(2, -1).astype(np.int32)), least)
        return judged._replace(a=positions[judged.a], b=positions[judged.b])

    return submit(work)


def dissected(model: Model, comparer: Comparer, pairs: Pairs) -> tuple[Judged, NDArray[np.uint8], Floats]:
    """Also each field's comparison, and the pair's own logit without that field."""
    compared = comparer(pairs)
    logits, by_others = model.network.leaving_out(compared.fields)
    return _judged(model, pairs, logits, by_others, compared), compared.fields, by_others


def field_effects(model: Model, comparer: Comparer, pairs: Pairs) -> tuple[Floats, Floats]:
    """Pair by field: the similarity, and how far the pair's own logit would fall without that field."""

    def part(start: int, stop: int) -> tuple[Floats, Floats]:
        judged, fields, by_others = dissected(model, comparer, pairs.take(slice(start, stop)))
        spelled = fields[:, :, F.gram_cosine] / 2 + fields[:, :, F.edit_similarity] / 2
        alike = np.maximum(spelled, fields[:, :, F.near_in_size])
        similarity = np.where(fields[:, :, F.both], alike / 255, np.nan).astype(np.float32)
        return similarity, judged.logit[:, None] - by_others

    similarity, effect = map(np.concatenate, zip(*in_chunks(part, len(pairs.a), comparer.chunk), strict=True))
    return similarity, effect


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
    for turn in range(WIDENINGS * space.task.within):
        further = further_pairs(len(space.task.cells), judged.pairs, judged.logit, turn)
        judged = joined([judged, judge(model, space.comparer, further)])
    return judged


def _judged(model: Model, pairs: Pairs, logits: Floats, by_others: Floats, compared: Comparisons) -> Judged:
    effects = logits - np.ascontiguousarray(by_others.T)
    extremes = np.stack([effects.min(axis=0, initial=0), effects.max(axis=0, initial=0)], axis=1)
    patterns = patterns_of(compared.fields, model.leading)
    differences = differences_in(compared.fields)
    conflicts = conflicts_of(compared.fields, differences, model.habits, model.parameters.by_level)
    return Judged(
        pairs.a,
        pairs.b,
        logits,
        penalty_of(differences, model.penalties),
        patterns,
        extremes,
        conflicts,
        compared.whole,
        compared.unshared,
    )


def joined(parts: list[Judged]) -> Judged:
    return Judged(*map(np.concatenate, zip(*parts, strict=True)))
