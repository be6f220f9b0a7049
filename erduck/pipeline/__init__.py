"""The whole job. Each function takes input tables and answers in their row numbers."""

from erduck.pipeline.entities import find_entities
from erduck.pipeline.identity import Previous, read_previous
from erduck.pipeline.jobs import dedupe, fit, join_rows, link, resolve, score
from erduck.pipeline.labels import read_labels
from erduck.pipeline.links import find_links

__all__ = [
    "Previous",
    "dedupe",
    "find_entities",
    "find_links",
    "fit",
    "join_rows",
    "link",
    "read_labels",
    "read_previous",
    "resolve",
    "score",
]
