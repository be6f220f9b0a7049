"""Fits the fast matcher to a task in rounds. Each round judges every pair alone, and then in its context."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erduck.arrays import evenly
from erduck.matching.fast import adaptation, comparison, context
from erduck.matching.fast.adaptation import Adaptation, adapt
from erduck.matching.fast.context import FLOOR, survey
from erduck.matching.fast.graph import likely_graph
from erduck.matching.fast.limits import Limits
from erduck.matching.fast.network import Network, expressible
from erduck.matching.fast.sheet import Sheet, absent, concatenate
from erduck.matching.fast.workspace import Workspace
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats, Pairs

TURNS = ("alone", "context", "alone", "context", "context")
_SAMPLE = 20_000  # pairs that a task's weights are learned from


class Step(NamedTuple):
    """One network's turn, with all that it needs from the task frozen, so that it can judge any pair later."""

    name: str
    signs: dict[str, int]
    features: Callable[[Sheet], Floats]
    settle: Callable[[Sheet, Floats, Floats], Sheet]  # enters the network's log-odds, given the features too


Taken = tuple[tuple[Step, Network], ...]

_FIRST_STEP = Step(
    "alone_0",
    comparison.FEATURES,
    lambda sheet: sheet.comparison.features,
    lambda sheet, odds, _: sheet._replace(alone=expressible(odds)),
)


class Rounds:
    """Call `next_step` and `take` in turn, once for each of TURNS. Pairs are positions in the task's cells."""

    def __init__(self, space: Workspace, found: Pairs, every: int = 1, known: Adaptation | None = None) -> None:
        """What holds for the task as a whole is learned from one query in `every`, whose pairs must all be there."""
        self.space, self.found, self.every, self._known = space, found, every, known
        self.sheet = space.compare(Pairs(found.a[:0], found.b[:0]))  # the pairs that may match
        self.adaptation: Adaptation
        self._limits: Limits
        self._taken: Taken = ()

    def next_step(self) -> Step:
        turn, within = len(self._taken), self.space.task.within
        if turn == 0:
            return _FIRST_STEP
        if turn == 1:
            self._limits = Limits.of(self.space.evidence, self._sample()[0], within)
        if within and TURNS[turn - 1] == "context":
            self._widen()
        if TURNS[turn] == "alone":
            self.adaptation = self._known or adapt(self.space, *self._sample())
            return Step(f"alone_{turn}", adaptation.FEATURES, self.adaptation.features, self.adaptation.settle)
        return self.context_step(str(turn))

    def context_step(self, name: str, any_lift: bool = False) -> Step:
        kind, signs = ("within", context.WITHIN_FEATURES) if self.space.task.within else ("link", context.LINK_FEATURES)
        limits = self._limits._replace(lift=np.inf) if any_lift else self._limits.in_view_of(self.sheet)

        def settle(sheet: Sheet, odds: Floats, features: Floats) -> Sheet:
            support = features[[*signs].index("support")] if "support" in signs else 0.0
            return sheet._replace(odds=limits.bounded(sheet, expressible(odds), support))

        return Step(f"{kind}_{name}", signs, survey(self.sheet, self.space, self.every).features, settle)

    def admit(self, pairs: Pairs) -> None:
        """Add pairs to the sheet, however hopeless they look so far."""
        new = pairs.take(absent(pairs, self.sheet.pairs))
        self.sheet = concatenate([self.sheet, self.judge(new)])

    def take(self, step: Step, network: Network) -> None:
        stage("calibrating" if self._taken else "comparing")
        self._taken += ((step, network),)
        sheet = self.sheet
        if len(self._taken) == 1:
            self.sheet = self._promising(self.found)
            return

        def part(start: int, stop: int) -> Sheet:
            return self._judged(sheet.take(slice(start, stop)), step, network)

        parts = in_chunks(part, len(sheet.x), 16384)
        alone, odds = (np.concatenate(column) for column in zip(*((p.alone, p.odds) for p in parts), strict=True))
        self.sheet = sheet._replace(alone=alone, odds=odds)

    def judge(self, pairs: Pairs) -> Sheet:
        """Any pairs, through the steps taken so far."""
        return self._in_chunks(self._replayed, pairs)

    def _judged(self, sheet: Sheet, step: Step, network: Network) -> Sheet:
        features = step.features(sheet)
        return step.settle(sheet, network(features), features)

    def _replayed(self, pairs: Pairs) -> Sheet:
        """Through the usual turns a hopeless pair keeps the first verdict, whether or not it was a candidate."""
        first = self._first_look(pairs)
        sheet = self._through(first, self._taken[1 : len(TURNS)])
        hopeless = (first.alone <= FLOOR) & (pairs.a != pairs.b)
        alone, odds = (np.where(hopeless, first.alone, later) for later in (sheet.alone, sheet.odds))
        return self._through(sheet._replace(alone=alone, odds=odds), self._taken[len(TURNS) :])

    def _through(self, sheet: Sheet, steps: Taken) -> Sheet:
        for step, network in steps:
            sheet = self._judged(sheet, step, network)
        return sheet

    def _first_look(self, pairs: Pairs) -> Sheet:
        sheet = self.space.compare(pairs)
        if self._taken:
            sheet = self._judged(sheet, *self._taken[0])
        return sheet._replace(odds=sheet.alone)

    def _promising(self, pairs: Pairs) -> Sheet:
        def part(pairs: Pairs) -> Sheet:
            sheet = self._first_look(pairs)
            return self._through(sheet.take(np.flatnonzero(sheet.alone > FLOOR)), self._taken[1:])

        return self._in_chunks(part, pairs)

    def _in_chunks(self, work: Callable[[Pairs], Sheet], pairs: Pairs) -> Sheet:
        def part(start: int, stop: int) -> Sheet:
            return work(pairs.take(slice(start, stop)))

        return concatenate(in_chunks(part, len(pairs.a), min(self.space.chunk, 1024 + len(pairs.a) // 8)))

    def _widen(self) -> None:
        """A large cluster's records cannot all be each other's nearest, so matches introduce their matches."""
        met = likely_graph(self.sheet, len(self.space.task.cells)).introductions()
        met = met.take(absent(met, self.found))
        self.found = Pairs(*map(np.concatenate, zip(self.found, met, strict=True)))
        self.sheet = concatenate([self.sheet, self._promising(met)])

    def _sample(self) -> tuple[Sheet, float]:
        """Pairs to learn from, and how many of the task's candidates each stands for."""
        witnessed = np.flatnonzero(self.sheet.x % self.every == 0)
        sample = witnessed[evenly(len(witnessed), min(_SAMPLE, 400_000 // (len(self.space.task.fields) + 1)))]
        return self.sheet.take(sample), self.every * len(witnessed) / max(len(sample), 1)
