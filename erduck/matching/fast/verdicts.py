"""`matcher := 'best'`: a transformer reads the most doubtful pairs, and its verdict adds to their own logits."""

from functools import partial

import numpy as np

from erduck.matching.deep.adapter import adapted
from erduck.matching.deep.scorer import Scorer
from erduck.matching.fast.context import Judged
from erduck.options import Options
from erduck.pairs import Pairs, pair_keys
from erduck.profiles import Task
from erduck.runtime import notify
from erduck.tables import Floats

_MOST_PAIRS = 2_000
_MOST_DOUBTFUL, _FARTHEST = -0.5, 4.5  # a logit in context, and the distance from it
_GAIN = 0.5
_SMOOTHING = (5.0, 20.0)  # so that a few pairs fit no line


class Verdicts:
    """Only what a verdict says beyond the pair's own logit counts, since its level is off on an unseen task."""

    def __init__(self, task: Task, judged: Judged, in_context: Floats, options: Options) -> None:
        distance = abs(in_context - _MOST_DOUBTFUL)
        doubtful = np.flatnonzero(distance < _FARTHEST)
        asked = judged.take(doubtful[np.argsort(distance[doubtful], kind="stable")[: options.max_pairs or _MOST_PAIRS]])
        asked = asked.take(np.argsort(pair_keys(*asked.pairs)))
        notify(f"a transformer reads {len(asked.a):,} of the {len(doubtful):,} doubtful pairs")
        pairs = Pairs(asked.a, asked.b - np.int32(task.b_start))
        verdicts = Scorer(partial(adapted, options.base_model), task, pairs, options.device).logits(pairs)
        line = np.column_stack([np.ones(len(verdicts)), asked.logit])
        expected = line @ np.linalg.solve(line.T @ line + np.diag(_SMOOTHING), line.T @ verdicts)
        self._keys = np.append(pair_keys(*asked.pairs), np.iinfo(np.int64).max)
        self._changes = np.append(_GAIN * (verdicts - expected), 0).astype(np.float32)

    def added(self, judged: Judged) -> Judged:
        keys = pair_keys(*judged.pairs)
        places = np.searchsorted(self._keys, keys)
        return judged._replace(logit=judged.logit + self._changes[places] * (self._keys[places] == keys))
