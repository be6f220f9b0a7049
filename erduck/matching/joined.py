"""What the paper's matchers have in common: their candidates are the pairs of its kNN join."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from erduck.arrays import sigmoid
from erduck.clustering.graph import mutually_best
from erduck.filtering import knn_join
from erduck.matching.relation import Sign, infer_relation
from erduck.options import Options, Relation
from erduck.pairs import Pairs, Scored, unordered
from erduck.profiles import Task
from erduck.tables import Floats


def join_candidates(task: Task, options: Options) -> Pairs:
    """The join over a task's records. Within one table each pair is listed once, with a < b."""
    b = None if task.within else task.texts("b")
    if not task.fields:
        return Pairs(np.empty(0, np.int32), np.empty(0, np.int32))
    found, _ = knn_join(task.texts("a"), b, options, (task.a_groups, task.b_groups))
    return unordered(found.pairs) if task.within else found.pairs


class JoinedMatcher(ABC):
    explainer = None

    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.options, self.reach = task, options, options.k or 5
        self.joined = join_candidates(task, options)

    @property
    def untaught(self) -> Self:
        return self

    @abstractmethod
    def logits(self, pairs: Pairs) -> Floats: ...

    def score(self, pairs: Pairs) -> Floats:
        return sigmoid(self.logits(pairs))

    def candidates(self) -> Scored:
        return self._scored

    def relation(self) -> Relation:
        return self._inferred if self.options.relation == "auto" else self.options.relation

    @cached_property
    def _inferred(self) -> Relation:
        """These matchers also pass look-alikes, so a second match counts only if it is as sure as a typical first."""
        likely = self._scored.take(self._scored.score >= 0.5)
        firsts = likely.score[mutually_best(likely)]
        sure = likely.take(likely.score >= np.median(firsts)) if len(firsts) else likely
        return infer_relation(self.task, sure, [Sign(score=0.6, share=0.1)])

    @cached_property
    def _scored(self) -> Scored:
        return Scored(*self.joined, self.score(self.joined))
