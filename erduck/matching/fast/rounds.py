"""Fits the fast matcher to a task in rounds. Each round judges every pair alone, and then in its context."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from erduck.arrays import evenly
from erduck.filtering.join import distinct
from erduck.matching.fast import adaptation, comparison, context
from erduck.matching.fast.adaptation import Adaptation, adapt
from erduck.matching.fast.context import FLOOR, best_of, survey
from erduck.matching.fast.graph import likely_graph
from erduck.matching.fast.limits import bounded
from erduck.matching.fast.network import probability
from erduck.matching.fast.sheet import Sheet, concatenate, find
from erduck.matching.fast.workspace import Workspace
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats, Pairs

TURNS = ("alone", "context", "alone", "context", "context")
_SAMPLE = 30_000  # pairs that a task's weights are learned from
_SUREST = 12.0  # log-odds that a float32 probability can still express

Judge = Callable[[Floats], Floats]


class Step(NamedTuple):
    """One network's turn, with all that it needs from the task frozen, so that it can judge any pair later."""

    name: str
    signs: dict[str, int]
    features: Callable[[Sheet], Floats]
    in_context: bool


class Rounds:
    """Call `next_step` and `take` in turn, once for each of TURNS. Pairs are positions in the task's cells."""

    def __init__(self, space: Workspace, found: Pairs) -> None:
        self.space, self.found = space, found
        self.sheet = space.compare(Pairs(found.a[:0], found.b[:0]))  # the pairs that may match
        self.adaptation: Adaptation
        self._taken: tuple[tuple[Step, Judge], ...] = ()

    def next_step(self) -> Step:
        turn, within = len(self._taken), self.space.task.within
        if turn == 0:
            return Step("alone_0", comparison.FEATURES, lambda sheet: sheet.comparison.features, False)
        if within and TURNS[turn - 1] == "context":
            self._widen()
        if TURNS[turn] == "alone":
            self.adaptation = self._adapt(self.sheet)
            return Step(f"alone_{turn}", adaptation.FEATURES, self.adaptation.features, False)
        kind, signs = ("within", context.WITHIN_FEATURES) if within else ("link", context.LINK_FEATURES)
        surveyed = survey(self.sheet, *self.space.sides, len(self.space.task.cells))
        return Step(f"{kind}_{turn}", signs, surveyed.features, True)

    def take(self, step: Step, judge: Judge) -> None:
        stage("calibrating" if self._taken else "comparing")
        self._taken += ((step, judge),)
        sheet = self.sheet
        if len(self._taken) == 1:
            self.sheet = self._promising(self.found)
            return

        def part(start: int, stop: int) -> Sheet:
            return self._judged(sheet.take(slice(start, stop)), step, judge)

        parts = in_chunks(part, len(sheet.x), 16384)
        alone, odds = (np.concatenate(column) for column in zip(*((p.alone, p.odds) for p in parts), strict=True))
        self.sheet = sheet._replace(alone=alone, odds=odds)

    def judge(self, pairs: Pairs) -> Sheet:
        """Any pairs, through the steps taken so far."""
        return self._in_chunks(self._replayed, pairs)

    def _judged(self, sheet: Sheet, step: Step, judge: Judge) -> Sheet:
        odds = np.clip(judge(step.features(sheet)), -_SUREST, _SUREST)
        if not step.in_context:
            return sheet._replace(alone=odds)
        return sheet._replace(odds=bounded(self.space.evidence, sheet._replace(odds=odds)))

    def _replayed(self, pairs: Pairs) -> Sheet:
        """A hopeless pair keeps the first step's verdict, whether or not it was a candidate."""
        sheet = first = self._first_look(pairs)
        for step, judge in self._taken[1:]:
            sheet = self._judged(sheet, step, judge)
        hopeless = (first.alone <= FLOOR) & (pairs.a != pairs.b)
        return sheet._replace(
            alone=np.where(hopeless, first.alone, sheet.alone), odds=np.where(hopeless, first.alone, sheet.odds)
        )

    def _first_look(self, pairs: Pairs) -> Sheet:
        sheet = self.space.compare(pairs)
        if self._taken:
            sheet = self._judged(sheet, *self._taken[0])
        return sheet._replace(odds=sheet.alone)

    def _promising(self, pairs: Pairs) -> Sheet:
        def part(pairs: Pairs) -> Sheet:
            sheet = self._first_look(pairs)
            sheet = sheet.take(np.flatnonzero(sheet.alone > FLOOR))
            for step, judge in self._taken[1:]:
                sheet = self._judged(sheet, step, judge)
            return sheet

        return self._in_chunks(part, pairs)

    def _in_chunks(self, work: Callable[[Pairs], Sheet], pairs: Pairs) -> Sheet:
        def part(start: int, stop: int) -> Sheet:
            return work(Pairs(pairs.a[start:stop], pairs.b[start:stop]))

        return concatenate(in_chunks(part, len(pairs.a), self.space.chunk))

    def _widen(self) -> None:
        """A large cluster's records cannot all be each other's nearest, so matches introduce their matches."""
        met = likely_graph(self.sheet, len(self.space.task.cells)).introductions()
        new = find(met, self.found) < 0
        met = Pairs(met.a[new], met.b[new])
        self.found = distinct(Pairs(*map(np.concatenate, zip(self.found, met, strict=True))))
        self.sheet = concatenate([self.sheet, self._promising(met)])

    def _adapt(self, sheet: Sheet) -> Adaptation:
        sample = sheet.take(evenly(len(sheet.x), min(_SAMPLE, 400_000 // (len(self.space.task.fields) + 1))))
        trust, undecided = np.ones(len(sample.x), np.float32), np.zeros(len(sample.x), np.bool_)
        if not self.space.task.within:  # the runner-up of a query that has its match shows what a near miss is like
            best = best_of(sheet, sheet.odds, len(self.space.task.cells), -np.inf)
            undecided = best.partner[sample.x] == sample.y
            runner_up = best.second[sample.x] == sample.odds
            trust = np.where(undecided, np.float32(1), probability(best.first[sample.x]) * runner_up)
        return adapt(self.space.evidence, sample, trust, undecided, self.space.strangers)
