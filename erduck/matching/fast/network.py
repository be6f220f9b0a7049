"""The fast matcher's small networks, and the file that holds their weights."""

import functools
import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.compiled import kernel
from erduck.errors import ErduckError
from erduck.tables import Floats

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("weights.json")
_BLOCK = 256  # pairs whose hidden units fit in the first-level cache


class Network(NamedTuple):
    """Two hidden layers. Even units keep their positive part and odd units their negative part, so that a network
    with weights of one sign is monotone without being convex. Each matrix has its biases in the last column."""

    first: Floats
    second: Floats
    output: Floats

    def __call__(self, features: Floats) -> Floats:
        """The log-odds for each column of `features`."""
        if len(features) != self.first.shape[1] - 1:
            raise ErduckError("The fast matcher's weights are for another version of erduck. Unset ERDUCK_WEIGHTS.")
        odds = np.empty(features.shape[1], np.float32)
        layers = np.zeros((4, max(*self.first.shape, *self.second.shape) + 4, _BLOCK), np.float32)
        _evaluate(np.ascontiguousarray(features, np.float32), self, layers, odds)
        return odds


Model = dict[str, Network]


def default_model() -> Model:
    """The shipped weights, or the file that ERDUCK_WEIGHTS names."""
    return load_model(Path(os.environ.get("ERDUCK_WEIGHTS", SHIPPED)))


@functools.lru_cache(maxsize=1)
def load_model(path: Path) -> Model:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT_VERSION:
            raise ValueError(f"its format is {stored['format']}")
        return {
            name: Network(*(np.array(layer, np.float32) for layer in layers))
            for name, layers in stored["networks"].items()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ErduckError(f"The fast matcher's weights in {path} cannot be read: {error}.") from error


def save_model(model: Model, path: Path) -> None:
    networks = {name: [layer.astype(np.float64).round(5).tolist() for layer in net] for name, net in model.items()}
    path.write_text(json.dumps({"format": FORMAT_VERSION, "networks": networks}, separators=(",", ":")) + "\n")


def expressible(odds: Floats) -> Floats:
    """Log-odds that a float32 probability can still express."""
    return np.clip(odds, -12, 12)


def probability(odds: NDArray) -> Floats:
    return (1 / (1 + np.exp(-np.maximum(odds, -80)))).astype(np.float32, copy=False)


@kernel
def _evaluate(features: Floats, weights: Network, layers: Floats, odds: Floats) -> None:
    """The loops run across a block of pairs, so they vectorise, and a pair's result never depends on the others."""
    for start in range(0, len(odds), _BLOCK):
        count = min(_BLOCK, len(odds) - start)
        for feature in range(len(features)):
            source, target = features[feature, start:], layers[0, feature]
            for pair in range(count):
                target[pair] = source[pair]
        for depth in range(3):
            matrix, inputs = weights[depth], layers[depth]
            width = matrix.shape[1] - 1
            for unit in range(len(matrix)):
                sums = layers[depth + 1, unit]
                for pair in range(_BLOCK):
                    sums[pair] = matrix[unit, width]
                for at in range(0, width, 4):  # rows past the last input are zero
                    w0, w1 = matrix[unit, at], matrix[unit, min(at + 1, width)]
                    w2, w3 = matrix[unit, min(at + 2, width)], matrix[unit, min(at + 3, width)]
                    x0, x1, x2, x3 = inputs[at], inputs[at + 1], inputs[at + 2], inputs[at + 3]
                    for pair in range(_BLOCK):
                        sums[pair] += w0 * x0[pair] + w1 * x1[pair] + (w2 * x2[pair] + w3 * x3[pair])
                if depth < 2:
                    low, high = np.float32(-np.inf if unit % 2 else 0), np.float32(0 if unit % 2 else np.inf)
                    for pair in range(_BLOCK):
                        sums[pair] = min(max(sums[pair], low), high)
        for pair in range(count):
            odds[start + pair] = layers[3, 0, pair]
