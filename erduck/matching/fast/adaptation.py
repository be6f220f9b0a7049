"""Learns from a task's own likely matches how its fields and words differ between records of one thing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel, subroutine
from erduck.matching.fast import comparison
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.contrast import fit_contrast
from erduck.matching.fast.kinship import Kinds, fit_kinds
from erduck.matching.fast.levels import EQUAL, LEVEL, LEVELS, MISSING, SIMILARITY, SURPRISE
from erduck.matching.fast.network import expressible, probability
from erduck.matching.fast.roles import may_be_idle
from erduck.matching.fast.sheet import Sheet
from erduck.matching.fast.workspace import Workspace
from erduck.tables import Flags, Floats, Ints

_ADAPTED = {
    "weight": 1, "weight_for": 1, "weight_against": -1, "oddness": -1, "oddest": -1, "reliable_similarity": 1,
    "harm": -1, "worst_harm": -1, "contrast": 1, "kind": 1,
}  # fmt: skip
FEATURES = comparison.FEATURES | _ADAPTED

# What is usual for each level, for text and for numbers, among matches and among strangers.
_IN_MATCHES = np.array([[0, 45, 5, 0.1, 6, 2, 8, 9, 7, 5, 3, 2, 2, 5], [0, 65, 5, 2, 2, 2, 2, 3, 2, 2, 2, 2, 3, 5]])
_IN_STRANGERS = np.array(
    [[0, 10, 1, 1, 3, 3, 1, 1, 2, 4, 10, 20, 50, 900], [0, 10, 1, 1, 1, 1, 2, 4, 1, 3, 15, 60, 200, 700]]
)
_IMAGINED_PAIRS = 10


class Adaptation(NamedTuple):
    """Fellegi-Sunter weights by field and level, and how often each word goes missing in a match."""

    in_matches: Floats  # log of the level's share among matches
    in_strangers: Floats
    oddness: Floats  # how unusual the level is among matches, in nats above the field's mean
    contrast: Floats  # log-odds of the level for matches against near misses
    reliability: Floats  # by field: how much more alike matches are than strangers
    dropped: Floats  # by word: likely matches in which one record has it and the other not
    seen: Floats  # by word: likely matches in which a record has it
    usual_drop: float
    scale: float
    kinds: Kinds
    matches: float  # that the task seems to hold
    idle: Flags  # by field: matches are no more alike in it than strangers

    def features(self, sheet: Sheet) -> Floats:
        adapted = np.empty((len(_ADAPTED), len(sheet.x)), np.float32)
        details, unshared = sheet.comparison.details, sheet.comparison.unshared
        adapted[-1] = self.kinds.log_odds(details) * np.float32(self._kinds_scale())
        _adapted_features(*self[:-3], details, unshared, probability(sheet.odds), adapted)
        adapted[:5] = np.arcsinh(adapted[:5])
        adapted[6:8] = np.log1p(adapted[6:8])
        return np.concatenate([sheet.comparison.features, adapted])

    def settle(self, sheet: Sheet, odds: Floats, features: Floats) -> Sheet:
        """A large task knows its own kinds of pairs better than a network that has seen few large tasks."""
        trust = self.matches / (self.matches + 5_000) * float(np.clip(4 * self.kinds.fit - 1.4, 0, 1))
        by_kinds = features[-1] / np.float32(max(self._kinds_scale(), 1e-9))
        alone = expressible((1 - trust / 2) * odds + trust * by_kinds)
        # Or else pairs that the kinds have ruled out would go on vouching for each other.
        return sheet._replace(alone=alone, odds=np.minimum(sheet.odds, alone + 12 * (1 - trust)))

    def _kinds_scale(self) -> float:
        return self.matches / (self.matches + 50) * self.kinds.fit**2 / 4

    def weights(self, details: NDArray[np.uint8]) -> Floats:
        """Each field's weight for each pair, in nats."""
        weights = np.zeros(details.shape[:2], np.float32)
        _field_weights(self.in_matches, self.in_strangers, self.scale, details, weights)
        return weights


def adapt(space: Workspace, sample: Sheet, stands_for: float) -> Adaptation:
    """Each of the sample's pairs `stands_for` so many candidates."""
    task, evidence, strangers = space.task, space.evidence, space.strangers
    likely = probability(sample.odds)
    matches = likely * likely
    numeric = (evidence.fields[:, layout.KIND] != layout.TEXT).astype(np.int64)
    details = sample.comparison.details
    in_matches = _shares(details, matches, _IN_MATCHES[numeric])
    in_strangers = _shares(strangers, np.ones(len(strangers)), _IN_STRANGERS[numeric])
    oddness = -np.log(in_matches) + (in_matches * np.log(in_matches)).sum(axis=1, keepdims=True)
    reliability = np.maximum(_mean_similarity(details, matches, 0.7) - _mean_similarity(strangers, 1.0, 0.1), 0.01)
    dropped, seen = np.zeros((2, len(evidence.word_rarity)), np.float32)
    _count_words(*evidence[:2], evidence.words, sample.x, sample.y, sample.comparison.unshared, likely, dropped, seen)
    usual_drop = (dropped.sum() + 1.0) / (seen.sum() + 10.0)
    contrast = fit_contrast(details[:, :, LEVEL], likely, passes=5)
    importance, scale = evidence.fields[:, layout.IMPORTANCE], evidence.scale
    all_pairs = task.a_count * task.b_count / (1 + task.within)
    copies = np.count_nonzero(task.a_records >= 0) - task.a_count if task.within else 0
    idle = _idle(details, matches, strangers, copies / max(stands_for, 1))
    for field in np.flatnonzero(idle):
        idle[field] = may_be_idle(task, int(field))
    kinds = fit_kinds(details, likely, importance, in_matches, in_strangers, scale, stands_for, all_pairs)
    logs = np.log([in_matches, in_strangers]).astype(np.float32)
    return Adaptation(
        logs[0], logs[1], oddness.astype(np.float32), contrast, np.square(reliability, dtype=np.float32), dropped, seen,
        float(usual_drop), scale, kinds, stands_for * float(matches.sum()), idle,
    )  # fmt: skip


def _idle(details: NDArray[np.uint8], matches: Floats, strangers: NDArray[np.uint8], copies: float) -> Flags:
    """Fields whose levels rank matches no higher than strangers, as with a random key or a tag of the source."""
    counts = [_counts(details, matches)[:, EQUAL:], _counts(strangers, np.ones(len(strangers)))[:, EQUAL:]]
    counts[0] = counts[0] + copies * np.eye(1, LEVELS - EQUAL)  # equal rows are matches too, though they make no pair
    seen = np.minimum(*(count.sum(axis=1) for count in counts))
    of_matches, of_strangers = (count / np.maximum(count.sum(axis=1, keepdims=True), 1e-9) for count in counts)
    wins = (of_strangers * (np.cumsum(of_matches, axis=1) - of_matches / 2)).sum(axis=1)
    mostly_equal = of_matches[:, 0] > 0.8  # what nearly all records share can still tell a few apart
    return (seen >= 8) & (wins < 0.53 + 0.5 / np.sqrt(seen + 1)) & ~mostly_equal


def _counts(details: NDArray[np.uint8], weights: NDArray) -> NDArray:
    width = details.shape[1]
    slots = details[:, :, LEVEL] + np.arange(width) * LEVELS
    return np.bincount(slots.ravel(), np.repeat(weights, width), width * LEVELS).reshape(width, LEVELS)


def _shares(details: NDArray[np.uint8], weights: NDArray, usual: NDArray) -> NDArray:
    counts = _counts(details, weights) + _IMAGINED_PAIRS * usual / usual.sum(axis=1, keepdims=True)
    counts[:, MISSING] = 1e-9
    return counts / counts.sum(axis=1, keepdims=True)


def _mean_similarity(details: NDArray[np.uint8], weights: NDArray | float, usual: float) -> NDArray:
    weights = np.reshape(weights, (-1, 1)) * (details[:, :, LEVEL] != MISSING)
    total = (weights * details[:, :, SIMILARITY]).sum(axis=0) / 255
    return (total + _IMAGINED_PAIRS * usual) / (weights.sum(axis=0) + _IMAGINED_PAIRS)


@kernel
def _count_words(
    cells: Ints,
    spans: Ints,
    words: Ints,
    x: Ints,
    y: Ints,
    unshared: Ints,
    likely: Floats,
    dropped: Floats,
    seen: Floats,
) -> None:
    for pair in range(len(x)):
        if likely[pair] < 0.02:
            continue
        for field in range(cells.shape[1]):
            for value in (cells[x[pair], field], cells[y[pair], field]):
                if min(cells[x[pair], field], cells[y[pair], field]) >= 0:
                    first = spans[value, layout.FIRST_WORD]
                    for word in range(first, min(first + 30, spans[value + 1, layout.FIRST_WORD])):
                        seen[words[word, layout.WORD_ID]] += likely[pair]
        for place in range(unshared.shape[1]):
            if unshared[pair, place] >= 0:
                dropped[unshared[pair, place]] += likely[pair]


@subroutine
def _field_weight(
    in_matches: Floats, in_strangers: Floats, scale: float, details: NDArray, pair: int, field: int
) -> float:
    """Agreement weighs by the rarity of the value itself, and near agreement never weighs more."""
    level = details[pair, field, LEVEL]
    if_equal = in_matches[field, EQUAL] + scale * details[pair, field, SURPRISE] / 255
    if level == MISSING:
        return 0.0
    if level == EQUAL:
        return if_equal
    return min(in_matches[field, level] - in_strangers[field, level], scale * details[pair, field, SURPRISE] / 255)


@kernel
def _field_weights(in_matches: Floats, in_strangers: Floats, scale: float, details: NDArray, weights: Floats) -> None:
    for pair in range(len(details)):
        for field in range(details.shape[1]):
            weights[pair, field] = _field_weight(in_matches, in_strangers, scale, details, pair, field)


@kernel
def _adapted_features(
    in_matches: Floats, in_strangers: Floats, oddness: Floats, contrast: Floats, reliability: Floats, dropped: Floats,
    seen: Floats, usual_drop: float, scale: float, details: NDArray, unshared: Ints, likely: Floats, features: Floats,
) -> None:  # fmt: skip
    for pair in range(len(details)):
        for_match = against = odd = oddest = similar = reliable = harm = worst_harm = contrasted = 0.0
        for field in range(details.shape[1]):
            level = details[pair, field, LEVEL]
            contrasted += contrast[field, level]
            if level != MISSING:
                weight = _field_weight(in_matches, in_strangers, scale, details, pair, field)
                for_match += max(weight, 0.0)
                against += max(-weight, 0.0)
                if level != EQUAL:
                    unlike = oddness[field, level] * (1 - details[pair, field, SIMILARITY] / 255)
                    odd += unlike
                    oddest = max(oddest, unlike)
                similar += reliability[field] * details[pair, field, SIMILARITY]
                reliable += reliability[field] * 255
        for place in range(unshared.shape[1]):
            word = unshared[pair, place]
            if word >= 0:  # the pair must not vouch for itself
                share = (max(dropped[word] - likely[pair], 0) + 2 * usual_drop) / (
                    max(seen[word] - likely[pair], 0) + 2
                )
                cost = -np.log(min(share, 1.0))
                harm += cost
                worst_harm = max(worst_harm, cost)
        features[0, pair], features[1, pair] = (for_match - against - scale) / 4, for_match / scale
        features[2, pair], features[3, pair], features[4, pair] = against / 2, odd / 2, oddest / 2
        features[5, pair], features[6, pair], features[7, pair] = similar / (reliable + 1e-9), harm, worst_harm
        features[8, pair] = min(max(contrasted, -8.0), 8.0) / 4
