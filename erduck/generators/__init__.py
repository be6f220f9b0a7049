"""Seeded generators of labelled tasks. The seed picks the entities, the columns and each source's style."""

import numpy as np
import pyarrow as pa

from erduck.errors import ErduckError
from erduck.generators.businesses import Company, Organisation, Venue
from erduck.generators.people import Person
from erduck.generators.products import Product
from erduck.generators.scripts import in_ideographs
from erduck.generators.source import Entity, Row, Source
from erduck.generators.works import Film, Publication
from erduck.generators.world import World
from erduck.pairs import Pairs
from erduck.tables import Ints

__all__ = ["DOMAINS", "dedupe_task", "in_ideographs", "link_task"]

_KINDS: dict[str, type[Entity]] = {
    "people": Person,
    "companies": Company,
    "products": Product,
    "publications": Publication,
    "venues": Venue,
    "films": Film,
    "organisations": Organisation,
}
DOMAINS = tuple(_KINDS)


def link_task(
    domain: str, rows: int, seed: int, overlap: float = 0.5, noise: float = 1.0, relatives: float | None = None
) -> tuple[pa.Table, pa.Table, Pairs]:
    """Two duplicate-free tables of `rows` rows each, and their matches. `overlap` is the share of rows that match."""
    world = World(f"{domain} {seed}")
    shared = round(rows * overlap)
    entities = _population(domain, 2 * rows - shared, world, relatives)
    in_a = world.sample(range(rows), rows)
    in_b = world.sample(range(rows - shared, len(entities)), rows)
    a, b = (Source(world, layout=name, style=name, noise=noise) for name in "ab")
    _, a_rows, b_rows = np.intersect1d(in_a, in_b, return_indices=True)
    order = np.argsort(a_rows)
    return (
        _table([a.write(entities[number]) for number in in_a]),
        _table([b.write(entities[number]) for number in in_b]),
        Pairs(a_rows[order].astype(np.int32), b_rows[order].astype(np.int32)),
    )


def dedupe_task(
    domain: str,
    rows: int,
    seed: int,
    duplicate_share: float = 0.3,
    largest: int = 5,
    noise: float = 1.0,
    relatives: float | None = None,
) -> tuple[pa.Table, Ints]:
    """One table and each row's cluster. About `duplicate_share` of the rows repeat the entity of another row."""
    world = World(f"{domain} {seed}")
    count = max(rows - round(rows * duplicate_share), -(-rows // largest))
    entities = _population(domain, count, world, relatives)
    clusters = list(range(count))
    sizes = [1] * count
    while len(clusters) < rows:
        # Entities that already have duplicates attract more, which gives the long tail of real cluster sizes.
        repeats = len(clusters) > count and world.chance(1 - 2 / largest)
        cluster = clusters[world.randrange(count if repeats else 0, len(clusters))]
        if sizes[cluster] < largest:
            sizes[cluster] += 1
            clusters.append(cluster)
    world.shuffle(clusters)
    feeds = [Source(world, layout="a", style=name, noise=noise) for name in "abcd"[: world.randint(1, 4)]]
    return _table([world.choice(feeds).write(entities[cluster]) for cluster in clusters]), np.array(clusters, np.int32)


def _population(domain: str, count: int, world: World, relatives: float | None) -> list[Entity]:
    """Distinct entities in random order. The share `relatives`, below 1, are close relatives of an earlier one."""
    if domain not in _KINDS:
        raise ErduckError(f"There is no generator for '{domain}'. The domains are {', '.join(DOMAINS)}.")
    relatives = world.uniform(0.1, 0.45) if relatives is None else relatives
    entities: list[Entity] = []
    taken = set()
    while len(entities) < count:
        related = entities and world.chance(relatives)
        entity = world.choice(entities).relative(world) if related else _KINDS[domain].new(world)
        if (identity := entity.identity(world)) not in taken:
            taken.add(identity)
            entities.append(entity)
    world.shuffle(entities)
    return entities


def _table(rows: list[Row]) -> pa.Table:
    return pa.Table.from_pylist(rows, pa.schema([(name, pa.string()) for name in rows[0]]))
