"""The saved models and the recipes that made them. Listing and dropping them needs no torch."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from erduck.matching.catalogue import STORE
from erduck.options import Options
from erduck.selection.library import Entry
from erduck.selection.ranking import join_settings

BASE_MODEL = "cross-encoder/ms-marco-TinyBERT-L2-v2"
MAX_PAIRS = 5000


@dataclass(frozen=True)
class Recipe:
    """All that decides what training makes. A saved model is reused while its recipe is the one asked for."""

    matcher: str
    train_on: list[str]
    base_model: str
    epochs: int
    max_pairs: int
    max_length: int
    adaptation: str | None
    join: dict[str, Any]
    fingerprints: list[str]  # of the entries, and of the tables that DADER adapts to

    @classmethod
    def of(cls, options: Options, entries: list[Entry], target: list[str]) -> "Recipe":
        return cls(
            options.matcher,
            [entry.name for entry in entries],
            options.base_model or BASE_MODEL,
            options.epochs,
            options.max_pairs or MAX_PAIRS,
            options.max_length or (256 if options.matcher == "ditto" else 128),
            options.adaptation if options.matcher == "dader" else None,
            join_settings(options),
            [*(entry.fingerprint for entry in entries), *target],
        )


class Model(NamedTuple):
    name: str
    recipe: Recipe
    pairs: int
    losses: list[float]
    validation_losses: list[float]

    def facts(self) -> dict[str, Any]:
        return {**self._asdict(), "recipe": asdict(self.recipe)}


def read_facts(name: str, facts: dict[str, Any]) -> Model:
    with STORE.parsing(name):
        return Model(**{**facts, "name": name.lower(), "recipe": Recipe(**facts["recipe"])})


def find_model(name: str) -> Model | None:
    """None unless a deep model has that name."""
    facts = STORE.facts(name)
    return None if facts is None or "description" in facts else read_facts(name, facts)


def saved_models() -> list[Model]:
    return STORE.each(find_model)
