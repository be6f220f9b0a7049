"""What SBERT and the deep matchers share. This module loads without the `deep` extra; the others need it."""

import importlib
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from erduck.errors import ErduckError
from erduck.runtime import checkpoint
from erduck.store import require_external_access

Result = TypeVar("Result")


def interruptibly(work: Callable[[], Result]) -> Result:
    """Wait for an import or a download, which cannot be stopped. If the job is cancelled, it finishes unseen."""
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="erduck-loader", daemon=True).start()
    while wait([outcome], timeout=0.1).not_done:
        checkpoint()
    return outcome.result()


def require_extra(*modules: str) -> None:
    """Import packages of the `deep` extra, or say how to get them."""
    require_external_access()
    try:
        interruptibly(lambda: [importlib.import_module(module) for module in ("torch", *modules)])
    except ImportError as error:
        raise ErduckError(
            f"SBERT and the deep matchers need the extra erduck[deep] ({error}). "
            'Install it from the source folder with: pip install ".[deep]"'
        ) from error
