"""Trains the fast matcher's networks in turn, each on what the ones before it made of the training tasks."""

from collections import Counter, defaultdict
from copy import copy
from dataclasses import dataclass

import numpy as np

from erduck.matching.fast.network import Model, probability
from erduck.matching.fast.rounds import TURNS, Rounds, Step
from erduck.matching.fast.sheet import Sheet
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.profiles import prepare
from erduck.tables import Flags, Floats, Ints, Pairs
from training.fitting import fit_network
from training.tasks import Labelled

import os
E = lambda k, d: float(os.environ.get(k, d))
_EXAMPLES = 2_000  # per task and network


@dataclass
class Lesson:
    """A labelled task with its candidates found."""

    task: Labelled
    rounds: Rounds
    rows: Ints  # each record's first row in its table

    def is_match(self, pairs: Pairs) -> Flags:
        return self.task.is_match(Pairs(self.rows[np.minimum(*pairs)], self.rows[np.maximum(*pairs)]))


def lesson_of(task: Labelled) -> Lesson:
    prepared = prepare(task.a, task.b, Options())
    sides = [prepared.a_records] if prepared.within else [prepared.a_records, prepared.b_records]
    firsts = [rows[records >= 0] for records, rows in (np.unique(side, return_index=True) for side in sides)]
    space = Workspace(prepared, Options())
    return Lesson(task, Rounds(space, space.candidates()), np.concatenate(firsts))


def train(lessons: list[Lesson], seed: int) -> Model:
    rng = np.random.default_rng(seed)
    lessons = [Lesson(lesson.task, copy(lesson.rounds), lesson.rows) for lesson in lessons if len(lesson.rounds.found.a)]
    family_sizes = Counter(lesson.task.family for lesson in lessons if lesson.task.name != 'tiny')
    model: Model = {}
    for turn in range(len(TURNS)):
        steps = [lesson.rounds.next_step() for lesson in lessons]
        examples = defaultdict(list)
        for lesson, step in zip(lessons, steps, strict=True):
            sheet = lesson.rounds.sheet if turn else lesson.rounds.judge(_some(lesson.rounds.found, rng))
            if len(sheet.x):
                features, is_match, weights = _examples(lesson, step, sheet, rng)
                examples[step.name].append((features, is_match, weights * {'whole': E('WH', 4), 'sparse': E('SP', 2), 'tiny': E('TINY', 1)}.get(lesson.task.name, 1) / family_sizes[lesson.task.family] ** 0.7, np.full(len(weights), len(examples[step.name]))))
        for name, parts in examples.items():
            signs = next(step.signs for step in steps if step.name == name)
            features, is_match, weights, tasks = map(np.concatenate, zip(*parts, strict=True))
            gone = [i for i, n in enumerate(signs) if n in os.environ.get('DROP', '').split(',') or f'{name}.{n}' in os.environ.get('DROP', '').split(',')]
            features[:, gone] = 0
            model[name] = fit_network(features, is_match, weights, tasks, [*signs.values()], seed)
            model[name].first[:, gone] = 0
        for lesson, step in zip(lessons, steps, strict=True):
            lesson.rounds.take(step, model[step.name])
    return model


def _some(pairs: Pairs, rng: np.random.Generator) -> Pairs:
    chosen = rng.permutation(len(pairs.a))[: 3 * _EXAMPLES]
    return Pairs(pairs.a[chosen], pairs.b[chosen])


def _examples(lesson: Lesson, step: Step, sheet: Sheet, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """A sample in which clear non-matches are few and weigh more. Tasks weigh alike, but for the smallest."""
    is_match = lesson.is_match(sheet.pairs)
    interest = np.where(is_match, 1, np.clip(10 * probability(sheet.alone), 0.1, 1))
    chance = np.minimum(interest * _EXAMPLES / interest.sum(), 1)
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    weights = 1 / chance[chosen] / (E('POS', 1) * is_match.sum() + E('REC', 0.2) * lesson.rounds.space.task.a_count * lesson.rounds.space.task.b_count / (lesson.rounds.space.task.a_count + lesson.rounds.space.task.b_count) * 2 + 10)
    weights *= np.where(is_match[chosen], E('PW', 1), 1)
    weights *= E('GEN', 1) if lesson.task.family.startswith('generated') else 1
    return step.features(sheet.take(chosen)).T, is_match[chosen].astype(np.float32), weights
