"""Places a pair among its records' other pairs, and among the task's pairs as a whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel
from erduck.matching.fast.graph import Graph, likely_graph
from erduck.matching.fast.network import probability
from erduck.matching.fast.sheet import Sheet
from erduck.matching.fast.workspace import Workspace
from erduck.tables import Floats, Ints

FLOOR = -7.0  # log-odds below which a pair is dropped, and is no rival

_CARRIED = {"compared": 0, "key_compared": 0, "other_number": -1, "other_variant": -1}
_SHARED = {"alone": 1, "likeness": 1, "matched": 1, "above_misses": 1} | _CARRIED
LINK_FEATURES = _SHARED | {
    "query_rival": -1, "other_rival": -1, "query_lead": 1, "other_lead": 1, "query_taken": -1, "other_taken": -1,
    "query_repeats": 0, "other_repeats": 0, "other_matched": 1, "decisive": 1, "excess": 1, "mutual": 1,
}  # fmt: skip
WITHIN_FEATURES = _SHARED | {
    "rival_most": 0, "rival_least": 0, "lead_most": 1, "lead_least": 1, "support": 1, "support_most": 1,
    "support_least": 1, "apart_most": -1, "apart_least": -1, "cluster_size": 1,
}  # fmt: skip


class Best(NamedTuple):
    """Each record's two highest values over its pairs."""

    first: Floats
    partner: Ints
    second: Floats

    def rival(self, record: Ints, partner: Ints) -> Floats:
        return np.where(self.partner[record] == partner, self.second[record], self.first[record])


def best_of(sheet: Sheet, values: Floats, records: int, floor: float) -> Best:
    best = Best(
        np.full(records, floor, np.float32), np.full(records, -1, np.int32), np.full(records, floor, np.float32)
    )
    _two_best(sheet.x, sheet.y, values, *best)
    return best


class Context(NamedTuple):
    alone: Best
    likeness: Best
    odds: Best
    graph: Graph | None  # within one table
    summary: dict[str, float]
    above_misses: Floats  # by step of `alone`: how far best pairs outnumber the runners-up that score as well

    def features(self, sheet: Sheet) -> Floats:
        x, y, likeness = sheet.x, sheet.y, sheet.comparison.likeness()
        rivals = [self.alone.rival(x, y) / 4, self.alone.rival(y, x) / 4]
        leads = [np.tanh(4 * (likeness - self.likeness.rival(*ends))) for ends in ((x, y), (y, x))]
        named: dict[str, NDArray] = {
            "alone": sheet.alone / 4,
            "likeness": likeness,
            "above_misses": self.above_misses[_step(sheet.alone)],
        }
        named |= {name: sheet.comparison.feature(name) for name in _CARRIED}
        if self.graph is None:
            taken = [probability(self.odds.rival(*ends)) for ends in ((x, y), (y, x))]
            for name, both in (("rival", rivals), ("lead", leads), ("taken", taken)):
                named |= {f"query_{name}": both[0], f"other_{name}": both[1]}
        else:
            support, *apart = self.graph.common_neighbours(sheet.pairs)
            shares = [(support + 0.1) / (support + own + 0.2) for own in apart]
            named["support"] = np.log1p(support)
            for name, both in (("rival", rivals), ("lead", leads), ("support", shares), ("apart", [*np.log1p(apart)])):
                named |= {f"{name}_most": np.maximum(*both), f"{name}_least": np.minimum(*both)}
        names = LINK_FEATURES if self.graph is None else WITHIN_FEATURES
        features = np.empty((len(names), len(x)), np.float32)
        for row, name in enumerate(names):
            features[row] = named[name] if name in named else self.summary[name]
        return features


def survey(sheet: Sheet, space: Workspace, every: int) -> Context:
    """The summary is of one query in `every`."""
    records, (queries, others) = len(space.task.cells), space.sides
    queries = slice(queries.start + -queries.start % every, queries.stop, every)
    alone = best_of(sheet, sheet.alone, records, FLOOR)
    odds = best_of(sheet, sheet.odds, records, FLOOR)
    likeness = best_of(sheet, sheet.comparison.likeness(), records, 0.1)
    matched = probability(odds.first)
    sure = matched[queries]
    summary = {"matched": _log_odds_of_share(sure)}
    if space.task.within:
        graph = likely_graph(sheet, records)
        missed = sheet.odds < 0
        misses = best_of(sheet, np.where(missed, sheet.alone, np.float32(FLOOR)), records, FLOOR).first[queries]
        summary["cluster_size"] = _mean(np.log1p(graph.degrees[queries]), sure, 0.7)
    else:
        graph, misses = None, alone.second[queries]
        summary["other_matched"] = _log_odds_of_share(matched[others])
        for name, side in (("query_repeats", queries), ("other_repeats", others)):
            summary[name] = np.sqrt(_mean(probability(2 * (alone.second[side] - 1)), matched[side], 0.02))
    tails = [_tail(alone.first[queries], np.ones(len(sure))), _tail(misses, sure)]
    if graph is None:
        summary["decisive"] = _log_odds_of_share(probability(alone.first[queries] - alone.second[queries] - 3))
        excess = (tails[0] - _tail(misses, np.ones(len(sure)))).max()
        summary["excess"] = _log_odds_of_share(np.full(len(sure), excess))
        partners = likeness.partner[queries]
        lead = likeness.first[queries] - np.maximum(likeness.second[queries], likeness.second[partners])
        mutual = (partners >= 0) & (likeness.partner[partners] == np.arange(queries.start, queries.stop, every))
        summary["mutual"] = _log_odds_of_share(mutual * np.clip(lead * 20, 0, 1))
    return Context(alone, likeness, odds, graph, summary, (np.log(tails[0] / tails[1]) / 3).astype(np.float32))


def _mean(values: NDArray, weights: NDArray, usual: float) -> float:
    return float(((values * weights).sum(dtype=np.float64) + 5 * usual) / (weights.sum(dtype=np.float64) + 5))


def _log_odds_of_share(likely: Floats) -> float:
    share = (likely.sum(dtype=np.float64) + 2) / (len(likely) + 4)
    return float(np.clip(np.log(share / (1 - share)), -5, 4) / 2)


def _step(odds: Floats) -> NDArray[np.intp]:
    return ((np.clip(odds, FLOOR, 9) - FLOOR) * 4).astype(np.intp)


def _tail(odds: Floats, weights: NDArray) -> NDArray:
    """By step: the share that reaches it."""
    counts = np.bincount(_step(odds), weights, 65)
    return (np.cumsum(counts[::-1])[::-1] + 1) / (counts.sum() + 2) + 0.003


@kernel
def _two_best(x: Ints, y: Ints, values: Floats, first: Floats, partner: Ints, second: Floats) -> None:
    for pair in range(len(x)):
        for record, other in ((x[pair], y[pair]), (y[pair], x[pair])):
            if values[pair] > first[record]:
                first[record], partner[record], second[record] = values[pair], other, first[record]
            elif values[pair] > second[record]:
                second[record] = values[pair]
