"""Fits the fast matcher to a task in rounds. Each round judges every pair alone, and then in its context."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from erduck.arrays import evenly, text_buffers
from erduck.filtering.join import distinct, indexes_a
from erduck.matching.fast import adaptation, comparison, context
from erduck.matching.fast import evidence as layout
from erduck.matching.fast.adaptation import Adaptation, adapt
from erduck.matching.fast.candidates import find_candidates
from erduck.matching.fast.comparison import compare
from erduck.matching.fast.context import FLOOR, survey
from erduck.matching.fast.evidence import gather
from erduck.matching.fast.graph import likely_graph
from erduck.matching.fast.network import Network, probability
from erduck.matching.fast.sheet import Sheet, concatenate
from erduck.options import Options
from erduck.profiles import Task
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats, Pairs

ROUNDS = 3
_SAMPLE = 40_000  # pairs that the weights are learned from
_STRANGERS = 3_000


class Step(NamedTuple):
    """One network's turn, with all that it needs from the task frozen, so that it can judge any pair later."""

    name: str
    signs: dict[str, int]
    features: Callable[[Sheet], Floats]
    in_context: bool


class Rounds:
    def __init__(self, task: Task, options: Options) -> None:
        stage("finding candidates")
        self.task = task
        self.evidence, vocabulary = gather(task)
        self.a_queries = _a_queries(task, options)
        self.found = find_candidates(task, self.evidence, vocabulary, options, self.a_queries)
        letters = np.diff(self.evidence.spans[:, layout.FIRST_LETTER])
        self._longest = sum(int(letters[start:stop].max(initial=0)) for start, stop in pairwise(task.value_starts))
        self._chunk = int(
            np.clip(
                3_000_000 // (1 + (letters * self.evidence.values[:-1, layout.COUNT]).sum() / (len(task.cells) + 1)),
                4,
                8192,
            )
        )
        self._taken: tuple[tuple[Step, Network], ...] = ()
        self.sheet = self._compared(Pairs(self.found.a[:0], self.found.b[:0]))
        self.adaptation: Adaptation
        self._strangers = compare(self.evidence, self._random_pairs(), self._longest).details

    def next_step(self) -> Step:
        number, in_context = divmod(len(self._taken), 2)
        if in_context:
            kind, signs = ("within", context.WITHIN_FEATURES) if self.task.within else ("link", context.LINK_FEATURES)
            return Step(
                f"{kind}_{number}", signs, survey(self.sheet, *self._sides(), len(self.task.cells)).features, True
            )
        if number == 0:
            return Step("alone_0", comparison.FEATURES, lambda sheet: sheet.comparison.features, False)
        if self.task.within:
            self._widen()
        sample = self.sheet.take(evenly(len(self.sheet.x), _SAMPLE))
        trust, undecided = np.ones(len(sample.x), np.float32), np.zeros(len(sample.x), np.bool_)
        if not self.task.within:
            best = context.best_of(self.sheet, self.sheet.odds, len(self.task.cells), -np.inf)
            undecided = best.partner[sample.x] == sample.y
            second = best.second[sample.x] == sample.odds
            trust = np.where(undecided, 1, probability(best.first[sample.x]) * second).astype(np.float32)
        self.adaptation = adapt(self.evidence, sample, trust, undecided, self._strangers)
        return Step(f"alone_{number}", adaptation.FEATURES, self.adaptation.features, False)

    def take(self, step: Step, network: Network) -> None:
        stage("comparing" if not self._taken else "calibrating")
        self._taken += ((step, network),)
        if len(self._taken) == 1:
            self.sheet = self._promising(self.found)
            return
        sheet = self.sheet
        parts = in_chunks(
            lambda start, stop: network(step.features(sheet.take(slice(start, stop)))), len(sheet.x), 16384
        )
        self.sheet = _judged(sheet, step, np.concatenate(parts), False)

    def judge(self, pairs: Pairs) -> Sheet:
        """Any pairs, through the steps taken so far."""
        return concatenate(
            in_chunks(lambda start, stop: self._replayed(_part(pairs, start, stop)), len(pairs.a), self._chunk)
        )

    def _compared(self, pairs: Pairs) -> Sheet:
        unknown = np.zeros(len(pairs.a), np.float32)
        return Sheet(*pairs, compare(self.evidence, pairs, self._longest), unknown, unknown)

    def _replayed(self, pairs: Pairs) -> Sheet:
        sheet = self._compared(pairs)
        dropped = None
        for step, network in self._taken:
            odds = network(step.features(sheet))
            if dropped is not None:
                odds[dropped] = sheet.alone[dropped]
            sheet = _judged(sheet, step, odds, dropped is None)
            dropped = odds <= FLOOR if dropped is None else dropped
        return sheet

    def _promising(self, pairs: Pairs) -> Sheet:
        def part(start: int, stop: int) -> Sheet:
            sheet = self._replayed(_part(pairs, start, stop))
            return sheet.take(np.flatnonzero(sheet.alone > FLOOR))

        return concatenate(in_chunks(part, len(pairs.a), self._chunk))

    def _widen(self) -> None:
        """A large cluster's records cannot all be each other's nearest, so matches introduce their matches."""
        met = likely_graph(self.sheet, len(self.task.cells)).introductions()
        keys, known = (pairs.a.astype(np.int64) << 32 | pairs.b for pairs in (met, self.found))
        new = known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] != keys if len(keys) else slice(0)
        met = Pairs(met.a[new], met.b[new])
        self.found = distinct(Pairs(*map(np.concatenate, zip(self.found, met, strict=True))))
        self.sheet = concatenate([self.sheet, self._promising(met)])

    def _sides(self) -> tuple[slice, slice]:
        a, b = slice(0, self.task.a_count), slice(self.task.b_start, len(self.task.cells))
        return (a, b) if self.a_queries else (b, a)

    def _random_pairs(self) -> Pairs:
        rng = np.random.default_rng(0)
        count = min(_STRANGERS, self._chunk, self.task.a_count * self.task.b_count // 20)
        return Pairs(*(rng.integers(side.start, side.stop, count, np.int32) for side in self._sides()))


def _judged(sheet: Sheet, step: Step, odds: Floats, first: bool) -> Sheet:
    if step.in_context:
        return sheet._replace(odds=odds)
    return sheet._replace(alone=odds, odds=odds if first else sheet.odds)


def _part(pairs: Pairs, start: int, stop: int) -> Pairs:
    return Pairs(pairs.a[start:stop], pairs.b[start:stop])


def _a_queries(task: Task, options: Options) -> bool:
    """The smaller table queries. Between equals their contents decide, so that swapping a and b changes nothing."""
    if task.within or options.index or task.a_count != task.b_count:
        return task.within or not indexes_a(options, task.a_count, task.b_count)
    lengths = np.append(np.diff(text_buffers(task.values)[1]), 0)
    a, b = (lengths[side].sum(axis=1) for side in np.split(task.cells, 2))
    return (int(a.sum()), a[:50].tolist()) <= (int(b.sum()), b[:50].tolist())
