"""What the paper's matchers have in common: their candidates are the pairs of its kNN join."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from erduck.clustering.graph import best_edges
from erduck.filtering import join_candidates
from erduck.matching.relation import Sign, infer_relation
from erduck.options import Options, Relation
from erduck.profiles import Task
from erduck.tables import Flags, Floats, Pairs, Scored


def mutually_best(pairs: Pairs, scores: np.ndarray) -> Flags:
    return best_edges(pairs.a, pairs.b, scores) & best_edges(pairs.b, pairs.a, scores)


class JoinedMatcher(ABC):
    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.options, self.reach = task, options, options.k or 5
        self.joined = join_candidates(task, options)

    @abstractmethod
    def score(self, pairs: Pairs) -> Floats: ...

    def candidates(self) -> Scored:
        return self._scored

    def relation(self) -> Relation:
        return self._inferred if self.options.relation == "auto" else self.options.relation

    @cached_property
    def _inferred(self) -> Relation:
        """These matchers also pass look-alikes, so a second match counts only if it is as sure as a typical first."""
        likely = self._scored.take(self._scored.score >= 0.5)
        firsts = likely.score[mutually_best(likely.pairs, likely.score)]
        sure = likely.take(likely.score >= np.median(firsts)) if len(firsts) else likely
        return infer_relation(self.task, sure, [Sign(score=0.6, share=0.1)])

    @cached_property
    def _scored(self) -> Scored:
        return Scored(*self.joined, self.score(self.joined))
