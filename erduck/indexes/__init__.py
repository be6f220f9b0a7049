"""Stored indexes: a table fitted once, in which rows are then looked up, added and removed."""
