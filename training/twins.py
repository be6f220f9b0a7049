"""Tidy tasks made of real rows: a match differs only by slips, and a near twin with one other token is another thing.

Invented tasks teach the same, but a network could tell those from real ones by their words alone. Here only the
matches show which kind of task it is.
"""

import itertools
import re
from dataclasses import replace

from erduck.generators.source import Row
from training.damage import holds_given_names
from training.invented import attributes as has
from training.invented.arrangement import Entity, Shape, arranged
from training.invented.typist import Setting, Typist, nicknames
from training.tasks import Labelled, first_rows

_MOST_COLUMNS, _MOST_LETTERS = 8, 90
_MARKERS = [["I", "II", "III", "IV", "V", "VI", "VII"], ["Jr", "Sr"], [*"ABCDE"], [*"123456789"]]
_WORDS = [["North", "South", "East", "West"], ["Red", "Blue", "Black", "White"], ["Upper", "Lower"]]


def with_near_twins(task: Labelled, rows: int, seed: int) -> Labelled | None:
    """None if no column of the task tells its rows apart."""
    world = Setting(f"twins {task.name} {seed}", rows)
    table = task.a if task.b is None or world.chance(0.5) else task.b
    own = range(len(table)) if task.b is not None else first_rows(task.entities()).tolist()
    drawn = table.columns.take(world.sample(own, min(len(own), rows + 100))).to_pydict()
    columns = {name: [value and value[:_MOST_LETTERS] for value in values] for name, values in drawn.items()}
    key = _key_column(columns, world)
    if key is None:
        return None
    others = [name for name in columns if name != key and any(columns[name])]
    is_half_a_name = len({*columns[key]}) < 0.7 * len(columns[key])
    kept = [key, *world.sample(others, min(len(others), world.choice([0, 1, 2, 3, 4, 7]) + 4 * is_half_a_name))]
    entities = [
        row
        for values in zip(*(columns[name] for name in kept[:_MOST_COLUMNS]), strict=True)
        if (row := dict(zip(kept, values, strict=False)))[key]
    ]
    found = arranged(_shape(entities, key, is_half_a_name, world), world)
    return replace(found, name=task.name, family=task.family)


def _key_column(columns: dict[str, list[str | None]], world: Setting) -> str | None:
    def variety(name: str) -> float:
        return len({value for value in columns[name] if value and re.search(r"\w\W+[a-zA-Z]{3}", value)}) / len(
            columns[name]
        )

    short = [name for name, values in columns.items() if sum(len(value or "") for value in values) < 22 * len(values)]
    named = [name for name in short if holds_given_names(columns[name]) and variety(name) < 0.2]
    fitting = named[:1] * 2 + [name for name in columns if variety(name) > 0.7][:1]
    return world.choice(fitting) if fitting else None


def _shape(entities: list[Entity], key: str, is_half_a_name: bool, world: Setting) -> Shape:
    pool, names = itertools.cycle(entities), [*entities[0]]
    keys = sorted({entity[key].lower() for entity in entities})
    own = [name for name in names[1:] if world.chance(0.25)]  # in which a twin differs too
    registered = has.code(world) if world.chance(0.15) else None
    endings = world.choice([["Ltd"], ["Inc", "LLC"], [world.word()]])

    def new() -> Entity:
        return next(pool) | ({"number": "DE" + str(registered.new())} if registered else {})

    def relative(entity: Entity) -> Entity:
        stranger = world.choice(entities)
        twin = entity | {name: stranger[name] for name in own} | ({"number": new()["number"]} if registered else {})
        if registered and world.chance(0.6):
            return twin
        if is_half_a_name:  # often one that looks alike, as Joan does beside John
            near = [
                text for text in keys if text[:2] == entity[key][:2].lower() or text[-3:] == entity[key][-3:].lower()
            ]
            known = [text for text in near if text.title() in nicknames() and text[:4] != entity[key][:4].lower()]
            return twin | {key: world.choice(known) if known and world.chance(0.4) else stranger[key]}
        entity[key], twin[key] = _one_token_apart(entity[key], stranger[key], world)
        return twin

    def write(entity: Entity, typist: Typist) -> Row:
        row = {name: value and typist.abbreviated(typist.typed(value, name, 0.1)) for name, value in entity.items()}
        for name in names[1:] if len(names) > 2 else ():
            row[name] = None if typist.slips(f"gaps {name}", 0.1) else row[name]
        if len(names) > 4 and typist.slips("changes", 0.1):
            changed = world.choice(names[2:])
            row[changed] = world.choice(entities)[changed]
        if registered and typist.slips("gaps number", 0.3):
            row["number"] = None
        if not is_half_a_name and typist.habit("ending", [0, 0, 1]):
            row[key] = f"{row[key]} {endings[len(entity[key]) % len(endings)]}"
        return row

    identity = (*(names[:3] if is_half_a_name else [key]), *["number"] * bool(registered))
    return Shape(new, write, relative, key=identity, crowding=world.choice([0.03, 0.05, 0.1, 0.1, 0.2, 0.5]))


def _one_token_apart(text: str, other: str, world: Setting) -> tuple[str, str]:
    """The text, perhaps with a token added, and the same with another token in that place."""
    words = text.split()
    numbers = [at for at, word in enumerate(words) if re.fullmatch(r"\d{1,5},?", word)]
    given = [at for at, word in enumerate(words[:3]) if word.strip(",").title() in nicknames()]
    if numbers and world.chance(0.7):
        number = int(words[at := world.choice(numbers)].rstrip(","))
        words[at] = world.choice([f"{number}A", f"{number + world.randint(1, 9)}", f"{number + 1}"])
    elif given and len(words) > 1 and world.chance(0.7):
        words[given[0]] = world.choice([*nicknames()] if world.chance(0.6) else [world.word().title()])
    elif 1 < len(words) < 5 and world.chance(0.25):
        words[0] = other.split()[0]
    else:
        options, is_first = (
            (world.choice(_MARKERS), False) if world.chance(0.7) else (world.choice(_WORDS), world.chance(0.7))
        )
        first, second = (f"{token} {text}" if is_first else f"{text} {token}" for token in world.sample(options, 2))
        return first, second
    return text, " ".join(words)
