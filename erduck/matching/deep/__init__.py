"""The transformer matchers. They load without duckdb, and torch is imported only when one is used."""

from typing import TYPE_CHECKING

from erduck.errors import ErduckError
from erduck.matching.catalogue import STORE, check_model_name, unknown_matcher
from erduck.matching.deep.catalogue import Model, Recipe, find_model, saved_models
from erduck.neural import require_extra
from erduck.options import DEEP_MATCHERS, Options
from erduck.profiles import Task
from erduck.runtime import notify
from erduck.selection.library import entries, find_entry

if TYPE_CHECKING:
    from erduck.matching.joined import JoinedMatcher


def open_deep(task: Task, options: Options) -> "JoinedMatcher":
    if options.matcher not in DEEP_MATCHERS and not find_model(options.matcher):
        raise unknown_matcher(options.matcher)
    if options.train_on is not None:
        find_entry(options.train_on)  # refuse a wrong name before the work
    if options.matcher in DEEP_MATCHERS and not any(
        model.recipe.matcher == options.matcher for model in saved_models()
    ):
        notify(
            f"the first call of {options.matcher} downloads a small model and trains one, in a minute or two on a CPU"
        )
    _require_extra()
    from erduck.matching.deep.matcher import DeepMatcher

    return DeepMatcher(task, options)


def train_model(name: str, options: Options, overwrite: bool = False, adapt_to: str | None = None) -> Model:
    """Train on one entry or on the whole library, unless the same recipe has already made a model of this name."""
    check_model_name(name)
    if options.matcher not in DEEP_MATCHERS:
        raise ErduckError(f"er_train cannot train matcher := {options.matcher!r}. Use {', '.join(DEEP_MATCHERS)}.")
    taught = entries() if options.train_on is None else [find_entry(options.train_on)]
    targets = [] if options.matcher != "dader" else entries() if adapt_to is None else [find_entry(adapt_to)]
    recipe = Recipe.of(options, taught, [entry.fingerprint for entry in targets])
    with STORE.locked(name):
        if not overwrite and STORE.facts(name) is not None:
            if (saved := find_model(name)) is None or saved.recipe != recipe:
                raise ErduckError(
                    f"The model {name!r} was made from other data or settings. Pass overwrite := true to replace it."
                )
            return saved
        _require_extra()
        from erduck.matching.deep.models import Sources, library_examples, make_model
        from erduck.neural.devices import choose_device

        join = Options(**recipe.join)
        sources = Sources(taught, (lambda network: library_examples(network, targets, join)) if targets else None)
        return make_model(name, recipe, sources, choose_device(options.device))


def _require_extra() -> None:
    require_extra("safetensors", "transformers.modeling_utils", "erduck.matching.deep.matcher")
