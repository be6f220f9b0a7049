"""Putting a fault into the words that its query fails with."""

import errno
import traceback

from erduck.errors import ErduckError


def describe(error: BaseException) -> str:
    """A fault as one paragraph."""
    if _is_out_of_files(error):
        message = "The process has too many files open. Close some, or raise the limit with ulimit -n, and try again."
    elif isinstance(error, ErduckError):
        message = str(error)
    elif isinstance(error, KeyboardInterrupt):
        message = "The query was interrupted."
    elif isinstance(error, MemoryError):
        message = "erduck ran out of memory. Try a lower memory_limit, so that more is spilled, or fewer columns."
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"erduck failed unexpectedly: {type(error).__name__}: {error} ({place.filename}:{place.lineno})"
    return " ".join(message.splitlines())


def _is_out_of_files(error: BaseException | None) -> bool:
    """Any step may meet this, and would blame the file that it was opening."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
        return True
    return error is not None and _is_out_of_files(error.__cause__)
