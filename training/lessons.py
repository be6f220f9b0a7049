"""The tasks that the fast matcher learns from, made ready for it."""

import functools
from dataclasses import dataclass

import numpy as np

from erduck.matching.fast.evidence import FIRST_LETTER
from erduck.matching.fast.rounds import Rounds
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.profiles import prepare
from erduck.selection.semantic import SemanticIndex
from erduck.tables import Flags, Ints, Pairs
from training.tasks import Labelled, first_rows
from training.variants import generated, resampled

_VARIANTS, _GENERATED = 11, 12  # per task, and per domain and size
_MOST_EMBEDDED_LETTERS = 25_000


@dataclass(frozen=True)
class Lesson:
    """A labelled task with its candidates found."""

    task: Labelled
    space: Workspace
    found: Pairs
    rows: Ints  # each record's first row in its table

    def start(self) -> Rounds:
        return Rounds(self.space, self.found)

    @functools.cached_property
    def meanings(self) -> SemanticIndex | None:
        """Embedding is slow, so only the lessons with little text have it."""
        evidence = self.space.evidence
        letters = np.append(np.diff(evidence.spans[:, FIRST_LETTER]), 0)[evidence.cells].sum()
        most = _MOST_EMBEDDED_LETTERS * (8 if self.task.weight > 1 else 1)
        return SemanticIndex(self.space.task, Options()) if letters <= most else None

    def is_match(self, pairs: Pairs) -> Flags:
        return self.task.is_match(Pairs(self.rows[np.minimum(*pairs)], self.rows[np.maximum(*pairs)]))


def lessons_from(tasks: list[Labelled], seed: int) -> list[Lesson]:
    """Each task is varied from its own seed, so leaving one out changes nothing for the others."""
    variants = generated(_GENERATED, np.random.default_rng(seed))
    for task in tasks:
        variants += resampled(task, _VARIANTS, np.random.default_rng([seed, *task.name.encode()]))
    return [lesson for lesson in map(lesson_of, variants) if len(lesson.found.a)]


def lesson_of(task: Labelled) -> Lesson:
    prepared = prepare(task.a, task.b, Options())
    sides = [prepared.a_records] if prepared.within else [prepared.a_records, prepared.b_records]
    space = Workspace(prepared, Options())
    return Lesson(task, space, space.candidates(), np.concatenate([*map(first_rows, sides)]))
