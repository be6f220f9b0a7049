"""The matchers, which give each pair of records its probability of being a match."""

from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.profiles import Task
from erduck.runtime import notify


def open_matcher(task: Task, options: Options) -> Matcher:
    """The matcher that the options name, fitted to the task. Only its own modules are imported."""
    if options.matcher == "fast":
        from erduck.matching.fast.matcher import FastMatcher

        if unused := [f"{name} :=" for name in ("prep", "multiset") if getattr(options, name) is not None]:
            notify(f"the fast matcher has its own tokens, and ignores {' and '.join(unused)}")
        return FastMatcher(task, options)
    if options.matcher == "zeroer":
        from erduck.matching.zeroer import open_zeroer

        return open_zeroer(task, options)
    from erduck.matching.deep import open_deep

    return open_deep(task, options)
