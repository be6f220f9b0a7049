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
from erduck.tables import Flags, Pairs

_TRIAL_PAIRS = 30_000
_DOUBTFUL_ODDS = -2.0


def fit_rounds(task: Task, options: Options, model: Model) -> Rounds:
    found, rounds = _trial(Workspace(task, options), model)
    idle = rounds.adaptation.idle
    if idle.any() and not idle.all():  # start again, since they also crowded out true candidates
        del found, rounds
        task = replace(task, cells=np.where(idle, np.int32(-1), task.cells))
        found, rounds = _trial(Workspace(task, options), model)
    if rounds.every > 1:
        rounds = Rounds(rounds.space, _screened(found, rounds), rounds.every, rounds.adaptation)
        del found
        _take_turns(rounds, model, len(TURNS))
    if options.semantic:
        from erduck.matching.fast.meaning import semantic_step
        from erduck.selection.semantic import SemanticIndex

        step = semantic_step(rounds, SemanticIndex(task, options), options.k)
        rounds.take(step, model[step.name])
    return rounds


def _trial(space: Workspace, model: Model) -> tuple[Pairs, Rounds]:
    """The candidates, and the rounds on a sample of them. A small task's sample is all of them."""
    found = space.candidates()
    every = len(found.a) // _TRIAL_PAIRS if len(found.a) > 12 * _TRIAL_PAIRS else 1
    rounds = Rounds(space, found.take(_in_sample(found, every, space.task.within)), every)
    _take_turns(rounds, model, len(TURNS) - (every > 1))
    return found, rounds


def _in_sample(pairs: Pairs, every: int, within: bool) -> Flags:
    return (pairs.a % every == 0) | (pairs.b % every == 0) if within else pairs.a % every == 0


def _screened(found: Pairs, trial: Rounds) -> Pairs:
    sample = trial.found
    doubtful = ~absent(sample, trial.sheet.take(trial.sheet.odds > _DOUBTFUL_ODDS).pairs)
    kept = screen(trial.space.evidence, found, sample, doubtful)
    kept |= _in_sample(found, trial.every, trial.space.task.within)
    return found.take(kept)


def _take_turns(rounds: Rounds, model: Model, count: int) -> None:
    for _ in range(count):
        step = rounds.next_step()
        rounds.take(step, model[step.name])
