"""`semantic := true`: SBERT neighbours join the candidates, and SBERT's cosine adds to each pair's logit."""

import numpy as np

from erduck.matching.fast.compare import WHOLE
from erduck.matching.fast.context import HOPELESS, Judged
from erduck.matching.fast.model import Model, joined, judge
from erduck.matching.fast.neighbours import Neighbours
from erduck.matching.fast.workspace import Workspace
from erduck.options import Options
from erduck.pairs import Pairs, pair_keys
from erduck.selection.semantic import SemanticIndex
from erduck.tables import Floats

_NEIGHBOURS = 5
_GAIN = 6.0  # logit per unit of cosine beyond what the pair's spelling would give
# No training task has synonyms or translations, so these are set by hand: the cosine at which such a pair is an even
# bet, its logit per unit of cosine, and the lead over every other pair of its records that it needs.
_SYNONYM_COSINE, _SYNONYM_GAIN, _CLEAR_LEAD = 0.45, 12.0, 0.16


class Meaning:
    def __init__(self, space: Workspace, model: Model, judged: Judged, options: Options) -> None:
        self._index, self._b_start = SemanticIndex(space.task, options), np.int32(space.task.b_start)
        near = self._index.neighbours(options.k or _NEIGHBOURS)
        near = Pairs(near.a.astype(np.int32), near.b.astype(np.int32) + self._b_start)
        new = near.take(~np.isin(pair_keys(*near), pair_keys(*judged.pairs)))
        self.candidates = joined([judged, judge(model, space.comparer, new)])
        cosines, spelled = self._cosines(self.candidates), self.candidates.whole[:, WHOLE.similarity]
        lists = Neighbours.of(len(space.task.cells), self.candidates.pairs, cosines)
        self._best, self._second = (lists.nth(rank, cosines, 0) for rank in range(2))
        self._line = np.linalg.lstsq(np.stack([spelled, np.ones(len(spelled))], axis=1), cosines)[0]

    def added(self, judged: Judged) -> Judged:
        cosines, spelled = self._cosines(judged), judged.whole[:, WHOLE.similarity]
        logits = judged.logit + _GAIN * (cosines - self._line[0] * spelled - self._line[1]) * (judged.a != judged.b)
        competitors = [np.where(cosines >= self._best[end], self._second[end], self._best[end]) for end in judged.pairs]
        is_synonym = (cosines - np.maximum(*competitors) > _CLEAR_LEAD) & (spelled < 0.5)
        floor = np.where(is_synonym, _SYNONYM_GAIN * (cosines - _SYNONYM_COSINE), 2 * HOPELESS)
        return judged._replace(logit=np.maximum(logits, floor).astype(np.float32))

    def _cosines(self, judged: Judged) -> Floats:
        return self._index.cosine(Pairs(judged.a, judged.b - self._b_start))
