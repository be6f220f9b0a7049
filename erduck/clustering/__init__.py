"""From scored pairs to decisions: links between two tables, and entities within one."""

from erduck.clustering.entities import Entities, cluster_entities
from erduck.clustering.links import cluster_links

__all__ = ["Entities", "cluster_entities", "cluster_links"]
