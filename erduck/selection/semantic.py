"""What `semantic := true` gives the fast matcher: SBERT neighbours and SBERT cosines."""

import numpy as np

from erduck.filtering.join import distinct, unordered
from erduck.options import Options
from erduck.profiles import Task
from erduck.runtime import checkpoint, stage
from erduck.selection.sbert import cosines, embed
from erduck.selection.texts import record_texts
from erduck.tables import Floats, Ints, Pairs

QUERY_BLOCK = 512
INDEX_BLOCK = 32_768


class SemanticIndex:
    """A task's records as unit vectors: `a` and `b`, by record number."""

    def __init__(self, task: Task, options: Options) -> None:
        self._task = task
        vectors = embed(record_texts(task), options)
        self.a, self.b = vectors[: task.a_count], vectors[task.b_start :]

    def cosine(self, pairs: Pairs) -> Floats:
        return cosines(self.a, self.b, pairs)

    def neighbours(self, k: int) -> Pairs:
        """Each record of the smaller table with its k nearest of the same `exact` group: sorted, each pair once."""
        stage("finding semantic neighbours")
        task = self._task
        if len(self.a) <= len(self.b):
            a, b = _nearest(self.a, task.a_groups, self.b, task.b_groups, k + task.within)
        else:
            b, a = _nearest(self.b, task.b_groups, self.a, task.a_groups, k)
        return unordered(Pairs(a[a != b], b[a != b])) if task.within else distinct(Pairs(a, b))


def _nearest(queries: Floats, query_groups: Ints, index: Floats, groups: Ints, k: int) -> tuple[Ints, Ints]:
    """Exact search, a block at a time. With both sides in group order, a block meets only its own groups."""
    import torch

    from erduck.neural.devices import using_torch

    query_order, order = np.argsort(query_groups, kind="stable"), np.argsort(groups, kind="stable")
    sorted_groups = groups[order]
    found = [np.empty((2, 0), np.int64)]
    with using_torch():
        for start in range(0, len(queries), QUERY_BLOCK):
            asking = query_order[start : start + QUERY_BLOCK]
            wanted = query_groups[asking]
            first, last = sorted_groups.searchsorted(wanted[0]), sorted_groups.searchsorted(wanted[-1], "right")
            best, rows = torch.empty(len(asking), 0), torch.empty(len(asking), 0, dtype=torch.int64)
            for low in range(first, last, INDEX_BLOCK):
                checkpoint(start / len(queries))
                block = order[low : min(low + INDEX_BLOCK, last)]
                similarity = torch.from_numpy(queries[asking]) @ torch.from_numpy(index[block]).T
                similarity.masked_fill_(torch.from_numpy(wanted[:, None] != groups[block]), -torch.inf)
                top, places = similarity.topk(min(k, len(block)))
                best, rows = torch.cat([best, top], 1), torch.cat([rows, torch.from_numpy(block)[places]], 1)
                best, places = best.topk(min(k, best.shape[1]))
                rows = rows.gather(1, places)
            real = best.isfinite().numpy()
            found.append(np.stack([asking.repeat(real.sum(1)), rows.numpy()[real]]))
    query_rows, index_rows = np.concatenate(found, axis=1).astype(np.int32)
    return query_rows, index_rows
