"""From pairs' own logits to their final ones, in the context of the task or of a look-up."""

from typing import NamedTuple

import numpy as np

from erduck.arrays import sigmoid
from erduck.execution import map_chunks
from erduck.matching.fast.context import HOPELESS, Context, Judged, pool_context
from erduck.matching.fast.corrections import corrected
from erduck.matching.fast.features import SIDE
from erduck.matching.fast.model import Model
from erduck.matching.fast.near_twins import held_back
from erduck.matching.fast.network import WIDEST_LOGIT, Fitted, Network
from erduck.matching.fast.workspace import Workspace
from erduck.matching.protocol import Explanation
from erduck.options import Relation
from erduck.pairs import pair_keys
from erduck.profiles.statistics import TermStats
from erduck.runtime import stage
from erduck.tables import Floats, Ints

LOOK_UP = (0, 1)  # a stored record does not know the other queries
_CHUNK = 4096


class Frozen(NamedTuple):
    """All that was learned from a task, to judge other rows by."""

    model: Model
    context: Context
    network: Network  # of the context
    correction: tuple[float, float] = (0.0, 0.0)  # the shift and the slope of the logits, from decoys and labels

    def taught(self, correction: tuple[float, float]) -> "Frozen":
        """With a further correction, which labels made to its scores."""
        return self._replace(correction=(self.correction[0] + correction[0], self.correction[1] + correction[1]))

    def in_look_ups(self) -> "InContext":
        return InContext(self.context, self.network.fitted(self.context.sides), LOOK_UP, self.correction)


class Learned(NamedTuple):
    """With it, the matcher need learn nothing from the rows that it is given."""

    stats: TermStats
    frozen: Frozen
    relation: Relation = "many_to_many"
    records: tuple[int, int] = (1, 1)  # that each table had
    is_swapped: bool = False  # the first was indexed


class InContext(NamedTuple):
    """Gives any of a task's pairs its final logit."""

    context: Context
    network: Fitted
    unseen: tuple[float, float] = (0, 0)  # by end: how far the other rows that claim its record are unknown
    correction: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, network: Network, context: Context) -> "InContext":
        return cls(context, network.fitted(context.sides))

    def for_queries(self, asked: Judged, nearest: Judged) -> tuple["InContext", Judged]:
        """With each query's `nearest` as its competitors.

        Each pair gets a second record of its own, so that no query can affect another.
        """
        queries = 1 + int(max(asked.a.max(initial=0), nearest.a.max(initial=0)))
        own, last = np.arange(queries, queries + len(nearest.a), dtype=np.int32), queries + len(nearest.a)
        in_context = self.among(np.ones(last + 1, np.int32), nearest._replace(b=own))
        if asked is not nearest:
            keys, wanted = pair_keys(*nearest.pairs), pair_keys(*asked.pairs)
            order = np.argsort(keys)
            places = np.append(order, -1)[np.searchsorted(keys[order], wanted)]
            own = np.where(np.append(keys, -1)[places] == wanted, queries + places, last).astype(np.int32)
        return in_context, asked._replace(b=own)

    def query_scores(self, asked: Judged, nearest: Judged) -> Floats:
        in_context, asked = self.for_queries(asked, nearest)
        return sigmoid(in_context.logits(asked))

    def among(self, copies: Ints, judged: Judged) -> "InContext":
        """With these pairs as the competitors."""
        return self._replace(context=self.context.over(copies, competing(judged))[0])

    def alone(self) -> "InContext":
        """As if no record had another pair."""
        return self._replace(context=self.context._replace(starts=np.zeros_like(self.context.starts)))

    def describe(self, judged: Judged) -> tuple[Floats, Floats]:
        ends, own = self.context.describe(judged)
        if max(self.unseen) == 1:
            ends[:, self.unseen.index(1)] = 0
        return ends, np.hstack([own, judged.conflict * np.float32(1 / 255)])

    def logits(self, judged: Judged) -> Floats:
        if 0 < (share := max(self.unseen)) < 1:
            seen, blind = (self._replace(unseen=own) for own in ((0, 0), (self.unseen[0] > 0, self.unseen[1] > 0)))
            return np.float32(1 - share) * seen.logits(judged) + np.float32(share) * blind.logits(judged)

        def part(start: int, stop: int) -> Floats:
            some = judged.take(slice(start, stop))
            logits = kept_logit(some.logit) + self.network.logits(*self.describe(some))
            logits = held_back(corrected(self.context, some, logits, share == 1), some.logit, some.penalty)
            return np.where(some.logit > HOPELESS, logits, some.logit)

        return self.levelled(np.concatenate(map_chunks(part, len(judged.a), _CHUNK)).clip(-WIDEST_LOGIT, WIDEST_LOGIT))

    def levelled(self, logits: Floats) -> Floats:
        shift, slope = self.correction
        return (logits + np.float32(shift) + np.float32(slope) * logits.clip(-6, 6)).clip(-WIDEST_LOGIT, WIDEST_LOGIT)


def fit_context(space: Workspace, judged: Judged) -> Context:
    stage("weighing competitors")
    return pool_context(space.records, space.task.copies, space.task.sides, competing(judged))


def competing(judged: Judged) -> Judged:
    return judged.take((judged.logit > HOPELESS) & (judged.a != judged.b))


def unseen_queries(stored: int, fields: int) -> Context:
    """The context of look-ups where no sample showed what the queries are like."""
    context = Context.none(within=False)
    context.sides[1, [SIDE.index("records"), SIDE.index("fields")]] = np.log1p(stored) / 9, np.log(fields or 1) / 3
    return context._replace(sides=context.sides.clip(0, 1))


def kept_logit(logits: Floats) -> Floats:
    """The context network starts from most of a pair's own logit, and says how far to move it."""
    return np.float32(0.75) * logits.clip(HOPELESS, WIDEST_LOGIT)


def explanation(similarity: Floats, effect: Floats, in_context: InContext, judged: Judged) -> Explanation:
    alone = in_context.alone().logits(judged)
    return Explanation(similarity, effect, alone - effect.sum(axis=1), in_context.logits(judged) - alone)
