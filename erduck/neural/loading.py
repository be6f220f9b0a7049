"""Loading a pretrained model by its hub name or folder."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import transformers

from erduck.errors import ErduckError
from erduck.neural import interruptibly
from erduck.store import first_line

Model = TypeVar("Model")


def load_pretrained(name: str, option: str, load: Callable[[bool], Model]) -> Model:
    """`load` takes whether to stay offline. A model that is already downloaded never waits for the hub."""

    def attempt() -> Model:
        # Loading reports would fill standard error with warnings about heads that are replaced on purpose.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with suppress(Exception):
            return load(True)
        try:
            return load(False)
        except Exception as error:  # the hub client, safetensors and tokenizers share no base class
            raise ErduckError(
                f"The model {name!r} cannot be loaded ({first_line(error)}). Check the name and the connection to the "
                f"model hub, or download it elsewhere and pass its folder as {option} := '/path/to/folder'. "
                "It needs safetensors weights and no code of its own."
            ) from error

    return interruptibly(attempt)
