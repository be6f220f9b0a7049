"""Small differences that matter, and large ones that do not, under default options."""

import itertools
import json
import random

import pytest
from samples import coined, mistakes, people, two_tables

TRADES = "Freight Bakery Optics Tooling Dairy Finance Glass Paper Seeds Kitchens".split()


@pytest.fixture
def rng():
    return random.Random(2)


def with_planted(sides, column, same, different, **shared):
    a, b = sides
    a += [{"is": x, column: x, **shared} for x, _ in same + different]
    b += [{"is": x if (x, y) in same else y, column: y, **shared} for x, y in same + different]
    return a, b


def test_another_house_or_flat_is_another_address(con):
    homes = [{"address": f"{row['street']}, {row['city']}"} for row in people(240)]
    different = [
        ("Flat 4, 27 Cutler Row, Ely", "Flat 5, 27 Cutler Row, Ely"),
        ("Unit D, 310 Fuller Way, Hull", "Unit E, 310 Fuller Way, Hull"),
        ("16 Glover Lane, Bath", "16B Glover Lane, Bath"),
        ("5120 South Verde Street, Wells", "5124 South Verde St, Wells"),
    ]
    sides = two_tables(homes, lambda row: row | {"address": row["address"].replace("Suite", "Ste")})
    assert mistakes(con, *with_planted(sides, "address", [], different)) == (0, 0)


def test_every_flat_of_a_few_streets_is_told_apart(con):
    places = itertools.product(["Cutler", "Fuller", "Glover"], range(1, 60), range(1, 9))
    homes = [{"address": f"Flat {flat}, {house} {street} Road"} for street, house, flat in places]
    random.Random(0).shuffle(homes)
    wrong, missed = mistakes(
        con, *two_tables(homes, lambda row: row | {"address": row["address"].replace("Road", "Rd")})
    )
    assert wrong <= 0.01 and missed <= 0.01


def test_numerals_and_directions_tell_firms_apart(con, rng):
    firms = [
        {"name": f"{name} {rng.choice(TRADES)}", "town": rng.choice(["Ely", "Bath", "Hull"])}
        for name in coined(rng, 240)
    ]
    same = [("Pellam Ventures IV", "Pellam Ventures 4")]
    different = [
        ("Orvane Fund VI", "Orvane Fund VII"),
        ("Kesmar Wind I", "Kesmar Wind II"),
        ("North Talvik Water", "South Talvik Water"),
    ]
    sides = two_tables(firms, lambda row: row | {"name": row["name"] + " Ltd"})
    assert mistakes(con, *with_planted(sides, "name", same, different, town="Ely")) == (0, 0)


def test_a_father_is_not_his_son(con, rng):
    rows = [
        {"is": p["id"], "name": f"{p['first_name']} {p['last_name']}", "home": p["street"], "tel": p["phone"]}
        for p in people(250)
    ]
    kin = [
        row | {"is": (row["is"], suffix), "name": f"{row['name']}, {suffix}", "tel": str(rng.randrange(10**9, 10**10))}
        for row in rows[:5]
        for suffix in ("Sr.", "Jr.")
    ]
    assert mistakes(con, kin + rows[5:] + [row | {"name": row["name"].lower()} for row in rows[5:60]]) == (0, 0)


@pytest.mark.parametrize(
    "written",
    [lambda grams: f"{grams / 1000:g} kg", lambda grams: f"{grams / 1000:g}KG".replace(".", ",")],
    ids=["point", "comma"],
)
def test_amounts_are_compared_by_value(con, rng, written):
    packs = [(f"{name} {rng.choice(TRADES)}", grams) for name in coined(rng, 70) for grams in (250, 750, 2000)]
    rng.shuffle(packs)
    a, b = two_tables([{"item": pack} for pack in packs])
    a = [row | {"item": "{} {}g".format(*row["item"])} for row in a]
    wrong, missed = mistakes(con, a, [row | {"item": f"{row['item'][0]} {written(row['item'][1])}"} for row in b])
    assert wrong <= 0.02 and missed <= 0.02


FORMS = {
    "two columns": lambda north, east: {"latitude": north, "longitude": east},
    "opaque columns": lambda north, east: {"p": east, "q": north},
    "text": lambda north, east: {"at": f"{north}, {east}"},
    "wkt": lambda north, east: {"at": f"POINT ({east} {north})"},
    "geojson": lambda north, east: {"at": json.dumps({"type": "Point", "coordinates": [east, north]})},
}


@pytest.mark.parametrize("form", FORMS)
def test_places_are_compared_by_distance(con, rng, form):
    def written(row, form):
        north, east = (round(degrees + rng.uniform(-2e-4, 2e-4), 6) for degrees in row["at"])
        return {"is": row["is"], "name": row["name"]} | FORMS[form](north, east)

    names = coined(rng, 184)
    a, b = two_tables([{"name": name, "at": (48 + rng.random() / 2, 11 + rng.random() / 2)} for name in names[4:]])
    a += [{"is": name, "name": name + " Cafe", "at": (48.1 + n / 10, 11.1)} for n, name in enumerate(names[:4])]
    b += [{"is": name * 2, "name": name + " Cafe", "at": (48.1 + n / 10, 11.35)} for n, name in enumerate(names[:4])]
    assert mistakes(con, [written(row, "two columns") for row in a], [written(row, form) for row in b]) == (0, 0)


@pytest.mark.parametrize("cell", [list, " | ".join], ids=["list", "text"])
def test_any_alias_may_match(con, rng, cell):
    words = iter(coined(rng, 6000))
    names = [[f"{next(words)} {next(words)}" for _ in range(1 + number % 4)] for number in range(900)]
    listed = [{"is": n, "name": own[0], "aka": cell(own[1:])} for n, own in enumerate(names[:700])]
    asked = [{"is": n, "name": own[-1 if n % 3 else 0]} for n, own in enumerate(names) if n < 90 or n >= 700]
    assert mistakes(con, asked, listed) == (0, 0)


def test_names_match_across_scripts(con, rng):
    greek = str.maketrans("bdghjlmnrstwzaeiouy", "βδγχιλμνρστωζαειουυ")
    words = [word.lower().translate(str.maketrans("bhjwuy", "kpmtoa")) for word in coined(rng, 600)]
    rows = [{"name": f"{words[n]} {words[-n - 1]}", "born": rng.randint(1950, 2000)} for n in range(300)]
    greek |= str.maketrans("kp", "κπ")
    wrong, missed = mistakes(con, *two_tables(rows, lambda row: row | {"name": row["name"].translate(greek)}))
    assert wrong == 0 and missed <= 0.02


def test_another_registration_number_is_another_firm(con, rng):
    def number():
        return f"FR{rng.randrange(10**8, 10**9)}"

    firms = [
        {"is": name, "name": f"{name} {rng.choice(TRADES)}", "office": row["street"], "registered": number()}
        for name, row in zip(coined(rng, 240), people(240), strict=True)
    ]
    again = [
        row | {"name": row["name"] + " SARL"} | ({} if n % 4 else {"registered": None})
        for n, row in enumerate(firms[:80])
    ]
    assert mistakes(
        con, firms + again + [row | {"is": "other " + row["is"], "registered": number()} for row in firms[80:84]]
    ) == (0, 0)
