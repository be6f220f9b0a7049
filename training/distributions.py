"""Rewrites the built-in library entries' SBERT cosines, which ship so that a first call need not embed them."""

import numpy as np

from erduck.options import Options
from erduck.selection.library import DOMAINS, find_entry
from erduck.selection.ranking import SHIPPED, cache_key, measured_cosines

if __name__ == "__main__":
    entries = [*map(find_entry, DOMAINS)]
    cosines = {cache_key(entry, Options()): measured_cosines(entry, Options()) for entry in entries}
    np.savez(SHIPPED, allow_pickle=False, **cosines)
