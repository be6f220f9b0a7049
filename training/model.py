"""Trains the fast matcher's networks in turn, each on what the ones before it made of the lessons."""

from collections import Counter, defaultdict

import numpy as np

from erduck.matching.fast.meaning import semantic_step
from erduck.matching.fast.network import Model, probability
from erduck.matching.fast.rounds import TURNS, Rounds, Step
from training.fitting import Examples, fit_network
from training.lessons import Lesson

_EXAMPLES = 2_000  # per lesson and network
_MATCH_WEIGHT = {"alone": 1.4, "link": 1.65, "within": 1.8}  # F1 gains from a lean towards matches


def train(lessons: list[Lesson], seed: int, semantic: bool = True) -> Model:
    rng = np.random.default_rng(seed)
    family_sizes = Counter(lesson.task.family for lesson in lessons)
    model: Model = {}

    def learn(turn: list[tuple[Lesson, Rounds, Step]]) -> None:
        examples, signs = defaultdict(list), {step.name: [*step.signs.values()] for _, _, step in turn}
        for lesson, rounds, step in turn:
            weight = lesson.task.weight / family_sizes[lesson.task.family] ** 0.7
            examples[step.name].append(_examples(lesson, rounds, step, weight, rng))
        for name, parts in examples.items():
            model[name] = fit_network(Examples(*map(np.concatenate, zip(*parts, strict=True))), signs[name], seed)
        for _, rounds, step in turn:
            rounds.take(step, model[step.name])

    runs = [(lesson, lesson.start()) for lesson in lessons]
    for _ in TURNS:
        learn([(lesson, rounds, rounds.next_step()) for lesson, rounds in runs])
    if semantic:
        learn([(lesson, rounds, semantic_step(rounds, lesson.meanings)) for lesson, rounds in runs if lesson.meanings])
    return model


def _examples(lesson: Lesson, rounds: Rounds, step: Step, weight: float, rng: np.random.Generator) -> Examples:
    """A sample in which clear non-matches are few and weigh more. Lessons weigh alike, but for the smallest."""
    sheet = rounds.sheet
    if step.name == "alone_0":
        some = rng.permutation(len(lesson.found.a))[: 3 * _EXAMPLES]
        sheet = rounds.judge(lesson.found.take(some))
    is_match = lesson.is_match(sheet.pairs)
    interest = np.where(is_match, 1, np.clip(10 * probability(sheet.alone), 0.1, 1))
    chance = np.minimum(interest * _EXAMPLES / max(interest.sum(), 1), 1)
    chosen = np.flatnonzero(rng.random(len(chance)) < chance)
    task = lesson.space.task
    size = is_match.sum() + 2 * task.a_count * task.b_count / (task.a_count + task.b_count) + 10
    weights = np.where(is_match[chosen], _MATCH_WEIGHT[step.name.partition("_")[0]], 1) * weight / chance[chosen] / size
    return Examples(step.features(sheet.take(chosen)).T, is_match[chosen].astype(np.float32), weights)
