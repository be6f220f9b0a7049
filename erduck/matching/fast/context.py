"""A pair in its context: its records' competitors and common neighbours, and where it stands among the task's pairs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly, sigmoid
from erduck.compiled import float32, kernel, positions, prefetch, subroutine
from erduck.matching.fast.compare import WHOLE
from erduck.matching.fast.features import END, PAIR, SIDE
from erduck.matching.fast.missing_words import WordHabits
from erduck.matching.fast.neighbours import MOST_NEIGHBOURS, Neighbours
from erduck.matching.fast.network import WIDEST_LOGIT
from erduck.matching.fast.patterns import (
    MOST_FIELDS,
    ONE_TOKEN,
    OTHER,
    POOLED,
    SLOTS,
    Patterns,
    differences_of,
    stratified,
)
from erduck.pairs import Pairs
from erduck.profiles.records import Records
from erduck.tables import Floats, Ints, Offsets

HOPELESS = -11.0  # a pair with a lower logit keeps it, and is nobody's competitor

E, P = positions(END), positions(PAIR)
_OF_WHOLE = tuple(getattr(P, name) for name in WHOLE._fields)
EDGE = np.dtype([(name, "f4") for name in ("logit", "likely", "similarity", "claim")] + [("record", "i4")])
_CURVE = positions(
    (
        "bests_above",
        "seconds_above",
        "decoy_share",
        "decoy_share_by_similarity",
        "transitivity",
        "pairs_above",
        "slope",
        "above_top",
        "above_clear",
        "similarity_above_top",
        "similarity_above_clear",
        "crowding",
    )
)
_BINS = 24
_BEATEN_BY = 1.5  # in logits
_POOLED = 20_000  # records or pairs
_BLUR = np.exp(-0.5 * (np.arange(_BINS)[:, None] - np.arange(_BINS)) ** 2 / 1.5)


class Judged(NamedTuple):
    """Pairs as the network of fields left them. They are positions in `cells`."""

    a: Ints
    b: Ints
    logit: Floats
    penalty: Floats  # for a distinguishing token in a tidy task
    pattern: NDArray[np.uint16]
    effects: Floats  # the least and the greatest that one field has on the logit
    conflict: NDArray[np.uint8]
    whole: Floats
    unshared: NDArray[np.uint32]

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.a, self.b)

    def take(self, which: NDArray | slice) -> "Judged":
        if isinstance(which, slice):
            return Judged._make(column[which] for column in self)
        positions = np.flatnonzero(which) if which.dtype == np.bool_ else which
        return Judged._make(column.take(positions, axis=0) for column in self)  # far quicker than indexing


class Context(NamedTuple):
    """All that is needed to describe any pair of a task, whether or not it was a candidate."""

    starts: Offsets
    edges: NDArray[np.void]  # each record's best pairs
    copies: Ints
    within: bool
    curves: Floats  # by end, _CURVE and bin
    words: WordHabits
    patterns: Patterns
    sides: Floats  # by end and SIDE

    @classmethod
    def none(cls, within: bool) -> "Context":
        """With no pairs, and nothing pooled."""
        curves, sides = np.zeros((2, len(_CURVE), _BINS), np.float32), np.zeros((2, len(SIDE)), np.float32)
        edges = np.zeros(1, np.int64), np.empty(0, EDGE), np.empty(0, np.int32)
        return cls(*edges, within, curves, WordHabits.none(), Patterns.none(), sides)

    def over(self, copies: Ints, judged: Judged) -> tuple["Context", Floats]:
        """With these pairs as the competitors and what was pooled unchanged; and each record's figures, by _RECORD."""
        lists = Neighbours.of(len(copies), judged.pairs, judged.logit + judged.whole[:, WHOLE.similarity])
        edges, by_record = np.empty(len(lists.pairs), EDGE), np.zeros((len(copies), len(_RECORD)), np.float32)
        _gather(lists, judged, sigmoid(judged.logit), edges, by_record)
        return self._replace(starts=lists.starts, edges=edges, copies=copies), by_record

    def pooled(self) -> "Context":
        """Without any record's pairs."""
        none = Context.none(self.within)
        return self._replace(starts=none.starts, edges=none.edges, copies=none.copies)

    def swapped(self) -> "Context":
        pooled = self.patterns.pooled.copy()
        for first in (POOLED.beaten_a, POOLED.decoy_a):
            pooled[:, [first, first + 1]] = pooled[:, [first + 1, first]]
        patterns = self.patterns._replace(pooled=pooled)
        return self._replace(curves=self.curves[::-1].copy(), sides=self.sides[::-1].copy(), patterns=patterns)

    def describe(self, judged: Judged) -> tuple[Floats, Floats]:
        """Pair by end by END, and pair by PAIR."""
        ends, own = np.zeros((len(judged.a), 2, len(END)), np.float32), np.zeros((len(judged.a), len(PAIR)), np.float32)
        _describe(self, judged, np.empty((2, MOST_NEIGHBOURS), np.float32), ends, own)
        return ends, own


def pool_context(records: Records, copies: Ints, sides: list[slice], judged: Judged) -> Context:
    """From a task's pairs that are not hopeless. `sides` are its one or two tables."""
    within, sizes = len(sides) == 1, [len(copies[side]) for side in sides]
    pooled = judged.take(evenly(len(judged.a), _POOLED))
    likely, places = sigmoid(pooled.logit), _logit_bins(pooled.logit)
    context, by_record = Context.none(within).over(copies, judged)
    context = context._replace(words=WordHabits.of(records, pooled.pairs, pooled.unshared, likely))
    curves, differences = context.curves, differences_of(pooled.pattern)
    # Records of two tables have no common neighbours.
    overlap = context.describe(pooled)[1][:, P.neighbour_overlap] if within else np.zeros_like(likely)
    density = _histogram(places) * len(judged.a) / max(len(places), 1) / (min(sizes) + 1)
    curves[:, _CURVE.transitivity] = _blurred(places, overlap) / (_blurred(places) + 2)
    curves[:, _CURVE.pairs_above] = np.log(_above(density) + 0.003) / 4
    curves[:, _CURVE.slope] = np.gradient(np.log((_BLUR * density).sum(axis=1) + 0.003))
    for end in range(2):
        own = sides[-end].start + evenly(sizes[-end], _POOLED)
        figures = _pool_side(by_record[own], curves[end]) | {
            "within": within,
            "records": np.log1p(sizes[-end]) / 9,
            "size_ratio": 0.5 + np.log((sizes[-end] + 1) / (sizes[end - 1] + 1)) / 10,
            "copies": (copies[own] > 1).sum() / (len(own) + 2),
            "doubt": (likely * (1 - likely)).sum() / (likely.sum() + 2) * 2,
            "transitivity": (likely * overlap).sum() / (likely.sum() + 2),
            "fields": np.log(len(records.kinds) or 1) / 3,
            "matches": np.log1p(likely.sum()) / 7,
            "with_token": np.sqrt(likely[(differences == ONE_TOKEN).any(axis=1)].sum() / (likely.sum() + 2)),
            "with_other": np.sqrt(likely[(differences == OTHER).any(axis=1)].sum() / (likely.sum() + 2)),
            "weakest": np.quantile(pooled.logit[likely > 0.5], 0.2) / 8 if (likely > 0.5).any() else 0,
        }
        context.sides[end] = np.clip([figures[name] for name in SIDE], 0, 1)
    _pool_patterns(context, judged)
    return context


def _pool_patterns(context: Context, judged: Judged) -> None:
    chosen, stands_for = stratified(judged.pattern, _POOLED)
    pooled = judged.take(chosen)
    ends, own = context.describe(pooled)
    competitors = 4 * ends[:, :, E.competitor]
    beaten = sigmoid(competitors) * sigmoid(2 * (competitors - pooled.logit[:, None] - _BEATEN_BY))
    figures = {
        "best": ends[:, :, E.is_best].min(axis=1),
        "chained": sigmoid(4 * own[:, P.best_path] + HOPELESS),
        "overlap": own[:, P.neighbour_overlap],
        "beaten_a": beaten.mean(axis=1) if context.within else beaten[:, 0],
        "beaten_b": beaten.mean(axis=1) if context.within else beaten[:, 1],
    }
    context.patterns.learn(pooled.pattern, pooled.logit, stands_for, figures, context.sides[:, SIDE.index("matched")])


_RECORD = positions(
    (
        "best",
        "second",
        "best_similarity",
        "second_similarity",
        "likely",
        "second_likely",
        "matches",
        "claims",
        "top_claim",
    )
)


def _pool_side(by_record: Floats, curves: Floats) -> dict[str, float]:
    """Fill in one side's curves, and return its statistics. Runners-up are decoys: they show how non-matches score."""
    best, second, similarity, second_similarity, likely, second_likely, matches, claims, top_claim = by_record.T
    count = len(best) + 2
    curves[_CURVE.bests_above], curves[_CURVE.seconds_above] = (
        np.sqrt(_above(_histogram(_logit_bins(logits[logits > HOPELESS]))) / count) for logits in (best, second)
    )
    for curve, bests, seconds in (
        (_CURVE.decoy_share, _logit_bins(best[best > HOPELESS]), _logit_bins(second[second > HOPELESS])),
        (_CURVE.decoy_share_by_similarity, *(side[side > 0] * (_BINS - 1) for side in (similarity, second_similarity))),
    ):
        curves[curve] = (_blurred(seconds) + 1) / (_blurred(seconds) + _blurred(bests) + 4)
    clear = np.tanh(np.maximum(best - second, 0) / 5) ** 2 + 0.05 * likely
    for top, beside, figures, grid, unit in (
        (
            _CURVE.above_top,
            _CURVE.above_clear,
            best.clip(max=WIDEST_LOGIT),
            np.linspace(HOPELESS, WIDEST_LOGIT, _BINS),
            1.0,
        ),
        (_CURVE.similarity_above_top, _CURVE.similarity_above_clear, similarity, np.linspace(0, 1, _BINS), 0.04),
    ):
        mean = (clear * figures).sum() / (clear.sum() + 1e-9)
        spread = np.sqrt((clear * (figures - mean) ** 2).sum() / (clear.sum() + 1e-9) + unit**2)
        curves[beside] = np.arcsinh((grid - mean) / spread) / 2 * clear.sum() / (clear.sum() + 8)
        curves[top] = (grid - np.quantile(np.append(figures, grid[0]), 0.9)) / (8 * unit) * len(best) / (count + 20)
    crowding = _blurred(_logit_bins(best[best > HOPELESS]))
    curves[_CURVE.crowding] = np.sqrt(crowding / (crowding.max() + 5))
    return {
        "matched": likely.sum() / count,
        "matched_twice": second_likely.sum() / (likely.sum() + 2),
        "claimed_twice": np.minimum(claims - top_claim, 1).sum() / (top_claim.sum() + 2),
        "clear": np.tanh(4 * (similarity - second_similarity)).sum() / count,
        "best_similarity": similarity.sum() / count,
        "match_similarity": ((likely * similarity).sum() + 1) / (likely.sum() + 2),
        "degree": np.log1p((likely * matches).sum() / (likely.sum() + 2)) / 3,
    }


def _logit_bins(logits: Floats) -> Floats:
    return (logits - HOPELESS) * float32((_BINS - 1) / (WIDEST_LOGIT - HOPELESS))


def _histogram(places: Floats, weights: Floats | None = None) -> NDArray:
    return np.bincount(np.clip(places + 0.5, 0, _BINS - 1).astype(np.intp), weights, _BINS)


def _blurred(places: Floats, weights: Floats | None = None) -> NDArray:
    return (_BLUR * _histogram(places, weights)).sum(axis=1)


def _above(counts: NDArray) -> NDArray:
    return np.cumsum(counts[::-1])[::-1] - counts / 2


@subroutine
def _clipped(logit: float) -> float:
    return min(max(float32(logit), float32(HOPELESS)), float32(WIDEST_LOGIT))


@subroutine
def _soft_sign(number: float) -> float:
    return float32(number) / np.sqrt(float32(1) + float32(number) ** 2)


@kernel
def _gather(lists: Neighbours, judged: Judged, likely: Floats, edges: NDArray, by_record: Floats) -> None:
    """Copy each record's pairs side by side, and sum them up."""
    for record in range(len(by_record)):
        by_record[record, _RECORD.best] = by_record[record, _RECORD.second] = HOPELESS
        for slot in range(lists.starts[record], lists.starts[record + 1]):
            edge, pair = edges[slot], lists.pairs[slot]
            edge.record, edge.logit = lists.records[slot], judged.logit[pair]
            edge.likely, edge.similarity = likely[pair], judged.whole[pair, WHOLE.similarity]
            _keep_two(by_record, record, _RECORD.best, edge.logit)
            _keep_two(by_record, record, _RECORD.best_similarity, edge.similarity)
            _keep_two(by_record, record, _RECORD.likely, edge.likely)
            by_record[record, _RECORD.matches] += edge.likely
    for record in range(len(by_record)):
        for slot in range(lists.starts[record], lists.starts[record + 1]):
            edge = edges[slot]
            competitor = by_record[edge.record, _RECORD.best + (edge.logit >= by_record[edge.record, _RECORD.best])]
            # How clearly the other record prefers this one. It does not depend on this record's other pairs.
            edge.claim = (1 + _soft_sign(edge.logit - competitor - 2)) * (1 + _soft_sign(edge.logit / 2 + 1)) / 4
            by_record[record, _RECORD.claims] += edge.claim
            by_record[record, _RECORD.top_claim] = max(by_record[record, _RECORD.top_claim], edge.claim)


@subroutine
def _keep_two(figures: Floats, row: int, first: int, figure: float) -> None:
    best = figures[row, first]
    figures[row, first], figures[row, first + 1] = max(best, figure), max(figures[row, first + 1], min(best, figure))


@subroutine
def _on_curve(curves: Floats, end: int, curve: int, place: float) -> float:
    low = min(int(place), _BINS - 2)
    return curves[end, curve, low] + (place - low) * (curves[end, curve, low + 1] - curves[end, curve, low])


@kernel
def _describe(context: Context, judged: Judged, across: Floats, ends: Floats, own: Floats) -> None:
    last = len(ends) - 1
    for pair in range(len(ends)):
        prefetch(context.starts, judged.b[min(pair + 8, last)])
        prefetch(context.edges, context.starts[judged.b[min(pair + 4, last)]])
        x, y, logit = judged.a[pair], judged.b[pair], _clipped(judged.logit[pair])
        place = (logit - HOPELESS) * (_BINS - 1) / (WIDEST_LOGIT - HOPELESS)
        for end in range(2):
            _describe_end(context, judged, place, pair, end, ends)
        own[pair, P.logit], own[pair, P.same_record] = logit / 4, x == y
        own[pair, P.near_twin] = judged.penalty[pair] / 8
        own[pair, P.worst_effect], own[pair, P.best_effect] = judged.effects[pair, 0] / 4, judged.effects[pair, 1] / 8
        for figure in range(len(_OF_WHOLE)):
            own[pair, _OF_WHOLE[figure]] = judged.whole[pair, figure]
        own[pair, P.transitivity] = _on_curve(context.curves, 0, _CURVE.transitivity, place)
        own[pair, P.pairs_above] = _on_curve(context.curves, 0, _CURVE.pairs_above, place)
        own[pair, P.density_slope] = _on_curve(context.curves, 0, _CURVE.slope, place)
        _describe_words(context.words, judged.unshared, pair, own)
        _describe_pattern(context.patterns, judged.pattern[pair], pair, ends, own)
        if context.within and x != y:
            _describe_neighbours(context, x, y, across, pair, ends, own)


@subroutine
def _describe_end(context: Context, judged: Judged, place: float, pair: int, end: int, ends: Floats) -> None:
    record, other = (judged.b[pair], judged.a[pair]) if end else (judged.a[pair], judged.b[pair])
    logit, similarity = judged.logit[pair], judged.whole[pair, WHOLE.similarity]
    competitor = fourth = float32(HOPELESS)
    similar = fourth_similar = matches = claims = float32(0)
    rank = 0
    for slot in range(context.starts[record], context.starts[record + 1]):
        edge = context.edges[slot]
        if edge.record != other:
            competitor = max(competitor, edge.logit)
            similar, matches, claims = max(similar, edge.similarity), matches + edge.likely, claims + edge.claim
            rank += 1
            if rank == 4:
                fourth, fourth_similar = edge.logit, edge.similarity
    ends[pair, end, E.active], ends[pair, end, E.similarity] = 1, similarity
    ends[pair, end, E.logit], ends[pair, end, E.competitor] = _clipped(logit) / 4, _clipped(competitor) / 4
    ends[pair, end, E.lead] = _soft_sign((logit - competitor) / 3)
    ends[pair, end, E.is_best] = _soft_sign((logit - competitor) * 3)
    ends[pair, end, E.other_matches], ends[pair, end, E.claims] = np.sqrt(matches) / 2, np.sqrt(claims) / 2
    ends[pair, end, E.similarity_lead] = _soft_sign(6 * (similarity - similar))
    ends[pair, end, E.similarity_above_fourth] = similarity - fourth_similar
    ends[pair, end, E.fourth_logit], ends[pair, end, E.copies] = (
        _clipped(fourth) / 4,
        1 - context.copies[record] ** -0.5,
    )
    ends[pair, end, E.bests_above] = _on_curve(context.curves, end, _CURVE.bests_above, place)
    ends[pair, end, E.seconds_above] = _on_curve(context.curves, end, _CURVE.seconds_above, place)
    ends[pair, end, E.decoy_share] = 2 * _on_curve(context.curves, end, _CURVE.decoy_share, place)
    ends[pair, end, E.above_top] = _on_curve(context.curves, end, _CURVE.above_top, place)
    ends[pair, end, E.above_clear] = _on_curve(context.curves, end, _CURVE.above_clear, place)
    ends[pair, end, E.crowding] = _on_curve(context.curves, end, _CURVE.crowding, place)
    place = similarity * (_BINS - 1)
    ends[pair, end, E.decoy_share_by_similarity] = 2 * _on_curve(
        context.curves, end, _CURVE.decoy_share_by_similarity, place
    )
    ends[pair, end, E.similarity_above_top] = _on_curve(context.curves, end, _CURVE.similarity_above_top, place)
    ends[pair, end, E.similarity_above_clear] = _on_curve(context.curves, end, _CURVE.similarity_above_clear, place)


@subroutine
def _describe_pattern(patterns: Patterns, pattern: int, pair: int, ends: Floats, own: Floats) -> None:
    pooled, slot = patterns.pooled, pattern % SLOTS
    own[pair, P.pattern_share], own[pair, P.pattern_likely] = pooled[slot, POOLED.share], pooled[slot, POOLED.likely]
    own[pair, P.pattern_best], own[pair, P.pattern_chained] = pooled[slot, POOLED.best], pooled[slot, POOLED.chained]
    own[pair, P.pattern_overlap] = pooled[slot, POOLED.overlap]
    for end in range(2):
        ends[pair, end, E.pattern_beaten] = pooled[slot, POOLED.beaten_a + end]
        ends[pair, end, E.pattern_decoy] = pooled[slot, POOLED.decoy_a + end] / 2
    for field in range(MOST_FIELDS):
        difference = pattern >> 2 * field & 3
        rarity = min(patterns.rarities[field, difference], 6) / 3
        own[pair, P.rarest_difference] = max(own[pair, P.rarest_difference], rarity)
        own[pair, P.rare_differences] += rarity / 3
        if difference == ONE_TOKEN:
            own[pair, P.rarest_token_difference] = max(own[pair, P.rarest_token_difference], rarity)


@subroutine
def _describe_words(habits: WordHabits, unshared: NDArray, pair: int, own: Floats) -> None:
    dispensable, listed = 0.0, 0
    for side in range(2):
        essential = 0.0
        for place in range(unshared.shape[2]):
            slot = unshared[pair, side, place] & len(habits.essential) - 1
            essential = max(essential, habits.essential[slot])
            dispensable, listed = dispensable + habits.dispensable[slot], listed + (slot > 0)
        own[pair, P.essential_word_least] = min(own[pair, P.essential_word_most], essential)
        own[pair, P.essential_word_most] = max(own[pair, P.essential_word_most], essential)
    own[pair, P.dispensable_words] = dispensable / max(listed, 1)


@subroutine
def _describe_neighbours(
    context: Context, x: int, y: int, across: Floats, pair: int, ends: Floats, own: Floats
) -> None:
    """`across` takes, for each neighbour of one record, its probability with the other record, or -1 if unknown."""
    edges, starts = context.edges, context.starts
    for slot in range(starts[y + 1] - starts[y]):
        across[1, slot] = -1
    common = similar = 0.0
    path = HOPELESS
    for one in range(starts[x], starts[x + 1]):
        across[0, one - starts[x]] = -1
        for other in range(starts[y], starts[y + 1]):
            if edges[one].record == edges[other].record:
                across[0, one - starts[x]], across[1, other - starts[y]] = edges[other].likely, edges[one].likely
                common += min(edges[one].likely, edges[other].likely)
                similar += 1 / (2 + max(one - starts[x], other - starts[y]))
                path = max(path, min(edges[one].logit, edges[other].logit))
                break
    either = common
    for end in range(2):
        record, other = (y, x) if end else (x, y)
        alone = asked = agreed = 0.0
        for slot in range(starts[record], starts[record + 1]):
            likely, verdict = edges[slot].likely * (edges[slot].record != other), across[end, slot - starts[record]]
            alone += max(likely - max(verdict, 0), 0)
            asked, agreed = asked + likely * (verdict >= 0), agreed + likely * max(verdict, 0)
        either += alone
        ends[pair, end, E.own_neighbours], ends[pair, end, E.neighbours_asked] = np.sqrt(alone) / 2, np.sqrt(asked) / 2
        ends[pair, end, E.neighbours_verdict] = (2 * agreed - asked) / (asked + 0.5)
    own[pair, P.common_neighbours], own[pair, P.neighbour_overlap] = np.sqrt(common) / 2, common / (either + 0.5)
    own[pair, P.similar_neighbours], own[pair, P.best_path] = similar / 2, _clipped(path) / 4 - HOPELESS / 4
