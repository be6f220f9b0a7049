"""Sorts a large array of numbers on all the job's threads."""

import numpy as np
from numpy.typing import NDArray

from erduck.runtime import current, parallel_map

_SMALL, _LARGE = 200_000, 8_000_000  # pieces that are not worth a thread, and that would delay a cancellation


def sort_in_place(numbers: NDArray) -> None:
    pieces = [numbers]
    while len(pieces[0]) > (_SMALL if len(pieces) < current().threads else _LARGE):
        pieces = [half for halves in parallel_map(_halves, pieces) for half in halves]
    parallel_map(np.ndarray.sort, pieces)


def _halves(numbers: NDArray) -> list[NDArray]:
    numbers.partition(len(numbers) // 2)
    return np.split(numbers, [len(numbers) // 2])
