"""The folder of saved models, which fast and deep ones share."""

from erduck.errors import ErduckError
from erduck.options import MATCHERS
from erduck.store import Store

STORE = Store("models", "model", "er_model_drop")


def check_model_name(name: str) -> None:
    if name.lower() in MATCHERS:
        raise ErduckError(f"{name!r} is the name of a matcher, so a model cannot have it. Choose another name.")


def unknown_matcher(name: str) -> ErduckError:
    saved = ", ".join(STORE.names()) or "there is none yet"
    return ErduckError(
        f"There is no matcher {name!r}. Use {', '.join(MATCHERS)}, or a model from er_fit or er_train ({saved})."
    )
