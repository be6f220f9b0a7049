"""What an invented entity can have: how a value is drawn, what a near miss of it is, and how it is written."""

import datetime
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from erduck.generators.source import Row
from erduck.generators.vocabulary import MAIL_HOSTS, NICKNAMES, listed
from training.invented.typist import Setting, Typist, nicknames

TRADES = listed("""
    Services, Construction, Energy, Capital, Foods, Media, Logistics, Partners, Fund, Holdings, Bank, Clinic, Trust,
    Works, Properties, Systems, Marine, Farms, Travel, Design, Supply, Studio, Wind, Cleaning, Electric, Academy,
    Hotel, Labs
""")
_LEGAL_FORMS = listed(
    "Inc, Incorporated, Limited, Ltd, LLC, Corporation, Corp, GmbH, PLC, Company, S.A., Group Inc, & Co"
)
_NUMERALS = listed("I, II, III, IV, V, VI, VII, VIII, IX, X, XI, XII")
_ALTERNATIVES = [
    listed("North, South, East, West, Central"),
    listed("Upper, Lower, Inner, Outer, Old, New"),
    listed("Red, Blue, Green, Black, White, Silver"),
    listed("First, Second, Third, Fourth"),
    listed("A, B, C, D, E"),
    listed("S, M, L, XL, XXL"),
    listed("AA, AAA, C, D"),
]
_UNITS = [
    [("ml", 1), ("cl", 10), ("l", 1000), ("litre", 1000)],
    [("g", 1), ("kg", 1000), ("grams", 1)],
    [("mm", 1), ("cm", 10), ("m", 1000)],
    [("GB", 1)],
]


class Attribute(NamedTuple):
    new: Callable[[], Any]
    write: Callable[[Any, Typist], Row]
    near_miss: Callable[[Any], Any] | None = None  # another entity's value; by default any other
    is_weak: bool = False  # it cannot identify on its own


def _plain(name: str, new: Callable[[], Any], typos: float = 0.15, is_weak: bool = False) -> Attribute:
    return Attribute(
        new, lambda value, typist: {name: typist.typed(str(value), name, typos) if typos else str(value)}, None, is_weak
    )


def person(world: Setting, name: str = "name") -> Attribute:
    def new() -> tuple[str, ...]:
        return world.draw(world.given_names), world.draw(world.surnames), ""

    def write(value: tuple[str, ...], typist: Typist) -> Row:
        given, surname, suffix = value
        if typist.slips("nicknames", 0.1):
            given = NICKNAMES.get(given) or world.choice(nicknames().get(given, [given]))
        given, surname = typist.typed(given, "given", 0.1), f"{typist.typed(surname, 'surname', 0.1)} {suffix}"
        given += f" {world.letters(1)}" * typist.slips("middle initials", 0.03)
        if typist.layout(f"{name} in halves", [True, False]):
            return {f"first_{name}": given, f"last_{name}": surname}
        return {name: typist.habit("name order", ["{0} {1}", "{0} {1}", "{1}, {0}"]).format(given, surname)}

    return Attribute(new, write, lambda value: (new()[0], value[1], ""))


def company(world: Setting, name: str = "company") -> Attribute:
    forms = world.choice(
        [["{0}"], ["{0} {1}"], ["{0} {1}"], ["{0} {1}", "{0}", "{2} {0} {1}", "{0} & {3}"], ["{2} {0}"]]
    )
    trades, legal_forms = (
        world.sample(TRADES, world.randint(8, len(TRADES))),
        world.sample(_LEGAL_FORMS, world.randint(1, 8)),
    )

    def new() -> tuple[str, str]:
        parts = world.word().title(), world.draw(trades), world.draw(world.words), world.draw(world.surnames)
        return world.choice(forms).format(*parts), ""

    def write(value: tuple[str, str], typist: Typist) -> Row:
        text = value[1].format(typist.typed(value[0], name)) if value[1] else typist.typed(value[0], name)
        if value[1].endswith(tuple(f" {numeral}" for numeral in _NUMERALS)) and typist.habit("digits", [0, 0, 1]):
            text = f"{text.rpartition(' ')[0]} {_NUMERALS.index(text.split()[-1]) + 1}"
        legal = legal_forms[sum(map(ord, value[0])) % len(legal_forms)]
        if world.chance(typist.habit("legal form", [0, 0, 0.5, 0.9, 1, 1])):
            text += " " + typist.habit("which form", [legal, legal, legal, legal_forms[0], world.choice(legal_forms)])
        return {name: typist.abbreviated(text)}

    return Attribute(lambda: _perhaps_marked(new(), world), write, lambda value: _other_marker(value, world))


def title(world: Setting, name: str = "title") -> Attribute:
    least = world.choice([1, 2, 4, 5])

    def new() -> tuple[str, str]:
        return " ".join(world.draw(world.words) for _ in range(world.randint(least, least + 3))), ""

    def write(value: tuple[str, str], typist: Typist) -> Row:
        text = (value[1] or "{}").format(typist.typed(value[0], name))
        return {name: world.choice(["The {}", "{}, The"]).format(text) if typist.slips("articles", 0.1) else text}

    return Attribute(lambda: _perhaps_marked(new(), world), write, lambda value: _other_marker(value, world))


def _perhaps_marked(value: tuple[str, str], world: Setting) -> tuple[str, str]:
    return (
        _other_marker(value, world) if world.chance(max(world.trait("marked") ** 3, world.uniform(0, 0.1))) else value
    )


def _other_marker(value: tuple[str, str], world: Setting) -> tuple[str, str]:
    """The same name with another number, numeral or word, of the kind that this name always takes."""
    kind = (0, 1, 2, 3, 4, 5, 5, 5, 6, 7, 8, 9, 10, 11, 0, 1)[sum(map(ord, value[0])) % 16]
    if kind < 5:
        return value[0], "{} " + ("", "", "Part ", "Phase ", "No. ")[kind] + world.choice(
            _NUMERALS[: world.choice([2, 4, 12])]
        )
    word = world.choice(_ALTERNATIVES[kind - 5])
    return value[0], f"{word} {{}}" if kind < 9 or (
        kind == 11 and len(value[0]) % 2
    ) else f"{{}} {'size ' * (kind == 10)}{word}"


def article(world: Setting, name: str = "item") -> Attribute:
    """A product that comes in several sizes."""
    units, sizes = (
        world.choice(_UNITS),
        world.sample([100, 200, 250, 330, 400, 500, 750, 1000, 1500, 2000], world.randint(2, 6)),
    )
    packs = world.choice([[1], [1], [1, 1, 2, 4, 6]])

    def new() -> tuple[str, int, int]:
        return f"{world.word().title()} {world.draw(world.words)}", world.choice(sizes), world.choice(packs)

    def write(value: tuple[str, int, int], typist: Typist) -> Row:
        unit, factor = typist.habit("unit", [*units, world.choice(units)])
        amount = f"{value[1] / factor:g}".replace(".", typist.habit("decimal mark", "..,")) + typist.habit(
            "gap", ["", " "]
        )
        return {name: f"{typist.typed(value[0], name)} {f'{value[2]} x ' * (value[2] > 1)}{amount}{unit}"}

    return Attribute(new, write, lambda value: (value[0], *new()[1:]))


def address(world: Setting, streets: int = 0, in_parts: bool = False) -> Attribute:
    """With `streets`, every house and flat lies in that many streets."""
    roads = listed("Street, Road, Avenue, Lane, Court, Drive, Way")
    towns = [world.word().title() for _ in range(world.choice([1, 3, 12, 100]))]
    flats = world.choice(
        [listed("1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12"), listed("A, B, C, D, E, F"), listed("1A, 1B, 2A, 2B, 3A")]
    )
    share = world.choice([0.5, 0.9, 1, 1]) if streets else world.choice([0, 0.05, 0.3, 0.5])

    def street() -> tuple[str, str]:
        quarter = world.choice(_ALTERNATIVES[0]) * world.chance(0.1)
        return f"{quarter} {world.draw(world.words)} {world.choice(roads)}".strip(), world.draw(towns)

    known = [street() for _ in range(streets)]
    per_house = 1 + world.choice([4, len(flats)]) * share
    houses = 2 + int(world.rows / streets / per_house) if streets else world.choice([200, 9000])
    layouts = ["whole", "town apart", "town apart", "parts", "whole" if streets else "no town"]
    layouts = ["parts"] if in_parts else layouts

    def new() -> tuple[str, ...]:
        number = f"{world.randint(1, houses)}{world.choice('AB') * world.chance(0.02)}"
        return world.choice(flats) * world.chance(share), number, *(world.choice(known) if known else street())

    def near_miss(value: tuple[str, ...]) -> tuple[str, ...]:
        number = int(value[1].rstrip("AB"))
        if value[0] and world.chance(0.7):
            return world.choice(flats), *value[1:]
        return (
            value[0],
            world.choice([f"{number}A", str(number + 1), str(number + 2), str(number + 4), new()[1]]),
            *value[2:],
        )

    def write(value: tuple[str, ...], typist: Typist) -> Row:
        flat, number, road, town = value
        line = f"{number} {typist.abbreviated(typist.typed(road, 'street'))}"
        word = typist.habit("flat", ["Flat", "Flat", "Apt", "Apartment", "Unit", world.choice(["Flat", "Apt"])])
        line = (
            typist.habit("flat first", ["{0} {1}, {2}", "{0} {1}, {2}", "{2}, {0} {1}"]).format(word, flat, line)
            if flat
            else line
        )
        match typist.layout("address", layouts):
            case "whole":
                return {"address": f"{line}, {town}"}
            case "town apart":
                return {"street": line, "town": typist.typed(town, "town", 0.05)}
            case "parts":
                house = f"{flat}/{number}" if flat else number
                return {"house": house, "street": typist.typed(road, "street"), "town": typist.typed(town, "town")}
        return {"address": line}

    return Attribute(new, write, near_miss)


def place(world: Setting) -> Attribute:
    north, east, extent = world.uniform(-40, 60), world.uniform(-120, 140), world.choice([0.1, 0.5, 3, 20])
    error = world.choice([0, 1e-4, 3e-4, 1e-3]) * max(extent, 1)

    def write(value: tuple[float, float], typist: Typist) -> Row:
        lat, lon = (f"{world.gauss(degrees, error):.{typist.habit('decimals', [4, 5, 6])}f}" for degrees in value)
        return typist.layout(
            "position", [{"lat": lat, "lon": lon}, {"at": f"{lat}, {lon}"}, {"geom": f"POINT ({lon} {lat})"}]
        )

    return Attribute(lambda: (north + world.random() * extent, east + world.random() * extent), write)


def day(world: Setting, name: str = "born", years: int = 0) -> Attribute:
    years = years or world.choice([30, 55, 70, 90])

    def write(value: datetime.date, typist: Typist) -> Row:
        if years >= 30 and typist.slips("dates", 0.04):
            value += datetime.timedelta(world.choice([-365, -31, -10, -1, 1, 3, 10, 30, 365]))
        return {name: str(value.year) if years >= 30 and only_the_year(world, name) else value.isoformat()}

    return Attribute(
        lambda: world.date(2025 - years - 15 * (years >= 30), 2024 - 15 * (years >= 30)), write, is_weak=True
    )


def only_the_year(world: Setting, name: str) -> bool:
    return world.shares(f"only the year {name}", 0.12)


def phone(world: Setting) -> Attribute:
    """Some sources keep a second number too, which no other row has."""
    single = _plain("phone", lambda: world.randint(10**9, 10**10), 0.04)

    def write(value: int, typist: Typist) -> Row:
        numbers = [
            str(single.write(value, typist)["phone"]),
            *[str(single.new())] * typist.habit("two phones", [0, 1, 1]),
        ]
        return {"phone": "; ".join(world.sample(numbers, len(numbers)))}

    return single._replace(write=write) if world.chance(0.25) else single


def mail(world: Setting) -> Attribute:
    form, hosts = world.choice(["{2}", "{0}.{1}", "{0[0]}{1}{3}", "{2}{3}"]), MAIL_HOSTS[: world.choice([1, 3, 6])]

    def new() -> str:
        return f"{form.format(*person(world).new()[:2], world.word(), world.digits(2))}@{world.draw(hosts)}".replace(
            " ", ""
        )

    return _plain("mail", new, 0.04)


def code(world: Setting, name: str = "number") -> Attribute:
    prefix, counter = (
        world.choice(["", world.letters(2), world.letters(2), world.letters(3) + "-"]),
        itertools.count(world.choice([1, 1000, 50_000])),
    )
    digits = world.choice([0, 6, 8, 9])
    if world.chance(0.1):
        return _plain(name, lambda: f"{world.getrandbits(128):032x}", 0)
    return _plain(name, lambda: prefix + (world.digits(digits) if digits else str(next(counter))), 0.02 * (digits > 0))


def category(world: Setting, name: str = "kind", levels: int = 0) -> Attribute:
    levels = levels or world.choice([2, 3, 5, 10, 20, 50, 400])
    words = [*dict.fromkeys([*world.sample(world.words, min(levels, 40)), *(world.word() for _ in range(levels - 40))])]
    values = world.choice([words, words, [*range(1, levels + 1)], [word[:2].upper() for word in words]])
    values = ["true", "false"] if levels == 2 and world.chance(0.5) else values
    return _plain(name, lambda: world.draw(values), 0.02, is_weak=True)


def amount(world: Setting, name: str = "amount") -> Attribute:
    size, places = world.uniform(2, 12), world.choice([0, 2, 2])
    usual = world.choice([[], [], [], [round(world.lognormvariate(size, 1)) for _ in range(world.choice([3, 20]))]])
    return _plain(
        name, lambda: world.choice(usual) if usual else round(world.lognormvariate(size, 1), places or None), 0, True
    )


def note(world: Setting, name: str = "note") -> Attribute:
    length, word = world.choice([3, 8, 12, 30]), world.choice([world.word, lambda: world.draw(world.words)])
    return _plain(name, lambda: " ".join(word() for _ in range(world.randint(length // 2, length))))


def noise_column(world: Setting) -> Callable[[], str | None]:
    """Draws the values of a column that has nothing to do with the entity."""
    setting = Setting(f"{world.name} {world.random()}", 200)
    start = datetime.datetime(2024, 1, 1)
    moment = _plain("at", lambda: start + datetime.timedelta(seconds=setting.randrange(10**7)), 0)
    recent, owner = (
        day(setting, years=setting.choice([1, 3, 10])),
        [person(setting).new() for _ in range(setting.choice([3, 20]))],
    )
    kinds = [category, category, category, amount, note, note, code, lambda _: moment, lambda _: recent]
    attribute = setting.choice([*kinds, lambda _: _plain("owner", lambda: " ".join(setting.choice(owner)), 0)])(setting)
    gaps = setting.choice([0, 0, 0, 0.3, 0.8])
    return lambda: None if setting.chance(gaps) else str(attribute.new())
