"""What the paper's matchers have in common: their candidates are the pairs of its kNN join."""

from abc import ABC, abstractmethod
from functools import cached_property

from erduck.filtering import join_candidates
from erduck.matching.relation import infer_relation
from erduck.options import Options, Relation
from erduck.profiles import Task
from erduck.tables import Floats, Pairs, Scored


class JoinedMatcher(ABC):
    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.options = task, options
        self.joined = join_candidates(task, options)

    @abstractmethod
    def score(self, pairs: Pairs) -> Floats: ...

    def candidates(self) -> Scored:
        return self._scored

    def relation(self) -> Relation:
        return infer_relation(self.task, self._scored) if self.options.relation == "auto" else self.options.relation

    @cached_property
    def _scored(self) -> Scored:
        return Scored(*self.joined, self.score(self.joined))
