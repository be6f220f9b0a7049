"""Loading a pretrained model by its hub name or folder."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import transformers

from erduck.errors import ErduckError
from erduck.neural import interruptibly
from erduck.store import first_line

Model = TypeVar("Model")


def load_pretrained(name: str, option: str, load: Callable[[bool], Model], remedy: str | None = None) -> Model:
    """`load` takes whether to stay offline. A model that is already downloaded never waits for the hub."""
    remedy = remedy or (
        "Check the name and the connection to the model hub, or download it elsewhere and pass its folder as "
        f"{option} := '/path/to/folder'. It needs safetensors weights and no code of its own."
    )

    def attempt() -> Model:
        # Loading reports would fill standard error with warnings about heads that are replaced on purpose.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with suppress(Exception):
            return load(True)
        try:
            return load(False)
        except Exception as error:  # the hub client, safetensors and tokenizers share no base class
            raise ErduckError(f"The model {name!r} cannot be loaded ({first_line(error)}). {remedy}") from error

    return interruptibly(attempt)
