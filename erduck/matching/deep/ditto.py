"""DITTO (Li et al., 2020): records with their column names, tagged and summarised, and trained with MixDA."""

import numpy as np
import pyarrow as pa
import torch

from erduck.arrays import text_array
from erduck.matching.deep.ditto_text import COLUMN, VALUE, Summaries, serialise
from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples, Texts
from erduck.matching.deep.network import Network, Setup, cross_entropy, small_linear

Record = list[tuple[str, list[str]]]  # each column's name and words


class Ditto(Network):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.head = small_linear(encoder.width, 2)

    def texts(self, tables: list[pa.Table]) -> Texts:
        lines = pa.concat_arrays([serialise(table) for table in tables])
        return Summaries(lines, self.encoder.token_counts, self.encoder.max_length - 4)

    def classify(self, states: torch.Tensor, examples: Examples) -> torch.Tensor:
        return self.head(states)

    def tune_threshold(self, logits: torch.Tensor, held: Examples) -> None:
        """Moves the bias, so that 0.5 is the threshold with the best F1."""
        odds, shifts = (logits[:, 1] - logits[:, 0]).numpy(), np.array(sorted(np.linspace(-3, 3, 25), key=abs))
        found = odds + shifts[:, None] > 0
        f1 = (found & held.is_match).sum(axis=1) / np.maximum(found.sum(axis=1) + held.is_match.sum(), 1)
        self.head.bias.data[1] += float(shifts[f1.argmax()])

    def loss(self, batch: Examples, setup: Setup) -> torch.Tensor:
        """MixDA: classify a point between each pair and an altered copy of it."""
        left, right = batch.read()
        altered = [augment(*pair, setup.random) for pair in zip(left.to_pylist(), right.to_pylist(), strict=True)]
        copies = self.encoder(self.encoder.tokenise(*(text_array(side) for side in zip(*altered, strict=True))))
        states = self.encoder(self.encoder.tokenise(left, right))
        return cross_entropy(self.head(copies.lerp(states, setup.random.beta(0.8, 0.8))), batch)


def augment(left: str, right: str, random: np.random.Generator) -> tuple[str, str]:
    """DITTO's operator `all`: perhaps swap the records, then make three random changes."""
    records = [_parse(text) for text in ((right, left) if random.random() < 0.5 else (left, right))]
    for change in random.integers(len(_CHANGES), size=3):
        if record := records[random.integers(2)]:
            _CHANGES[change](record, int(random.integers(len(record))), random)
    first, second = (" ".join(" ".join([COLUMN, name, VALUE, *words]) for name, words in record) for record in records)
    return first, second


def _parse(text: str) -> Record:
    columns = (column.partition(VALUE) for column in text.split(COLUMN)[1:])
    return [(name.strip(), value.split()) for name, _, value in columns]


def _run(words: list[str], length: int, random: np.random.Generator) -> slice:
    start = int(random.integers(max(len(words) - length, 0) + 1))
    return slice(start, start + length)


def _delete_words(record: Record, column: int, random: np.random.Generator) -> None:
    words = record[column][1]
    del words[_run(words, int(random.integers(1, 3)), random)]


def _shuffle_words(record: Record, column: int, random: np.random.Generator) -> None:
    words = record[column][1]
    run = _run(words, int(random.integers(2, 5)), random)
    words[run] = random.permutation(words[run]).tolist()


def _drop_column(record: Record, column: int, random: np.random.Generator) -> None:
    if len(record) > 1 and len(record[column][1]) <= 5:
        del record[column]


def _append_column(record: Record, column: int, random: np.random.Generator) -> None:
    if len(record) > 1:
        words = record.pop(column)[1]
        record[random.integers(len(record))][1].extend(words)


_CHANGES = (_delete_words, _shuffle_words, _drop_column, _append_column)
