"""A deep matcher fitted to a task: the paper's steps 6 and 7."""

from dataclasses import asdict
from functools import cached_property, partial

import numpy as np

from erduck.arrays import evenly
from erduck.matching.catalogue import STORE
from erduck.matching.deep.catalogue import Recipe, find_model
from erduck.matching.deep.examples import Examples
from erduck.matching.deep.models import Sources, make_model, network_of, read_model
from erduck.matching.deep.network import Network
from erduck.matching.deep.scorer import Scorer
from erduck.matching.joined import JoinedMatcher
from erduck.neural.devices import choose_device
from erduck.options import DEEP_MATCHERS, Options
from erduck.pairs import Pairs
from erduck.profiles import Task
from erduck.runtime import notify
from erduck.selection.library import entries, find_entry
from erduck.selection.texts import record_tables, record_texts
from erduck.store import Item, digest
from erduck.tables import Floats

MOST_UNKNOWN_TOKENS = 0.05


class DeepMatcher(JoinedMatcher):
    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options)
        self._device = choose_device(options.device)

    def logits(self, pairs: Pairs) -> Floats:
        return self._scorer.logits(pairs) if len(pairs.a) else np.empty(0, np.float32)

    @cached_property
    def _scorer(self) -> Scorer:
        name = self.options.matcher
        name, item = self._own_model() if name in DEEP_MATCHERS else (name, read_model(name))
        scorer = Scorer(partial(network_of, name, item), self.task, self.joined, self.options.device)
        network, candidates = scorer.ready
        sample = candidates.take(evenly(len(candidates), 200))
        if len(sample) and (share := network.encoder.unknown_share(*sample.read())) > MOST_UNKNOWN_TOKENS:
            notify(f"the encoder cannot read {share:.0%} of this text; train one from a multilingual base_model")
        return scorer

    def _own_model(self) -> tuple[str, Item]:
        """The model for these settings, trained now unless it is saved and its data is unchanged."""
        # DADER needs pairs to adapt to, and with none it is trained like any other.
        adapts = self.options.matcher == "dader" and len(self.joined.a) > 0
        taught = entries() if self.options.train_on is None else [find_entry(self.options.train_on)]
        recipe = Recipe.of(self.options, taught, [self._fingerprint()] if adapts else [])
        label = taught[0].name if len(taught) == 1 else "library"
        # New data replaces a model under the same name, so that a nightly job does not fill the disk.
        columns = sorted(field.name.lower() for field in self.task.fields) if adapts else []
        settings = digest([{**asdict(recipe), "fingerprints": None, "train_on": label}, columns])
        name = f"{recipe.matcher}-{label[:60]}-{settings[:8]}"
        with STORE.locked(name):
            if (saved := find_model(name)) is None or saved.recipe != recipe:
                notify(f"training the model {name!r}; it is saved, so this happens once")
                make_model(name, recipe, Sources(taught, self.examples if adapts else None), self._device)
            item = read_model(name)
        notify(f"scoring with the model {name!r} on {self._device.type}")
        return name, item

    def _fingerprint(self) -> str:
        return digest(record_texts(self.task).to_pylist())

    def examples(self, network: Network) -> Examples:
        """The candidates, as the network reads them."""
        return Examples.of(
            network.texts(record_tables(self.task)), Pairs(self.joined.a, self.joined.b + self.task.b_start)
        )
