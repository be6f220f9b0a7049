"""The matchers, which give each pair of records its probability of being a match."""

from erduck.matching.joined import JoinedMatcher
from erduck.matching.protocol import Matcher
from erduck.options import FAST_MATCHERS, Options
from erduck.profiles import Task
from erduck.runtime import notify


def open_matcher(task: Task, options: Options) -> Matcher:
    """The matcher that the options name, fitted to the task. Only its own modules are imported."""
    if options.matcher == "best":
        from erduck.neural import require_extra

        require_extra("safetensors", "transformers.modeling_utils", "erduck.matching.fast.verdicts")
    if options.matcher in FAST_MATCHERS:
        from erduck.matching.fast.matcher import FastMatcher

        idle = (
            "prep",
            "multiset",
            "train_on",
            "max_length",
            *["base_model", "max_pairs"] * (options.matcher == "fast"),
        )
        if unused := [f"{name} :=" for name in idle if getattr(options, name) is not None]:
            notify(f"matcher := '{options.matcher}' ignores {' and '.join(unused)}")
        return FastMatcher.fit(task, options)
    if options.matcher == "zeroer":
        from erduck.matching.zeroer import ZeroER

        base: JoinedMatcher = ZeroER(task, options)
    else:
        from erduck.matching.deep import open_deep

        base = open_deep(task, options)
    from erduck.matching.calibrated import CalibratedMatcher

    return CalibratedMatcher(base, options) if options.calibrate and len(base.joined.a) else base
