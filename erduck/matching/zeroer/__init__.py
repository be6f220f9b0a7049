"""ZeroER (Wu et al., 2020): two Gaussians, fitted by EM to the similarity features of the task's own candidates."""

import numpy as np

from erduck.arrays import evenly, logit
from erduck.matching.joined import JoinedMatcher
from erduck.matching.zeroer.features import Features
from erduck.matching.zeroer.mixture import fit_mixture
from erduck.options import Options
from erduck.pairs import Pairs
from erduck.profiles import Task
from erduck.runtime import in_chunks, stage
from erduck.tables import Floats

MOST_FITTED_CELLS = 1_000_000
CHUNK_PAIRS = 1024
_SURE = 1e6  # above any logit of the mixture


class ZeroER(JoinedMatcher):
    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options)
        stage("fitting ZeroER")
        self._features = Features(task)
        width = max(len(self._features.fields), 1)
        sample = evenly(len(self.joined.a), MOST_FITTED_CELLS // width)
        a, b = self.joined.a[sample], self.joined.b[sample]
        rows = in_chunks(lambda start, stop: self._features(Pairs(a[start:stop], b[start:stop])), len(a), CHUNK_PAIRS)
        self._mixture = fit_mixture(np.concatenate(rows), self._features.fields)

    def logits(self, pairs: Pairs) -> Floats:
        def chunk(start: int, stop: int) -> np.ndarray:
            a, b = pairs.a[start:stop], pairs.b[start:stop]
            features = self._features(Pairs(a, b))
            if self._mixture is None:  # too few pairs to fit, as in a first try
                logits = logit(np.nansum(features, axis=1) / max(features.shape[1], 1))
            else:
                logits = self._mixture.log_odds(features)
            # Equal rows of one table are one record, so the model has never seen such a pair.
            return np.where((self.task.cells[a] == self.task.cells[self.task.b_start + b]).all(1), _SURE, logits)

        stage("scoring")
        return np.concatenate(in_chunks(chunk, len(pairs.a), CHUNK_PAIRS)).astype(np.float32)
