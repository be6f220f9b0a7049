"""Latin spellings of values in other scripts. They are compared only where two values' scripts differ."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import text_array, text_buffers, to_arrow, to_flags
from erduck.tables import Ints, Offsets

_OTHER_SCRIPT = r"[^\P{L}\p{Latin}]"


def transliterations(values: pa.Array, value_starts: Offsets, always: bool = False) -> tuple[Ints, pa.Array]:
    """The positions of the values in another script, and their Latin spellings.

    Unless `always`, only in fields that also have Latin values.
    """
    data, starts = text_buffers(values)
    if data[starts[0] : starts[-1]].max(initial=0) < 0x80:
        return np.empty(0, np.int32), values[:0]
    foreign = to_flags(pc.match_substring_regex(values, _OTHER_SCRIPT))
    latin = ~foreign & to_flags(pc.match_substring_regex(values, "[a-z]"))
    mixed = np.diff(np.append(0, np.cumsum(latin))[value_starts]) >= 1 - always
    chosen = np.flatnonzero(foreign & np.repeat(mixed, np.diff(value_starts))).astype(np.int32)
    from anyascii import anyascii

    return chosen, pc.ascii_lower(text_array([*map(anyascii, values.take(to_arrow(chosen)).to_pylist())]))
