"""Takes a task through all the rounds. A large one is tried on a sample first, to learn which pairs need no look."""

from dataclasses import replace

import numpy as np

from erduck.matching.fast.network import Model
from erduck.matching.fast.rounds import TURNS, Rounds
from erduck.matching.fast.screening import screen
from erduck.matching.fast.sheet import absent
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.profiles import Task
from erduck.tables import Pairs

_TRIAL_PAIRS = 40_000
_DOUBTFUL_ODDS = -2.0


def fit_rounds(task: Task, options: Options, model: Model) -> Rounds:
    rounds = _through_turns(_start(Workspace(task, options), model), model)
    idle = rounds.adaptation.idle
    if idle.any() and not idle.all():  # start again, since they also crowded out true candidates
        del rounds
        task = replace(task, cells=np.where(idle, np.int32(-1), task.cells))
        rounds = _through_turns(_start(Workspace(task, options), model), model)
    if options.semantic:
        from erduck.matching.fast.meaning import semantic_step
        from erduck.selection.semantic import SemanticIndex

        step = semantic_step(rounds, SemanticIndex(task, options), options.k)
        rounds.take(step, model[step.name])
    return rounds


def _start(space: Workspace, model: Model) -> Rounds:
    found = space.candidates()
    every = len(found.a) // _TRIAL_PAIRS
    if every < 10:
        return Rounds(space, found)
    witnessed = found.a % every == 0
    if space.task.within:
        witnessed |= found.b % every == 0
    sample = Pairs(found.a[witnessed], found.b[witnessed])
    tried = _through_turns(Rounds(space, sample, every), model).sheet
    doubtful = tried.take(tried.odds > _DOUBTFUL_ODDS).pairs
    kept = witnessed | screen(space.evidence, found, sample, ~absent(sample, doubtful))
    return Rounds(space, Pairs(found.a[kept], found.b[kept]), every)


def _through_turns(rounds: Rounds, model: Model) -> Rounds:
    for _ in TURNS:
        step = rounds.next_step()
        rounds.take(step, model[step.name])
    return rounds
