"""Scores a task's pairs with a network, here or on the actors of the job's cluster."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from erduck.arrays import logit
from erduck.execution import map_on_actors
from erduck.matching.deep.examples import Examples
from erduck.matching.deep.network import Network
from erduck.matching.deep.scoring import probabilities, ready_to_score
from erduck.neural.devices import choose_device
from erduck.pairs import Pairs
from erduck.profiles import Task
from erduck.runtime import stage
from erduck.selection.texts import record_tables
from erduck.tables import Floats

_PAIRS_PER_SHARE = 2048


class Scorer:
    """Pairs hold record numbers. The network is loaded where it is first needed."""

    def __init__(self, load: Callable[[], Network], task: Task, candidates: Pairs, device: str) -> None:
        self._load, self._device = load, device
        self._tables, self._b_start, self._candidates = record_tables(task), task.b_start, candidates

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "ready"}

    @cached_property
    def ready(self) -> tuple[Network, Examples]:
        """The network, and the candidates as it reads them."""
        network = ready_to_score(self._load(), choose_device(self._device))
        return network, Examples.of(network.texts(self._tables), self._numbered(self._candidates))

    def logits(self, pairs: Pairs) -> Floats:
        def share(start: int, stop: int) -> Floats:
            network, candidates = self.ready
            stage("scoring")
            asked = Examples.of(candidates.texts, self._numbered(pairs.take(slice(start, stop))))
            return logit(probabilities(network, asked, candidates)).astype(np.float32)

        if not len(pairs.a):
            return np.empty(0, np.float32)
        return np.concatenate(map_on_actors(share, len(pairs.a), _PAIRS_PER_SHARE, self._device != "cpu"))

    def _numbered(self, pairs: Pairs) -> Pairs:
        return Pairs(pairs.a, pairs.b + self._b_start)
