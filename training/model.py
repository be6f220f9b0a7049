"""Trains the fast matcher's networks in turn, each on what the ones before it made of the lessons."""

from collections import Counter, defaultdict

import numpy as np

from erduck.matching.fast.network import Model, probability
from erduck.matching.fast.rounds import TURNS, Rounds, Step
from erduck.tables import Pairs
from training.fitting import Examples, fit_network
from training.lessons import Lesson

_EXAMPLES = 2_000  # per lesson and network
_MATCH_WEIGHT = {"alone": 1.4, "link": 1.4, "within": 1.4}


def train(lessons: list[Lesson], seed: int) -> Model:
    rng = np.random.default_rng(seed)
    family_sizes = Counter(lesson.task.family for lesson in lessons)
    runs = [lesson.start() for lesson in lessons]
    model: Model = {}
    for _ in TURNS:
        steps = [rounds.next_step() for rounds in runs]
        examples = defaultdict(list)
        for lesson, rounds, step in zip(lessons, runs, steps, strict=True):
            weight = lesson.task.weight / family_sizes[lesson.task.family] ** 0.7
            examples[step.name].append(_examples(lesson, rounds, step, weight, rng))
        for name, parts in examples.items():
            signs = next(step.signs for step in steps if step.name == name)
            model[name] = fit_network(Examples(*map(np.concatenate, zip(*parts, strict=True))), [*signs.values()], seed)
        for rounds, step in zip(runs, steps, strict=True):
            rounds.take(step, model[step.name])
    return model


def _examples(lesson: Lesson, rounds: Rounds, step: Step, weight: float, rng: np.random.Generator) -> Examples:
    """A sample in which clear non-matches are few and weigh more. Lessons weigh alike, but for the smallest."""
    sheet = rounds.sheet
    if step.name == "alone_0":
        some = rng.permutation(len(lesson.found.a))[: 3 * _EXAMPLES]
        sheet = rounds.judge(Pairs(lesson.found.a[some], lesson.found.b[some]))
    is_match = lesson.is_match(sheet.pairs)
    interest = np.where(is_match, 1, np.clip(10 * probability(sheet.alone), 0.1, 1))
    chance = np.minimum(interest * _EXAMPLES / max(interest.sum(), 1), 1)
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    task = lesson.space.task
    size = is_match.sum() + 2 * task.a_count * task.b_count / (task.a_count + task.b_count) + 10
    weights = np.where(is_match[chosen], _MATCH_WEIGHT[step.name.partition("_")[0]], 1) * weight / chance[chosen] / size
    return Examples(step.features(sheet.take(chosen)).T, is_match[chosen].astype(np.float32), weights)
