"""Making a model from a recipe, saving it and opening it again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch

from erduck.errors import ErduckError
from erduck.filtering import knn_join
from erduck.matching.catalogue import STORE, unknown_matcher
from erduck.matching.deep.catalogue import Model, Recipe, read_facts
from erduck.matching.deep.dader import Dader
from erduck.matching.deep.ditto import Ditto
from erduck.matching.deep.emtransformer import EMTransformer
from erduck.matching.deep.encoder import Encoder
from erduck.matching.deep.examples import Examples
from erduck.matching.deep.gnem import Gnem
from erduck.matching.deep.network import Network, Setup
from erduck.matching.deep.training import split, train
from erduck.matching.deep.unicorn import Unicorn
from erduck.neural.devices import moved, using_torch
from erduck.options import Options
from erduck.pairs import Pairs, pair_keys
from erduck.profiles import prepare
from erduck.runtime import stage
from erduck.selection.library import Entry
from erduck.selection.texts import record_tables
from erduck.store import Item

NETWORKS: dict[str, type[Network]] = {
    "emtransformer": EMTransformer,
    "ditto": Ditto,
    "gnem": Gnem,
    "dader": Dader,
    "unicorn": Unicorn,
}


class Sources(NamedTuple):
    entries: list[Entry]
    unlabelled: Callable[[Network], Examples] | None = None


def make_model(name: str, recipe: Recipe, sources: Sources, device: torch.device) -> Model:
    """Train and save. The caller holds the name's lock."""
    stage("loading the encoder")
    kind, random = NETWORKS[recipe.matcher], np.random.default_rng(0)
    with using_torch(device):
        network = moved(kind(Encoder.pretrained(recipe.base_model, recipe.max_length, kind.stock_head)), device)
        pairs = library_examples(network, sources.entries, Options(**recipe.join))
        examples, held = split(network, pairs, recipe.max_pairs, random)
        if examples.is_match.all() or not examples.is_match.any():
            raise ErduckError(
                f"The {len(examples)} training pairs from {', '.join(recipe.train_on)} do not hold both matches and "
                "non-matches. Train on a larger entry, or raise max_pairs or k."
            )
        unlabelled = network.arrange(sources.unlabelled(network)) if sources.unlabelled else None
        history = train(network, examples, held, Setup(random, unlabelled, recipe.adaptation or "mmd"), recipe.epochs)
    model = Model(name.lower(), recipe, len(examples), *map(list, zip(*history, strict=True)))
    weights = safetensors.torch.save({key: tensor.cpu().contiguous() for key, tensor in network.state_dict().items()})
    STORE.write(name, Item(model.facts(), {**network.encoder.files(), "weights.safetensors": weights}))
    return model


def read_model(name: str) -> Item:
    stage("loading the model")
    if (item := STORE.read(name)) is None:
        raise unknown_matcher(name)
    return item


def network_of(name: str, item: Item) -> Network:
    recipe = read_facts(name, item.facts).recipe
    with STORE.parsing(name), using_torch():
        kind = NETWORKS[recipe.matcher]
        network = kind(Encoder.untrained(item.files, recipe.max_length, kind.stock_head))
        network.load_state_dict(safetensors.torch.load(item.files["weights.safetensors"]))
    return network


def library_examples(network: Network, entries: list[Entry], join: Options) -> Examples:
    """The entries' candidate pairs with their labels. Matches that the join misses are not added."""
    tables: list[pa.Table] = []
    columns: list[list[np.ndarray]] = []
    for entry in entries:
        parts = entry.parts()
        for part in parts:
            task, start = prepare(part.a, part.b, Options()), sum(map(len, tables))
            if not (task.a_count and task.b_count):
                continue
            found, ranks = knn_join(task.texts("a"), task.texts("b"), join)
            truth = pair_keys(task.a_records[part.matches.a], task.b_records[part.matches.b])
            is_match = np.isin(pair_keys(*found.pairs), truth)
            # Near neighbours teach the most. The weight ignores the label, so it does not bias the probabilities.
            weight = 1 / ranks.astype(np.float32) ** 2
            weight /= max(weight.sum(), 1) * len(parts)
            # Equal records that are not a match teach nothing: they come from one table given as both a and b.
            useful = is_match | (task.cells[found.a] != task.cells[task.b_start + found.b]).any(1)
            a, b = found.a + start, found.b + start + task.b_start
            columns.append([column[useful] for column in (a, b, is_match, weight)])
            tables += record_tables(task)
    if not sum(len(part[0]) for part in columns):
        raise ErduckError(f"The join finds no candidate pair in {', '.join(entry.name for entry in entries)}.")
    a, b, is_match, weight = map(np.concatenate, zip(*columns, strict=True))
    return Examples.of(network.texts(tables), Pairs(a, b), is_match, weight.astype(np.float32))
