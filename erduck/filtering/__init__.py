"""Finds the pairs worth scoring."""

from erduck.filtering.join import join_candidates, join_rows, knn_join

__all__ = ["join_candidates", "join_rows", "knn_join"]
