"""What a deep matcher adds to the shared encoder, training loop and scoring loop. The defaults are EMTransformer's."""

from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples, Positions, Texts
from erduck.selection.texts import join_values

BATCH_PAIRS = 16
HEAD_RATE = 1e-3


class Phase(NamedTuple):
    """A stretch of training with one loss."""

    loss: Callable[[Examples], torch.Tensor]
    rates: list[tuple[list[nn.Parameter], float]]


class Setup(NamedTuple):
    """What training offers beside the labelled pairs."""

    random: np.random.Generator
    unlabelled: Examples | None = None
    adaptation: str = "mmd"


class Network(nn.Module):
    stock_head: ClassVar[bool] = False
    separator: ClassVar[str] = " "
    sorted_batches: ClassVar[int] = 8  # this many batches at a time are sorted by length, to save padding

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def texts(self, tables: list[pa.Table]) -> Texts:
        return Texts(pa.concat_arrays([join_values(table, self.separator) for table in tables]))

    def arrange(self, pairs: Examples) -> Examples:
        """What is encoded for these pairs: one or more runs of them. Shorter text first, so a and b may be swapped."""
        return pairs.swapped(pairs.texts.places[pairs.left] > pairs.texts.places[pairs.right])

    def units(self, examples: Examples) -> np.ndarray:
        """Equal numbers for examples that are sampled or held out together."""
        return np.arange(len(examples))

    def batches(self, examples: Examples, random: np.random.Generator) -> list[Positions]:
        order = random.permutation(len(examples))
        lengths = examples.texts.lengths[examples.left[order]] + examples.texts.lengths[examples.right[order]]
        order = order[np.lexsort((lengths, np.arange(len(order)) // (BATCH_PAIRS * self.sorted_batches)))]
        batches = np.split(order, range(BATCH_PAIRS, len(order), BATCH_PAIRS))
        return [batches[number] for number in random.permutation(len(batches))]

    def chunks(self, asked: Examples, candidates: Examples, size: int) -> Iterator[tuple[Positions, Examples]]:
        """Positions in `asked`, with what must be encoded to score them: those examples, then any others."""
        for start in range(0, len(asked), size):
            positions = np.arange(start, min(start + size, len(asked)))
            yield positions, asked.take(positions)

    def classify(self, states: torch.Tensor, examples: Examples) -> torch.Tensor:
        """Two logits per example, from the encoder's output."""
        raise NotImplementedError

    def phases(self, setup: Setup) -> Iterator[Phase]:
        yield Phase(lambda batch: self.loss(batch, setup), self.rates())

    def loss(self, batch: Examples, setup: Setup) -> torch.Tensor:
        return cross_entropy(self.classify(self.encode(batch), batch), batch)

    def tune_threshold(self, logits: torch.Tensor, held: Examples) -> None:
        """After training, from the held-out pairs. Only DITTO does."""

    def encode(self, batch: Examples) -> torch.Tensor:
        return self.encoder(self.encoder.tokenise(*batch.read()))

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        """The papers' 2e-5 is for a width of 768; narrower encoders need more."""
        head = [parameter for name, parameter in self.named_parameters() if not name.startswith("encoder.")]
        rate = float(np.clip(2e-5 * (768 / self.encoder.width) ** 2, 1e-5, 3e-4))
        return [(list(self.encoder.parameters()), rate), (head, HEAD_RATE * min(1, 128 / self.encoder.width))]


def cross_entropy(logits: torch.Tensor, examples: Examples) -> torch.Tensor:
    return nn.functional.cross_entropy(logits.float(), torch.tensor(examples.is_match, device=logits.device).long())


def small_linear(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts as BERT's own do."""
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer
