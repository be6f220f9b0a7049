"""Scores on fixed tasks, stored with the weights. A change to a feature changes them, and a test then fails."""

import numpy as np

from erduck.arrays import logit, sigmoid
from erduck.generators import DOMAINS, dedupe_task, link_task
from erduck.matching.fast.matcher import FastMatcher
from erduck.matching.fast.network import Weights
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import prepare
from erduck.tables import Floats, Table

_ROWS, _NEIGHBOURS = 150, 300


def probe_scores(weights: Weights) -> Floats:
    scores = []
    for domain in DOMAINS:
        (a, b, _), (table, _) = link_task(domain, _ROWS, 0, noise=2), dedupe_task(domain, _ROWS, 0, noise=2)
        for sides in ((Table("a", a), Table("b", b)), (Table("t", table), None)):
            matcher = FastMatcher.fit(prepare(*sides, Options()), Options(), weights)
            found = matcher.searched().take(slice(_NEIGHBOURS))
            final = matcher.score(Pairs(found.a, found.b - np.int32(matcher.task.b_start)))
            scores.append(sigmoid(logit(final) - matcher.frozen().correction[0]))  # training never sees the decoys
    return np.concatenate(scores, dtype=np.float32)
