"""What a network reads: records as text, and pairs of them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from erduck.pairs import Pairs, lower_first, pair_keys
from erduck.tables import Flags, Floats, Ints

Positions = NDArray[np.int64]


class Texts:
    """A text per record, for the records of any number of tables in one numbering."""

    def __init__(self, lines: pa.Array) -> None:
        self.lines = lines
        self.lengths = pc.utf8_length(lines).to_numpy()
        order = pc.sort_indices(
            pa.table([self.lengths, lines], ["length", "line"]), [("length", "ascending"), ("line", "ascending")]
        )
        self.places = np.argsort(order.to_numpy())  # shortest first

    def of(self, left: Ints, right: Ints) -> tuple[pa.Array, pa.Array]:
        return self.lines.take(left), self.lines.take(right)


@dataclass(frozen=True)
class Examples:
    texts: Texts
    left: Ints
    right: Ints
    is_match: Flags
    weight: Floats  # the chance of being kept when there are too many
    is_peer: Flags  # whether GNEM shows it to the other pairs of the same right record

    @classmethod
    def of(cls, texts: Texts, pairs: Pairs, is_match: Flags | None = None, weight: Floats | None = None) -> "Examples":
        everywhere = np.ones(len(pairs.a), np.bool_)
        labels = ~everywhere if is_match is None else is_match
        return cls(texts, *pairs, labels, everywhere.astype(np.float32) if weight is None else weight, everywhere)

    def __len__(self) -> int:
        return len(self.left)

    def take(self, which: Positions | Flags) -> "Examples":
        columns: tuple[np.ndarray, ...] = self.left, self.right, self.is_match, self.weight, self.is_peer
        return Examples(self.texts, *(column[which] for column in columns))

    def swapped(self, where: Flags) -> "Examples":
        return replace(self, left=np.where(where, self.right, self.left), right=np.where(where, self.left, self.right))

    def keys(self) -> Positions:
        """Equal for the same two records, in either order."""
        return pair_keys(*lower_first(self.left, self.right))

    def read(self) -> tuple[pa.Array, pa.Array]:
        return self.texts.of(self.left, self.right)
