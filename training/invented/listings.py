"""Kinds of table whose rows are one or two short texts that many writers have typed."""

import itertools
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from erduck.generators.source import Row
from erduck.generators.vocabulary import listed
from erduck.tables import Table
from training.damage import mistyped
from training.invented.arrangement import Entity, Shape
from training.invented.typist import Setting, Typist, nicknames
from training.tasks import Labelled, from_entities


def offers(world: Setting) -> Shape:
    """Shops word their titles as they like. Only the model number, the colour and the size say what is offered."""
    makers = [world.word().title() for _ in range(world.choice([2, 6, 25]))]
    nouns = [
        [" ".join(world.sample(world.words, world.randint(1, 2))) for _ in "ab"]
        for _ in range(world.choice([2, 5, 20]))
    ]
    options = {
        "colour": world.sample(listed("black, grey, green, beige, blue, pink, brown, yellow"), world.randint(3, 6)),
        "size": world.choice([listed("XS, S, M, L, XL"), listed("38, 40, 42, 44"), listed("1TB, 2TB, 4TB")]),
    }
    options = {name: values for name, values in options.items() if world.chance(0.8)}
    puffs = listed("sale, brand new, genuine, fast delivery, best price, original, boxed, top quality")
    columns = [name for name in ("code", *options) if world.shares("columns", 0.5)]
    letters = world.randint(1, 3)

    def new() -> Entity:
        code = world.letters(letters), world.randint(10, 10 ** world.randint(3, 5))
        own = {name: world.choice(values) for name, values in options.items()}
        return {"maker": world.choice(makers), "noun": world.choice(nouns), "code": code} | own

    def relative(entity: Entity) -> Entity:
        other = new()
        if not options:
            return entity | {"code": (entity["code"][0], other["code"][1])}
        return entity | {name: other[name] for name in world.sample([*options], world.randint(1, len(options)))}

    def write(entity: Entity, typist: Typist) -> Row:
        shop = (
            world.randrange(1 + int(4 * world.trait("shops")))
            if not typist.is_register or world.shares("mixed", 0.6)
            else 0
        )
        code = typist.habit(f"code {shop}", ["{}{}", "{}-{}", "{} {}"]).format(*entity["code"])
        label = typist.habit(f"label {shop}", ["", "", "model ", "art. "])
        own = [typist.habit(f"{name} {shop}", ["", "", f"{name} "]) + entity[name] for name in options]
        noun = entity["noun"][typist.habit(f"noun {shop}", [0, 0, 1])]
        form = typist.habit(
            f"form {shop}", ["{0} {1} {2} {3}", "{2} {0} {1}, {3}", "{0} {2} {3} ({1})", "{2} from {0} {1} - {3}"]
        )
        title = form.format(entity["maker"], label + code, noun, " ".join(own))
        title += f" {world.choice(puffs)}" * typist.habit(f"puff {shop}", [0, 0, 1])
        return {"title": title} | {
            name: "{}{}".format(*entity[name]) if name == "code" else entity[name] for name in columns
        }

    return Shape(new, write, relative, crowding=world.choice([0.2, 0.5, 0.7, 0.7]), key=("code", *options))


def rosters(world: Setting) -> Shape:
    """Bare names, of which a second row may have the nickname, a middle initial or a slip."""
    formal = world.sample([name for name in nicknames() if len(name) > 5], world.choice([8, 25, 100, 400]))

    def new() -> Entity:
        surname = (
            world.draw(world.surnames) if world.chance(world.trait("common") ** 2) else world.word() + world.word()
        )
        return {"given": world.draw(formal), "surname": surname.title(), "middle": world.letters(1)}

    def write(entity: Entity, typist: Typist) -> Row:
        # The first row of each has the formal name, so that a match is seldom written alike.
        is_again, entity["seen"], given = entity.get("seen"), True, entity["given"]
        if is_again and world.chance(world.choice([0.3, 1]) if world.shares("mixed", 0.5) else 1):
            given = nicknames()[given][len(given) % len(nicknames()[given])]
        middle = [entity["middle"]] * typist.slips("middle", 0.2)
        return {"name": " ".join([given, *middle, typist.typed(entity["surname"], "surname", 0.1)])}

    return Shape(new, write, key=("given", "surname"))


def invoices(world: Setting) -> Shape:
    """A few suppliers number their bills in order. Two bills of one supplier differ in little else."""
    suppliers = [
        (
            f"{world.word().title()} {world.choice(world.words)}",
            world.randint(1, 99),
            itertools.count(world.randint(1, 9000)),
        )
        for _ in range(world.choice([4, 12, 40]))
    ]
    forms = world.choice([["{}-{}"], ["{:03}-{:06}", "{}-{}"], ["{:02}/{:08}", "{}/{}"], ["R{1}", "r {1}"]])

    def new() -> Entity:
        name, series, numbers = world.draw(suppliers)
        total = f"{world.lognormvariate(5, 1.3):.2f}"
        return {"from": name, "number": (series, next(numbers)), "on": str(world.date(2024, 2024)), "total": total}

    def write(entity: Entity, typist: Typist) -> Row:
        number, entity["seen"] = forms[-bool(entity.get("seen"))].format(*entity["number"]), True
        return {name: entity[name] for name in ("from", "on", "total")} | {"number": number}

    return Shape(new, write, key=("from", "number"), repeats=False)


def streets(world: Setting) -> Shape:
    """Homes of few streets, so that nearly every mix of their words is an address. One source abbreviates."""
    ways = [("Road", "Rd"), ("Street", "St"), ("Avenue", "Ave"), ("Close", "Cl"), ("Drive", "Dr"), ("Place", "Pl")]
    sides = ["North", "South", "East", "West"] if world.chance(0.5) else [""]
    flats, count = world.choice([0, 0, 4, 8, 12]), world.choice([2, 3, 6, 20, 60])
    ways = ways[: world.choice([1, 6, 6])]
    names = [(world.word().title(), world.choice(ways)) for _ in range(count)]
    houses = 3 + int(world.rows / count / (flats or 1) / len(sides) * world.choice([0.8, 1, 1.5, 5, 100]))
    form = world.choice(["{flat} {house} {name} {way} {side}", "{house} {side} {name} {way} {flat}"])
    label = world.choice(["Flat", "Apt", "Unit"])

    def new() -> Entity:
        flat = f"{label} {world.randint(1, flats)}" if flats else ""
        return {
            "flat": flat,
            "house": world.randint(1, houses),
            "street": world.choice(names),
            "side": world.choice(sides),
        }

    def relative(entity: Entity) -> Entity:
        part = world.choice([*entity] + ["side"] * len(sides))
        return entity | {part: new()[part]}

    def write(entity: Entity, typist: Typist) -> Row:
        is_short = not typist.is_register and world.chance(typist.habit("short", [0.5, 1, 1]))
        name, way = entity["street"]
        parts = {
            "name": typist.typed(name, "street", 0.05),
            "way": way[is_short],
            "side": entity["side"][: 1 if is_short else None],
        }
        return {"address": " ".join(form.format(**entity | parts).split())}

    return Shape(new, write, relative, crowding=world.choice([0, 0.05, 0.15]))


def spellings(world: Setting) -> Labelled:
    """Free-typed values. A rare spelling is a slip of a frequent one, and two frequent ones are two things."""
    rows = min(world.rows * world.choice([2, 5, 15]), 20_000)
    count = max(2, rows // world.choice([10, 25, 60]))
    names = [
        " ".join(world.word() + world.word() for _ in range(world.choice([1, 1, 2]))).title() for _ in range(count)
    ]
    names += [
        mistyped(mistyped(name, world), world) if world.chance(0.5) else mistyped(name, world)
        for name in names[: 1 + count // 12]
    ]
    names, rate = world.sample(sorted({*names}), len({*names})), world.choice([0.02, 0.1, 0.2])
    entities = [world.randrange(len(names)) for _ in range(rows)]
    known, texts = {*names}, [mistyped(names[at], world) if world.chance(rate) else names[at] for at in entities]
    texts = [names[at] if text in known else text for at, text in zip(entities, texts, strict=True)]
    return from_entities("", Table("t", pa.table({"value": texts})), None, np.array(entities))


LISTINGS: dict[str, Callable[[Setting], Shape]] = {
    shape.__name__: shape for shape in (offers, rosters, invoices, streets)
}
