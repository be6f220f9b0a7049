"""The inverted index, and the paper's join by it."""

from erduck.filtering.join import knn_join

__all__ = ["knn_join"]
