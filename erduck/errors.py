"""The faults that erduck reports in the user's own terms."""


class ErduckError(Exception):
    """A fault that the user can fix. The message is one paragraph that names the cause."""


class Cancelled(ErduckError):
    """The query was interrupted, or its result is no longer wanted."""
