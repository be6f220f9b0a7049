"""The scoring loop: tokenise the next chunk while this one is encoded, in batches of like length."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from erduck.matching.deep.encoder import Encoder, Tokens
from erduck.matching.deep.examples import Examples, Positions
from erduck.matching.deep.network import Network
from erduck.neural.devices import Splitter, mixed_precision, moved, require_finite, using_torch
from erduck.neural.int8 import quantise
from erduck.pairs import pair_keys
from erduck.runtime import checkpoint, current, parallel_map, running
from erduck.tables import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")


class Sizes(NamedTuple):
    chunk_pairs: int
    batch_tokens: int


SIZES = {"cpu": Sizes(2048, 1024), "cuda": Sizes(8192, 65_536), "mps": Sizes(4096, 8192)}


def ready_to_score(network: Network, device: torch.device) -> Network:
    """Move a network to its device for good. On the CPU it can no longer be trained or saved."""
    moved(network, device).eval().requires_grad_(False)
    if device.type == "cpu":
        quantise(network.encoder.model)
    return network


def probabilities(network: Network, pairs: Examples, candidates: Examples) -> Floats:
    if not len(pairs):
        return np.empty(0, np.float32)
    nodes = network.arrange(pairs)
    _, firsts, places = np.unique(pair_keys(nodes.left, nodes.right), True, True)
    scores = logits(network, nodes.take(firsts), network.arrange(candidates)).softmax(1)[:, 1].numpy()
    return scores[places].reshape(-1, len(pairs)).mean(0)


def logits(network: Network, asked: Examples, candidates: Examples) -> torch.Tensor:
    """Two logits for each of distinct, arranged examples."""
    encoder, splitter = network.encoder, Splitter()
    chunks = network.chunks(asked, candidates, SIZES[encoder.device.type].chunk_pairs)
    found, done = torch.empty(len(asked), 2), 0
    # On the CPU each thread takes whole batches, which scales better and gives the same sums at any thread count.
    with using_torch(encoder.device, threads=1), torch.no_grad():
        for (positions, examples), tokens in _ahead(lambda chunk: encoder.tokenise(*chunk[1].read()), chunks):
            states = _encode(encoder, tokens, splitter).to(encoder.device)
            found[positions] = network.classify(states, examples)[: len(positions)].cpu()
            done += len(positions)
            checkpoint(done / len(asked))
    require_finite("A pair's score", found)
    return found


def token_batches(lengths: np.ndarray, budget: int, padded: bool) -> list[Positions]:
    """Rows by falling length, cut so that a padded batch stays within the budget, or so that none needs padding."""
    order = np.argsort(-lengths, kind="stable")
    falling, batches, start = -lengths[order], [], 0
    while start < len(order):
        stop = start + max(budget // -falling[start], 1)
        stop = stop if padded else min(stop, falling.searchsorted(falling[start], "right"))
        batches.append(order[start:stop])
        start = stop
    return batches


def _encode(encoder: Encoder, tokens: Tokens, splitter: Splitter) -> torch.Tensor:
    on_cpu = encoder.device.type == "cpu"

    def encode(parts: list[Positions]) -> torch.Tensor:
        with torch.no_grad(), mixed_precision(encoder.device):
            return torch.cat([encoder(tokens.take(part)).float() for part in parts])

    # Padding moves the last bit of a sum, and rounding to 8 bits would make that visible.
    batches = token_batches(tokens.lengths, SIZES[encoder.device.type].batch_tokens, padded=not on_cpu)
    with running(replace(current(), threads=current().threads if on_cpu else 1)):  # keeps the job's own progress
        states = torch.cat(parallel_map(lambda batch: splitter.run(encode, batch), batches))
    return states[torch.from_numpy(np.argsort(np.concatenate(batches)))]


def _ahead(prepare: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Each item with its preparation, which runs on another thread while the item before it is in use."""
    with ThreadPoolExecutor(1, thread_name_prefix="erduck") as pool:
        waiting = []
        for item in items:
            waiting.append((item, pool.submit(copy_context().run, prepare, item)))
            if len(waiting) > 1:
                ready, prepared = waiting.pop(0)
                yield ready, prepared.result()
        yield from ((ready, prepared.result()) for ready, prepared in waiting)
