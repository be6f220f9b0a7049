"""GNEM (Chen, Shen and Zhang, 2021): each pair is judged beside the other candidates of each of its records.

A record's graph holds the examples that have it on the right, so every pair is a node of two graphs.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from erduck.arrays import spread
from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples, Positions
from erduck.matching.deep.network import BATCH_PAIRS, Network
from erduck.pairs import Pairs, pair_keys

# Together these bound memory and keep time linear, however many candidates one record has.
MOST_PEERS = 32
BLOCK_NODES = 512


class Gnem(Network):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        width = encoder.width
        # The two halves of the edge network's first layer, so that each is applied once per node, not per edge.
        self.edge_from, self.edge_to = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.edge_weight = nn.Linear(width, 1)
        self.update, self.gate = nn.Linear(2 * width, width), nn.Linear(2 * width, width)
        nn.init.xavier_uniform_(self.update.weight)
        nn.init.zeros_(self.update.bias)
        self.head = nn.Sequential(nn.Linear(width, width), nn.PReLU(width), nn.Linear(width, 2))

    def arrange(self, pairs: Examples) -> Examples:
        twice = np.arange(2 * len(pairs))
        return pairs.take(twice % max(len(pairs), 1)).swapped(twice >= len(pairs))

    def units(self, examples: Examples) -> np.ndarray:
        return examples.right

    def batches(self, examples: Examples, random: np.random.Generator) -> list[Positions]:
        """Whole graphs up to a budget of nodes. A graph that is too large is split at random."""
        graph = random.permutation(len(examples.texts.lengths))[examples.right]
        order = np.lexsort((random.random(len(graph)), graph))
        place = _place_in_run(graph[order])
        part_start = np.arange(len(order)) - place % MOST_PEERS
        return np.split(order, np.flatnonzero(np.diff(part_start // BATCH_PAIRS)) + 1)

    def chunks(self, asked: Examples, candidates: Examples, size: int) -> Iterator[tuple[Positions, Examples]]:
        """A node sees itself and its record's candidates, never the other pairs that were asked about."""
        peers = candidates.take(np.lexsort((candidates.texts.places[candidates.left], candidates.right)))
        peers = peers.take(_place_in_run(peers.right) < MOST_PEERS)
        order = np.lexsort((asked.left, asked.right))
        centres = asked.right[order]
        cost = 1 + np.where(_place_in_run(centres) == 0, _spans(peers.right, centres)[1], 0)
        for positions in np.split(order, np.flatnonzero(np.diff(np.cumsum(cost) // (2 * size))) + 1):
            own = asked.take(positions)
            starts, counts = _spans(peers.right, np.unique(own.right))
            graph, place = spread(counts)
            yield positions, _with_peers(own, peers.take(starts[graph] + place))

    def classify(self, states: torch.Tensor, examples: Examples) -> torch.Tensor:
        seen = torch.tensor(_neighbourhoods(examples), device=states.device)
        sources, targets = self.edge_from(states), self.edge_to(states)
        messages = []
        for nodes, source in zip(seen.split(BLOCK_NODES), sources.split(BLOCK_NODES), strict=True):
            rows = nodes.clamp_min(0)
            edges = self.edge_weight(torch.relu(source[:, None] + nn.functional.embedding(rows, targets)))
            attention = edges.float().masked_fill(nodes[..., None] < 0, -torch.inf).softmax(1)
            messages.append((attention * nn.functional.embedding(rows, states)).sum(1))
        update = self.update(torch.cat([states, torch.cat(messages)], 1))
        gate = torch.sigmoid(self.gate(torch.cat([update, states], 1)))
        return self.head(torch.relu(gate * torch.tanh(update) + (1 - gate) * states))


def _neighbourhoods(examples: Examples) -> Positions:
    """A row per node: the peers in its graph and itself, with -1 as padding."""
    peers = np.flatnonzero(examples.is_peer)
    peers = peers[np.argsort(examples.right[peers], kind="stable")]
    starts, counts = _spans(examples.right[peers], examples.right)
    node, place = spread(counts)
    seen = np.full((len(examples), counts.max() + 1), -1)
    seen[node, place] = peers[starts[node] + place]
    seen[:, -1] = np.where(examples.is_peer, -1, np.arange(len(examples)))
    return seen


def _with_peers(own: Examples, peers: Examples) -> Examples:
    """The asked nodes, then the peers that are not among them."""
    own_keys, peer_keys = (pair_keys(nodes.right, nodes.left) for nodes in (own, peers))
    others = peers.take(~np.isin(peer_keys, own_keys))
    is_peer = np.isin(own_keys, peer_keys)
    pairs = Pairs(np.concatenate([own.left, others.left]), np.concatenate([own.right, others.right]))
    return replace(Examples.of(own.texts, pairs), is_peer=np.concatenate([is_peer, others.is_peer]))


def _spans(ordered: np.ndarray, wanted: np.ndarray) -> tuple[Positions, Positions]:
    starts = ordered.searchsorted(wanted)
    return starts, ordered.searchsorted(wanted, "right") - starts


def _place_in_run(ordered: np.ndarray) -> Positions:
    return np.arange(len(ordered)) - ordered.searchsorted(ordered)
