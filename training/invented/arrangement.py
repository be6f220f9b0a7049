"""Deals a shape's entities into one table or two: how many match, how often each recurs, and what is in the way."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from erduck.generators import in_ideographs
from erduck.generators.source import Row
from erduck.tables import Table
from training.invented.attributes import noise_column
from training.invented.typist import Setting, Typist
from training.tasks import Labelled, from_entities

Entity = dict[str, Any]
_CYRILLIC = str.maketrans(
    dict(zip("abvgdezijklmnoprstufhcwyxq", [*"абвгдезийклмнопрстуфхкви", "кс", "к"], strict=True))
)


class Shape(NamedTuple):
    new: Callable[[], Entity]
    write: Callable[[Entity, Typist], Row]
    relative: Callable[[Entity], Entity] | None = None  # another entity that is easily mistaken for this one
    vague: Callable[[Typist], Row] | None = None  # a row that says too little to match anything
    crowding: float | None = None  # the share of the entities that are relatives
    key: tuple[str, ...] = ()  # no two entities are equal in these; by default, in all that they have
    repeats: bool = True  # an entity may have many rows
    has_events: bool = False  # it has many, which differ in the columns of the event
    is_look_up: bool = False  # one table is a register, and the other mentions its entities


def arranged(shape: Shape, world: Setting) -> Labelled:
    is_link = shape.is_look_up or world.chance(0.25 if shape.has_events else 0.5)
    # Two sources in one table: every match is between them, so none may be written alike.
    is_stacked = not is_link and not shape.has_events and world.chance(0.4)
    has_two = is_link or is_stacked
    counts = _link_counts(shape, world) if has_two else [(count,) for count in _cluster_sizes(shape, world)]
    entities = _population(shape, world, len(counts))
    declared = world.chance(0.3 if shape.has_events else 0.1)
    sides = []
    for side, name in enumerate("ab"[: 1 + has_two]):
        layout = "a" if is_stacked else name
        typists = [Typist(world, f"{name}{n}", layout, side == 0) for n in range(1 if has_two else world.randint(1, 3))]
        rows = [
            (float(number), shape.write(entity, world.choice(typists)))
            for number, (entity, count) in enumerate(zip(entities, counts, strict=False))
            for _ in range(count[side])
        ]
        if shape.vague and rows and world.shares("vague rows", 0.25):
            rows += [
                (-world.random(), shape.vague(typists[0]))
                for _ in range(int(len(rows) * world.trait("vague") ** 3) + 2)
            ]
        sides.append(rows or [(-world.random(), shape.write(shape.new(), typists[0]))])
    if declared and shape.has_events:  # the user has named the event's columns too, so each event is an entity
        events = [(world.random(), row) for _, row in sides[-1]]
        events = [*{str(row): (key, row) for key, row in events}.values()]
        again = world.sample(events, int(len(events) * world.overlap() / 2))
        sides = (
            [events[: len(events) // 2] + again, events[len(events) // 2 :] + again] if is_link else [events + again]
        )
    sides = [sides[0] + sides[1]] if is_stacked else sides
    for rows in sides:
        world.shuffle(rows)
    noise = [] if declared else [noise_column(world) for _ in range(world.choice([0] * 14 + [1, 1, 1, 2, 3, 20]))]
    script = world.choice([0] * 25 + [1, 0.3])
    tables = [
        _table([row for _, row in rows], noise, script * (side == len(sides) - 1), world)
        for side, rows in enumerate(sides)
    ]
    if world.chance(0.15 if world.rows < 30 else 0.04) and not script:
        tables = [Table("t", in_ideographs(table.columns)) for table in tables]
    task = from_entities(
        "", tables[0], tables[1] if is_link else None, np.array([key for rows in sides for key, _ in rows])
    )
    return replace(task, declared=declared)


def _link_counts(shape: Shape, world: Setting) -> list[tuple[int, ...]]:
    """Each entity's rows in a and in b."""
    share = world.choice([0.5, 0.5, 0.5, 0.5, 0.3, 0.1, 0.01, 0.8][: 5 if world.rows < 30 else 8])
    b_rows = max(1, int(world.rows * share))
    a_rows, overlap = max(1, world.rows - b_rows), world.overlap()
    times = world.choice(
        [3, 10, 30] if shape.has_events else [1, 1, 1, 2, 5, 20] if shape.is_look_up else [1] * 10 + [1.2, 2, 5, 20]
    )
    times = times if shape.repeats and world.rows > 30 else 1
    in_b = [1 + int(world.expovariate(1 / (times - 0.99))) for _ in range(max(1, round(b_rows / times)))]
    shared = round(overlap * min(len(in_b), a_rows))
    both_repeat = shape.has_events or (shape.repeats and not shape.is_look_up and world.chance(0.05))
    in_a = [world.randint(1, 4) if both_repeat else 1 for _ in range(max(a_rows // (1 + both_repeat), shared))]
    return [*zip(in_a, in_b[:shared] + [0] * len(in_a), strict=False), *((0, count) for count in in_b[shared:])]


def _cluster_sizes(shape: Shape, world: Setting) -> list[int]:
    overlap = world.choice([0.5, 1, 1]) if shape.has_events else world.overlap()
    further = world.choice([2, 5, 15] if shape.has_events else [0, 0, 0, 0.5, 0.5, 2, 2, 8] if shape.repeats else [0])
    heavy_tail = world.chance(0.4)
    has_giants = shape.repeats and world.rows > 30 and world.chance(0.08)
    sizes = [world.rows // world.choice([1, 2, 2, 4, 10])] * world.randint(1, 2) if has_giants else []
    rows = sum(sizes)
    while rows < world.rows:
        more = further * (world.paretovariate(1.5) - 1) / 2 if heavy_tail else further * world.random() * 2
        sizes.append(min(2 + round(more), 2 + world.rows // 3) if world.chance(overlap) else 1)
        rows += sizes[-1]
    return sizes


def _population(shape: Shape, world: Setting, count: int) -> list[Entity]:
    """As many distinct entities as the shape has, up to `count`."""
    crowding = world.choice([0, 0.02, 0.05, 0.1, 0.1, 0.3, 0.5, 0.75]) if shape.crowding is None else shape.crowding
    crowding = world.choice([0.1, 0.3, 0.4, 0.6]) if world.rows < 30 else crowding
    family = world.choice([2, 2, 3, 4]) * world.has_families()
    entities: list[Entity] = []
    taken = set()
    for _ in range(4 * count):
        related = len(entities) % family > 0 if family else entities and world.chance(crowding)
        kin = entities[-1:] if family else entities
        entity = shape.relative(world.choice(kin)) if shape.relative and related else shape.new()
        if (identity := str([entity[name] for name in shape.key] if shape.key else entity)) not in taken:
            taken.add(identity)
            entities.append(entity)
            if len(entities) == count:
                break
    world.shuffle(entities)
    return entities


def _table(rows: list[Row], noise: list[Callable[[], str | None]], in_cyrillic: float, world: Setting) -> Table:
    names = [*dict.fromkeys(name for row in rows for name in row)]
    columns = {name: [row.get(name) for row in rows] for name in names}
    if in_cyrillic and names:
        columns[names[0]] = [
            t and (t.lower().translate(_CYRILLIC) if world.chance(in_cyrillic) else t) for t in columns[names[0]]
        ]
    columns |= {f"extra_{number}": [draw() for _ in rows] for number, draw in enumerate(noise)}
    return Table("t", pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()}))
