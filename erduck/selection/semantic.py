"""What `semantic := true` gives the fast matcher: SBERT neighbours and SBERT cosines."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from erduck.arrays import evenly, run_starts, to_arrow
from erduck.neural import require_extra
from erduck.options import Options
from erduck.pairs import Pairs, distinct, unordered
from erduck.profiles import Task
from erduck.runtime import checkpoint, current, stage
from erduck.selection.sbert import cosines, embed
from erduck.selection.texts import record_texts
from erduck.tables import Floats, Ints

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_BLOCK = 4096  # vectors between two checks for cancellation
_SAMPLED_TEXTS, _TELLING_LETTERS = 200, 150


class SemanticIndex:
    """A task's records as unit vectors: `a` and `b`, by record number."""

    def __init__(self, task: Task, options: Options) -> None:
        require_extra("usearch.index", "py3langid")
        self._task, texts = task, record_texts(task)
        if options.model is None and not is_english(texts):
            options = replace(options, model=MULTILINGUAL_MODEL)
        vectors = embed(texts, options)
        self.a, self.b = vectors[: task.a_count], vectors[task.b_start :]
        # The mean cosine of all pairs. Some models give unrelated texts 0.1, and others 0.8.
        self._chance = min(float(self.a.sum(axis=0) @ self.b.sum(axis=0)) / max(len(self.a) * len(self.b), 1), 0.95)

    def cosine(self, pairs: Pairs) -> Floats:
        """Scaled to be 0 for random pairs, and 1 for equal texts."""
        return (cosines(self.a, self.b, pairs) - self._chance) / (1 - self._chance)

    def neighbours(self, k: int) -> Pairs:
        """Each record of the smaller table with its k nearest of the same `exact` group: sorted, each pair once."""
        stage("finding semantic neighbours")
        task = self._task
        if len(self.a) <= len(self.b):
            a, b = nearest(self.a, task.a_groups, self.b, task.b_groups, k + task.within)
        else:
            b, a = nearest(self.b, task.b_groups, self.a, task.a_groups, k)
        return unordered(Pairs(a[a != b], b[a != b])) if task.within else distinct(Pairs(a, b))


def is_english(texts: pa.Array) -> bool:
    """A few words cannot tell, and count as English."""
    import py3langid

    sample = ". ".join(text[:200] for text in texts.take(to_arrow(evenly(len(texts), _SAMPLED_TEXTS))).to_pylist())
    return (len(sample) < _TELLING_LETTERS and sample.isascii()) or py3langid.classify(sample)[0] == "en"


def nearest(queries: Floats, query_groups: Ints, vectors: Floats, groups: Ints, k: int) -> Pairs:
    """An approximate search (HNSW) within each group. One thread builds the graph, so that it is always the same."""
    from usearch.index import Index

    query_order, order = np.argsort(query_groups, kind="stable"), np.argsort(groups, kind="stable")
    wanted, found = query_groups[query_order], [np.empty((2, 0), np.int64)]
    for members in np.split(order, run_starts(groups[order])[1:]) if len(order) else ():
        asking = query_order[slice(*(wanted.searchsorted(groups[members[0]], side) for side in ("left", "right")))]
        index = Index(ndim=vectors.shape[1], metric="ip", dtype="f32")
        for start in range(0, len(members) * bool(len(asking)), _BLOCK):
            checkpoint(start / len(members))
            index.add(members[start : start + _BLOCK], vectors[members[start : start + _BLOCK]], threads=1)
        for start in range(0, len(asking), _BLOCK):
            checkpoint(start / len(asking))
            own = asking[start : start + _BLOCK]
            matches = index.search(queries[own], min(k, len(members)), threads=current().threads)
            keys = np.atleast_2d(matches.keys).astype(np.int64)
            is_real = np.arange(keys.shape[1]) < np.array(getattr(matches, "counts", keys.shape[1])).reshape(-1, 1)
            found.append(np.stack([own.repeat(is_real.sum(axis=1)), keys[is_real]]))
    return Pairs(*np.concatenate(found, axis=1).astype(np.int32))
