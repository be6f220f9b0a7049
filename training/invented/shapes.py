"""Kinds of table. Each says what an entity has, which other entities lie close to it, and how its rows are written."""

import itertools
from collections.abc import Callable

from erduck.generators.source import Row
from erduck.generators.vocabulary import listed
from training.invented import attributes as has
from training.invented.arrangement import Entity, Shape
from training.invented.attributes import Attribute
from training.invented.typist import Setting, Typist

Attributes = dict[str, Attribute]
_MOVE_WITH_HOME = ("town", "state", "postcode")


def _some(world: Setting, least: int, **offered: tuple[float, Attribute]) -> Attributes:
    while True:
        chosen = {name: attribute for name, (chance, attribute) in offered.items() if world.chance(chance)}
        if len(chosen) >= least:
            return chosen


def _shape(world: Setting, attributes: Attributes, relatives: list[set[str]], changing: tuple[str, ...] = ()) -> Shape:
    """A relative differs in one of the sets of attributes. Now and then a row differs in a `changing` one."""
    first, moves = next(iter(attributes)), world.choice([0, 0.05, 0.15, 0.3])

    def relative(entity: Entity) -> Entity:
        other = dict(entity)
        for name in sorted(world.choice(relatives) & attributes.keys()):
            near_miss = attributes[name].near_miss
            other[name] = near_miss(entity[name]) if near_miss else attributes[name].new()
        return other

    def write(entity: Entity, typist: Typist) -> Row:
        row: Row = {}
        changed = world.choice(changing) if changing and len(attributes) > 2 else ""
        has_moved = changed == "home" and world.chance(moves)
        changed = changed if has_moved or typist.slips(f"changes {changed}", 0.2) else ""
        for name, attribute in attributes.items():
            is_other = name == changed or (changed == "home" and name in _MOVE_WITH_HOME)
            values = attribute.write(attribute.new() if is_other else entity[name], typist)
            is_missing = name != first and len(attributes) > 2 and typist.slips(f"gaps {name}", 0.1)
            row |= dict.fromkeys(values) if is_missing else values
        return row

    weak = [attribute for attribute in attributes.values() if attribute.is_weak]
    return Shape(
        lambda: {name: attribute.new() for name, attribute in attributes.items()},
        write,
        relative if relatives else None,
        vague=(lambda typist: (one := world.choice(weak)).write(one.new(), typist))
        if weak and len(attributes) > 2
        else None,
    )


def households(world: Setting) -> Shape:
    """Relatives, neighbours, namesakes, colleagues, and sons named after their fathers."""
    is_census = world.chance(0.25)  # with the address in so many columns that a removal changes most of the row
    attributes = {"name": has.person(world)} | _some(
        world,
        1,
        born=(0.6 + is_census, has.day(world)),
        home=(0.75 + is_census, has.address(world, in_parts=is_census)),
        phone=(0.45 - 0.35 * is_census, has.phone(world)),
        mail=(0.35 - 0.25 * is_census, has.mail(world)),
        town=(0.4, has.category(world, "city", world.choice([0, 400, 3000]))),
        state=(0.35 + 0.4 * is_census, has.category(world, "state", 50)),
        postcode=(0.4 + is_census, has.category(world, "zip", 400)),
        number=(0.1, has.code(world)),
    )
    is_anchored = "mail" in attributes or ("born" in attributes and not has.only_the_year(world, "born"))
    own = {"name", "born", "number", *["mail"] * world.chance(0.85), *["phone"] * world.chance(0.3)}
    shape = _shape(world, attributes, [own], ("home", "home", "phone", "mail") if is_anchored else ())
    office, mode = shape.new(), world.choice(["any", "any", "family", "family", "family", "office", "office", "chain"])

    def relative(entity: Entity) -> Entity:
        assert shape.relative
        other, stranger = shape.relative(entity), shape.new()
        if mode == "office" and len(attributes) > 2:
            return stranger | {name: office[name] for name in ("home", "phone", "mail") if name in office}
        if mode == "chain":
            return stranger | {(shared := world.choice([*attributes][1:])): entity[shared]}
        if world.chance(0.04):
            entity["name"] = (*entity["name"][:2], world.choice(["Sr", "Sr", "II"]))
            return other | {"name": (*entity["name"][:2], "Jr" if entity["name"][2] == "Sr" else "III")}
        if mode == "any" and world.chance(0.3):
            return world.choice([other | {"name": stranger["name"]}, stranger | {"name": entity["name"]}])
        return other

    key = ("name", "born") if "born" in attributes else ("name", "home") if "home" in attributes else ()
    return shape._replace(relative=relative, key=key, crowding=world.choice([0, 0.03, 0.1, 0.25, 0.25, 0.5, 0.5, 0.75]))


def namesakes(world: Setting) -> Shape:
    """So few names that only a date of birth or a phone number tells people apart."""
    world.given_names, world.surnames = (
        world.given_names[: world.choice([15, 40])],
        world.surnames[: world.choice([15, 50])],
    )
    own = world.choice([has.day, has.phone])(world)
    name = has.person(world)
    if world.chance(0.4):
        names = [name.new() for _ in range(2 + world.rows // world.choice([3, 6, 12]))]
        name = name._replace(new=lambda: world.choice(names))
    return _shape(world, {"name": name, "own": own} | _some(world, 0, town=(0.3, has.category(world))), [])


def firms(world: Setting) -> Shape:
    """Sister companies, numbered funds, and firms that differ only in a registration number."""
    attributes = {"name": has.company(world)} | _some(
        world,
        0,
        office=(0.35, has.address(world)),
        city=(0.4, has.category(world, "city", 12)),
        phone=(0.15, has.phone(world)),
        number=(0.35, has.code(world)),
        sector=(0.15, has.category(world)),
    )
    relatives = [{"name", "number"}, *[{"number"}] * 3 * ("number" in attributes and world.chance(0.8))]
    key = ("name", "number") if "number" in attributes else ("name",)
    return _shape(world, attributes, relatives, ("office", "phone"))._replace(key=key)


def works(world: Setting) -> Shape:
    """Parts, sequels and remakes."""
    year = Attribute(lambda: world.randint(1950, 2024), lambda value, _: {"year": str(value)}, is_weak=True)
    pages = Attribute(lambda: world.randint(1, 900), lambda value, _: {"pages": f"{value}-{value + value % 19 + 2}"})

    def credit(value: tuple[str, ...], typist: Typist) -> Row:
        return {"author": typist.habit("credit", ["{0} {1}", "{0} {1}", "{0[0]}. {1}", "{1}"]).format(*value)}

    author = has.person(world)._replace(write=credit)
    attributes = {"title": has.title(world)} | _some(
        world, 0, year=(0.8, year), pages=(0.3, pages), author=(0.5, author)
    )
    remake = [{"year", "author", "pages"}] * ("year" in attributes)
    key = ("title", "year") if remake else ("title",)
    return _shape(world, attributes, [{"title", "pages"}, {"title", "pages", "year"}, *remake])._replace(key=key)


def sizes(world: Setting) -> Shape:
    attributes = {"item": has.article(world)} | _some(
        world, 0, price=(0.2, has.amount(world)), kind=(0.2, has.category(world))
    )
    return _shape(world, attributes, [{"item", "price"}], ("price",))._replace(
        crowding=world.choice([0.1, 0.5, 0.8]), key=("item",)
    )


def catalogue(world: Setting) -> Shape:
    """Every model in every size and colour."""
    brands = [f"{world.word()} {world.word()}".title() for _ in range(1 + world.rows // world.choice([30, 100]))]
    number, editions = world.randint(2, 20), world.sample(listed("Pro, Max, Plus, Mini, Lite, Ultra, Air, SE"), 2)
    models = [
        f"{number}",
        f"{number} {editions[0]}",
        f"{number + 1}",
        "X2",
        "X3",
        "One",
        f"{number + 1} {editions[1]}",
    ][: world.randint(2, 7)]
    colours = world.sample(listed("Black, White, Blue, Red, Green, Silver, Gold, Grey"), world.randint(2, 6))
    noun = world.choice(listed("phone, kettle, lamp, notebook, headphones, speaker, frying pan"))
    unit, amounts = world.choice([("GB", [32, 64, 128, 256, 512]), ("cm", [20, 24, 28, 32]), ("W", [5, 9, 13, 60])])

    def write(entity: Entity, typist: Typist) -> Row:
        model, size = f"{entity['brand']} {entity['model']}", f"{entity['size']}{typist.habit('gap', ['', ' '])}{unit}"
        has_noun = typist.is_register == world.shares("noun first", 0.5) and world.shares("one has the noun", 0.7)
        model += f" {noun}" if has_noun else typist.habit("noun", ["", "", "", f" {noun}"])
        if typist.layout("columns", [True, False]):
            return {"model": model, "size": size, "colour": entity["colour"]}
        return {"title": typist.habit("order", ["{0} {1} {2}", "{0}, {2}, {1}"]).format(model, size, entity["colour"])}

    options = {"brand": brands, "model": models, "size": amounts, "colour": colours}
    return Shape(lambda: {name: world.choice(values) for name, values in options.items()}, write)


def addresses(world: Setting) -> Shape:
    return _shape(world, {"home": has.address(world, world.choice([0, 0, 0, 0, 1, 2, 3, 3, 5, 5, 10]))}, [{"home"}])


def places(world: Setting) -> Shape:
    """Branches of a chain, and neighbours in one building."""
    attributes = {"name": has.company(world, "name"), "at": has.place(world)} | _some(
        world, 0, kind=(0.3, has.category(world))
    )
    shape = _shape(world, attributes, [{"at"}])

    def relative(entity: Entity) -> Entity:
        other = shape.new()
        along = (entity["at"][0], other["at"][1])
        return world.choice([entity | {"at": other["at"]}, entity | {"at": along}, other | {"at": entity["at"]}])

    return shape._replace(relative=relative)


def categories(world: Setting) -> Shape:
    """No column says much, and only all of them together identify: answers to a survey, or routes between towns."""
    if world.chance(0.35):
        shared = has.category(world, levels=max(4, int(1.2 * world.rows**0.5)))
        attributes = {
            name: shared._replace(write=lambda value, _, name=name: {name: str(value)}) for name in ("from", "to")
        }
        return _shape(world, attributes | _some(world, 0, on=(0.3, has.day(world, "on", 1))), [])._replace(vague=None)
    levels = world.choice([2, 2, 3, 5, 7, 0])
    count = world.randint(25, 45) if levels == 2 else world.randint(8, 24)
    answer = has.category(world, levels=levels or 10)
    same = {f"q{n}": answer._replace(write=lambda value, _, n=n: {f"q{n}": str(value)}) for n in range(count)}
    attributes = same if levels else {name: has.category(world, name) for name in same}
    return _shape(world, attributes, [], tuple(attributes))._replace(vague=None)


def payments(world: Setting) -> Shape:
    """The row is the thing. Its payee recurs, and is no entity here."""
    payee = world.choice([has.company, has.company, has.person, has.category])(world, "payee")
    payees = [payee.new() for _ in range(world.choice([5, 10, 50, 200]))]
    attributes = {"payee": payee._replace(new=lambda: world.draw(payees), near_miss=None)} | _some(
        world,
        2,
        on=(0.8, has.day(world, "on", world.choice([1, 1, 5, 25]))),
        amount=(0.8, has.amount(world)),
        number=(0.3, has.code(world, "reference")),
        office=(0.3, has.category(world, "office", world.choice([3, 10]))),
    )
    world.noise *= world.choice([0, 0.3, 1])
    return _shape(world, attributes, [{"on", "number"}, {"amount", "number"}])._replace(
        crowding=world.choice([0, 0, 0.2]), vague=None, repeats=False
    )


def histories(world: Setting) -> Shape:
    """Orders, visits or yearly accounts. Several columns describe the customer or the firm, and the others an event."""
    is_firm = world.chance(0.5)
    attributes = {"name": has.company(world) if is_firm else has.person(world)} | _some(
        world,
        2,
        home=(0.85, has.address(world)),
        mail=(0.15 if is_firm else 0.6, has.mail(world)),
        phone=(0.3, has.phone(world)),
        born=(0.3 * (not is_firm), has.day(world)),
        city=(0.4, has.category(world, "city", 400)),
        number=(0.2, has.code(world)),
        sector=(0.5 * is_firm, has.category(world, "sector", 10)),
    )
    world.noise *= world.choice([0, 0, 0.3, 1])
    shape = _shape(world, attributes, [{"name", "mail", "born", "number"}])
    goods = [(has.article(world).new()[0], round(world.uniform(2, 300), 2)) for _ in range(world.choice([10, 60, 300]))]
    on, serial = has.day(world, "on", world.choice([1, 1, 3, 8])), itertools.count(10_000)
    figures, moves = [f"figure_{n}" for n in range(world.randint(0, 3))], world.choice([0, 0.03, 0.08, 0.15])
    yearly = world.chance(0.6 if is_firm else 0.15)

    def write(entity: Entity, typist: Typist) -> Row:
        if "home" in entity and world.chance(moves * yearly):
            entity["home"] = attributes["home"].new()
        entity["year"] = entity.get("year", world.randint(2005, 2018)) + 1
        entity["size"] = entity.get("size", world.lognormvariate(14, 1.5)) * world.uniform(0.8, 1.3)
        if yearly:
            event = {
                "year": entity["year"],
                **{name: round(entity["size"] * world.uniform(1, 1 + at)) for at, name in enumerate(figures)},
            }
        else:
            product, price = world.draw(goods)
            offered = {"product": product, "price": price, "quantity": world.randint(1, 5), "order": next(serial) * 7}
            event = {"on": on.new()} | {name: value for name, value in offered.items() if world.shares(name, 0.6)}
        return shape.write(entity, typist) | {name: str(value) for name, value in event.items()}

    return shape._replace(write=write, crowding=world.choice([0, 0, 0.1]), vague=None, has_events=True)


def descriptions(world: Setting) -> Shape:
    """Two sources share a title, and each says other things about it. Some of those look alike and seldom agree."""
    key = world.choice([has.title, has.title, has.company])(world, "title")
    kinds = [has.person, has.person, has.note, has.category, has.amount, lambda world, name: has.day(world, name, 20)]
    loose = {f"c{n}": world.choice(kinds)(world, f"c{n}") for n in range(world.choice([2, 3, 5, 8]))}
    own = {f"d{n}": world.choice(kinds)(world, f"d{n}") for n in range(world.choice([1, 2, 5, 12]))}
    kept = {name: world.choice([0, 0, 0.05, 0.2, 0.5, 0.9]) for name in loose}

    def write(entity: Entity, typist: Typist) -> Row:
        row = key.write(entity["title"], typist)
        for name, attribute in loose.items():
            row |= attribute.write(
                entity[name] if typist.is_register or world.chance(kept[name]) else attribute.new(), typist
            )
        for attribute in own.values() if typist.is_register else ():
            row |= attribute.write(attribute.new(), typist)
        return row

    return Shape(
        lambda: {"title": key.new()} | {name: one.new() for name, one in loose.items()},
        write,
        key=("title",),
        is_look_up=True,
    )


def statements(world: Setting) -> Shape:
    """A list of names, and lines that mention one among other words."""
    name = world.choice([has.company, has.company, has.title])(world, "name")
    fillers = world.sample(
        listed("POS, STORE, CARD, PAYMENT, ONLINE, DEBIT, SQ, WWW, REF, SHOP, PURCHASE, DD"), world.randint(1, 6)
    )
    towns = [world.word() for _ in range(world.choice([5, 15, 100]))]
    form = world.choice(
        ["{0} {1} #{2} {3}", "{1} {0} {3}", "{0} {2}", "{1} *{0} {2} {3}", "{0} {3} {2}", "{1} {2} {0}"]
    )

    def write(entity: Entity, typist: Typist) -> Row:
        if typist.is_register:
            return name.write(entity["name"], typist)
        text = (entity["name"][1] or "{}").format(typist.typed(entity["name"][0], "name", 0.05))
        filler = fillers[len(text) % len(fillers)] if world.shares("own filler", 0.5) else world.choice(fillers)
        return {"description": form.format(text, filler, world.randint(10, 99_999), world.draw(towns))}

    return _shape(world, {"name": name}, [{"name"}])._replace(
        write=write, crowding=world.choice([0, 0, 0.1]), is_look_up=True
    )


def watch_lists(world: Setting) -> Shape:
    """A register with further columns and aliases, and bare names to look up in it."""
    coined = Attribute(lambda: (world.word().title(), world.word().title(), ""), has.person(world).write)
    name, most = (
        world.choice([has.person(world), coined, coined, has.company(world, "name")]),
        world.choice([0, 0, 1, 3, 5]),
    )
    further = _some(world, 0, born=(0.5, has.day(world)), country=(0.3, has.category(world)))

    def text(value: tuple[str, ...], typist: Typist) -> str:
        return " ".join(filter(None, name.write(value, typist).values()))

    def write(entity: Entity, typist: Typist) -> Row:
        if not typist.is_register:
            return {"name": text(world.choice(entity["names"][: None if world.chance(0.7) else 1]), typist)}
        main, *aliases = (text(value, typist) for value in entity["names"])
        row: Row = (
            {"name": main, "aliases": "; ".join(aliases)}
            if world.shares("apart", 0.7)
            else {"name": "; ".join([main, *aliases])}
        )
        return row | {
            key: value for label, one in further.items() for key, value in one.write(entity[label], typist).items()
        }

    def new() -> Entity:
        return {"names": [name.new() for _ in range(1 + world.randint(0, most))]} | {
            label: one.new() for label, one in further.items()
        }

    return Shape(new, write, key=("names",), is_look_up=True)


SHAPES: dict[str, Callable[[Setting], Shape]] = {
    shape.__name__: shape
    for shape in (
        households, namesakes, firms, works, sizes, catalogue, addresses, places, categories, payments, histories,
        descriptions, statements, watch_lists,
    )
}  # fmt: skip
