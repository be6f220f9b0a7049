"""Times erduck, alone and beside its rivals."""
