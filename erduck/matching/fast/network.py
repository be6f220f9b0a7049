"""The fast matcher's network, and the file that holds its weights.

It reads a set of like things about a pair: its fields, or its two ends. The task's statistics of each member set the
gains of the layer that reads that member. What the members say is added up, and a last layer gives the logit.
"""

import functools
import os
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import affine
from erduck.compiled import LANES, float32, kernel, multiply_four_rows, subroutine
from erduck.errors import ErduckError
from erduck.matching.fast import features
from erduck.matching.fast.features import LEVEL_STEP
from erduck.tables import Floats

FEATURES_VERSION = 3  # raise it with any change to how values are read, counted, searched or compared
SHIPPED = Path(__file__).with_name("weights.npz")
WIDEST_LOGIT = 12.0  # a float32 probability can still express it


class Network(NamedTuple):
    """Each matrix has its biases in the last column."""

    statistics: Floats  # a member's statistics to its traits
    adjustments: Floats  # its traits, and their mean and maximum over the set, to gains and shifts of `member`
    member: Floats  # a member's features to hidden units
    verdict: Floats  # those to the channels that are added up; the first is a weight as in Fellegi-Sunter
    head_shifts: Floats  # the traits' mean and maximum to shifts of `head`
    head: Floats  # the channels' sums and the pair's own features to hidden units
    output: Floats

    def fitted(self, statistics: Floats, by_level: Floats | None = None) -> "Fitted":
        """For one task. `statistics` has a row per member.

        With `by_level`, features come as bytes, and a member's second feature looks up further ones there.
        """
        traits = np.maximum(affine(self.statistics, 2 * statistics - 1), 0)
        summary = np.concatenate([traits.sum(axis=0) / max(len(traits), 1), traits.max(axis=0, initial=0)])
        both = np.hstack([traits, np.broadcast_to(summary, (len(traits), len(summary)))])
        gains, shifts = np.split(affine(self.adjustments, both), 2, axis=1)
        member = self.member * (1 + np.tanh(gains))[:, :, None]
        member[:, :, -1] += shifts
        if by_level is None:
            by_level = np.zeros((len(member), 1, 0), np.float32)
        else:
            member[:, :, : -1 - by_level.shape[2]] /= 255
        head = self.head.copy()
        head[:, -1] += affine(self.head_shifts, summary[None])[0]
        return Fitted(member.astype(np.float32), by_level, self.verdict, head, self.output)


class Fitted(NamedTuple):
    members: Floats
    by_level: Floats
    verdict: Floats
    head: Floats
    output: Floats

    def logits(self, members: NDArray, own: Floats | None = None) -> Floats:
        """`members` is pair by member by feature, and `own` pair by feature."""
        return self._evaluated(members, own, 1)[:, 0]

    def leaving_out(self, members: NDArray) -> tuple[Floats, Floats]:
        """The logits, and pair by member what they would be without that member."""
        logits = self._evaluated(members, None, 1 + members.shape[1])
        return logits[:, 0], logits[:, 1:]

    def _evaluated(self, members: NDArray, own: Floats | None, outputs: int) -> Floats:
        own = np.empty((len(members), 0), np.float32) if own is None else own
        logits, widest = np.empty((len(members), outputs), np.float32), max(*self.members.shape[1:], *self.head.shape)
        layers = np.zeros((3, widest, LANES), np.float32)
        channels = np.zeros((members.shape[1] + 1, len(self.verdict), LANES), np.float32)
        _evaluate(self, np.ascontiguousarray(members), own, layers, channels, logits)
        return logits


class Weights(NamedTuple):
    """What ships with erduck."""

    pair: Network  # judges a pair by its fields
    context: Network  # judges it beside the other pairs of its two records, or in a look-up those of its query


def weights_path() -> Path:
    """The shipped file, or the one that ERDUCK_WEIGHTS names."""
    return Path(os.environ.get("ERDUCK_WEIGHTS", SHIPPED))


def default_weights() -> Weights:
    return load_weights(weights_path())


@functools.lru_cache(maxsize=1)
def load_weights(path: Path) -> Weights:
    try:
        with np.load(path, allow_pickle=False) as stored:
            if stored["features"] != features_id():
                raise ValueError("they are for another version of erduck")
            return Weights._make(
                Network._make(stored[f"{name}.{part}"] for part in Network._fields) for name in Weights._fields
            )
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise ErduckError(
            f"The fast matcher's weights in {path} cannot be read: {error}. Unset ERDUCK_WEIGHTS, or train them again."
        ) from error


def save_weights(weights: Weights, path: Path, probe: Floats) -> None:
    """`probe` holds scores that the weights gave under the code that they were trained with."""
    arrays = {
        f"{name}.{part}": getattr(network, part)
        for name, network in weights._asdict().items()
        for part in Network._fields
    }
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, features=features_id(), probe=probe, **arrays)


def features_id() -> int:
    declared = [(name, value) for name, value in vars(features).items() if name.isupper()]
    return zlib.crc32(repr((FEATURES_VERSION, declared)).encode())


@subroutine
def _layer(matrix: Floats, inputs: Floats, outputs: Floats, is_first_linear: bool) -> None:
    zero = float32(0)
    for unit in range(0, len(matrix), 4):
        first = float32(-np.inf) if is_first_linear and not unit else zero
        multiply_four_rows(matrix, unit, inputs, outputs, (first, zero, zero, zero))


@subroutine
def _conclude(
    network: Fitted, sums: Floats, said: Floats, share: float, inputs: Floats, hidden: Floats, output: Floats
) -> None:
    """The logits, from the channels' sums less that share of what one member said."""
    for channel in range(len(sums)):
        for lane in range(LANES):
            total = sums[channel, lane] - share * said[channel, lane]
            inputs[channel, lane] = total / np.sqrt(np.float32(1) + abs(total) * np.float32(0.25))
    _layer(network.head, inputs, hidden, False)
    for lane in range(LANES):
        output[0, lane] = np.float32(2) * inputs[0, lane] + network.output[0, -1]
    for unit in range(len(network.head)):
        weight = network.output[0, unit]
        for lane in range(LANES):
            output[0, lane] += weight * hidden[unit, lane]


@kernel
def _evaluate(network: Fitted, members: NDArray, own: Floats, layers: Floats, channels: Floats, logits: Floats) -> None:
    """The loops run across a block of pairs, so they vectorise, and a pair's result never depends on the others."""
    inputs, hidden, output, sums = layers[0], layers[1], layers[2], channels[-1]
    for start in range(0, len(members), LANES):
        count = min(LANES, len(members) - start)
        sums[:] = 0
        for member in range(members.shape[1]):
            for lane in range(count):
                for feature in range(members.shape[2]):
                    inputs[feature, lane] = members[np.uint64(start + lane), member, feature]
                level = min(int(inputs[1, lane]) // LEVEL_STEP, network.by_level.shape[1] - 1)
                for feature in range(network.by_level.shape[2]):
                    inputs[members.shape[2] + feature, lane] = network.by_level[member, level, feature]
            said = channels[member]
            _layer(network.members[member], inputs, hidden, False)
            _layer(network.verdict, hidden, said, True)
            for channel in range(len(sums)):
                for lane in range(LANES):
                    said[channel, lane] *= np.float32(inputs[0, lane] > 0)  # the first feature says that it is there
                    sums[channel, lane] += said[channel, lane]
        for lane in range(count):
            for feature in range(own.shape[1]):
                inputs[len(sums) + feature, lane] = own[np.uint64(start + lane), feature]
        for left_out in range(-1, logits.shape[1] - 1):
            _conclude(network, sums, channels[left_out], float32(left_out >= 0), inputs, hidden, output)
            for lane in range(count):
                logits[start + lane, left_out + 1] = output[0, lane]
