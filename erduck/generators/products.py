"""Products, in ranges whose members differ only in size, colour or model number."""

import string
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from erduck.generators.source import Row, Source
from erduck.generators.vocabulary import listed
from erduck.generators.world import World


class Kind(NamedTuple):
    department: str
    nouns: list[str]
    units: list[str]
    sizes: list[str]
    price: float


def _kind(line: str) -> Kind:
    department, nouns, units, sizes, price = line.split(";")
    return Kind(department, nouns.split("/"), units.split("/"), sizes.split(), float(price))


_KINDS = [
    _kind(line)
    for line in listed("""
        Electronics;Smartphone/Mobile Phone;GB;32 64 128 256 512;450,
        Electronics;Monitor/Display;inch/in/";22 24 27 32;220,
        Electronics;Television/TV;inch/in/";32 43 50 55 65;520,
        Electronics;Memory Card/Flash Card;GB;16 32 64 128;18,
        Electronics;Laptop/Notebook;GB;8 16 32;900,
        Electronics;Speaker/Loudspeaker;W/watt;10 20 40 80;70,
        Electronics;Charging Cable/Charger Lead;m/metre;1 2 3 5;9,
        Electronics;Camera Lens/Lens;mm;24 35 50 85;480,
        Home;Kettle/Water Boiler;L/litre;1 1.5 1.7;35,
        Home;Frying Pan/Skillet;cm;20 24 28 30;30,
        Home;Light Bulb/Lamp;W/watt;5 9 13 60;6,
        Home;Washing Machine/Washer;kg;7 8 9 10;430,
        Tools;Cordless Drill/Drill Driver;V/volt;12 18 24;110,
        Tools;Wood Screws/Screws;pack/pcs/count;50 100 200;7,
        Grocery;Ground Coffee/Coffee;g/gram;250 500 1000;8,
        Grocery;Olive Oil/Oil;ml;250 500 750;9,
        Beauty;Shampoo/Hair Wash;ml;100 250 400;6,
        Beauty;Vitamin Tablets/Vitamins;count/ct/tablets;30 60 90 180;12,
        Sports;Running Shoes/Trainers;EU;38 40 42 44 46;85,
        Sports;Backpack/Rucksack;L/litre;20 30 45 65;60,
        Office;Printer Paper/Copy Paper;sheets/sh;100 250 500;6,
        Office;Antivirus Software/Security Suite;users/PC;1 3 5;40
    """)
]
_COLOURS = listed("Black, White, Silver, Blue, Red, Grey, Green, Pink, Gold, Navy, Orange, Purple")
_EDITIONS = listed("Professional, Plus, Mini, Max, Classic, Ultra, Lite, Sport, Eco, Deluxe")
_FEATURES = listed("""
    premium, compact, portable, lightweight, durable, wireless, heavy duty, stainless, waterproof, rechargeable, slim,
    ergonomic, high performance, energy saving, natural, easy clean, adjustable, recycled, quiet, fast, travel, family
""")
_PITCHES = listed("""
    Ideal for everyday use., Backed by a two year warranty., Free delivery on this item., Designed to last.,
    A favourite with our customers., Everything you need is in the box., Makes a great gift., Tested to high standards.,
    Order today while stocks last., Suitable for home and work., See the size guide before ordering.
""")


@dataclass(frozen=True)
class Product:
    kind: Kind
    brand: str
    line: str
    model: tuple[str, str]
    size: str
    colour: str
    features: list[str]
    price: float
    barcode: str

    @classmethod
    def new(cls, world: World) -> Self:
        first = int(world.trait("first kind") * len(_KINDS))
        kind = world.skewed((_KINDS[first:] + _KINDS[:first])[: 3 + int(world.trait("kinds") * len(_KINDS))])
        brand, line = world.skewed(world.words[60:260]), world.choice(world.words)
        model = world.letters(world.randint(1, 3)), str(world.randint(10, 9999))
        size, colour, features = world.choice(kind.sizes), world.skewed(_COLOURS), world.sample(_FEATURES, 4)
        return cls(
            kind,
            brand,
            line,
            model,
            size,
            colour,
            features,
            kind.price * world.lognormvariate(0, 0.5),
            world.digits(13),
        )

    def relative(self, world: World) -> Self:
        letters, number = self.model
        successor = str(int(number.rstrip(string.ascii_uppercase)) + world.choice([0, 1, 2, 10, 100]))
        model = letters, successor + (world.letters(1) if number.startswith(successor) else "")
        other = replace(self, model=model, barcode=self.barcode[:9] + world.digits(4))
        repriced = replace(other, price=self.price * world.uniform(0.7, 1.5))
        variants = [
            replace(other, colour=world.skewed(_COLOURS)),
            replace(repriced, size=world.choice(self.kind.sizes)),
            replace(repriced, line=f"{self.line.split()[0]} {world.choice([*_EDITIONS, '2', '3', '4', '5'])}"),
        ]
        return world.choice([*variants, repriced] if _always_has_model(world) else variants)

    def identity(self, world: World) -> Hashable:
        return self.brand, self.line, self.size, self.colour, self.model if _always_has_model(world) else None

    def row(self, source: Source) -> Row:
        world = source.world
        model = source.habit("model", ["{}{}", "{}-{}", "{} {}"]).format(*self.model)
        size = self.size + source.habit("unit gap", ["", " "]) + source.habit("unit", self.kind.units)
        noun = source.habit(f"noun {self.kind.nouns[0]}", self.kind.nouns)
        columns: Row = {}
        details = {"size|capacity": size, "colour|color": self.colour}
        if _always_has_model(world) or source.habit("quotes model", [True, False, False]):
            details["model|mpn|part_number"] = model
        for names in list(details):
            if source.layout(f"column for {names}", [True, False, False, False]):
                columns[names] = details.pop(names)
        columns |= source.optional("brand|manufacturer|maker", 0.5, self.brand, 0.2)
        extras = world.sample(self.features, world.randint(0, source.habit("adjectives", [0, 1, 2, 3])))
        parts = [*source.thinned([" ".join(extras).title(), noun], 0.1), *details.values()]
        if source.habit("details first", [True, False]):
            parts.reverse()
        if source.slips(0.15):
            world.shuffle(parts)
        brand = "" if source.slips(0.08) else self.brand
        tail = source.habit("separator", [" ", " ", ", ", " - "]).join(filter(None, parts))
        offer = world.choice(["NEW", "(Retail Box)", "Free Shipping", "Genuine", "Sale"]) if source.slips(0.08) else ""
        pitch = " ".join(world.sample(_PITCHES, source.habit("pitches", [0, 1, 3, 6])))
        about = f"{' and '.join(world.sample(self.features, 2)).capitalize()} {noun.lower()} by {self.brand}. {pitch}"
        price = self.price * (world.lognormvariate(0, 0.12) if source.slips(0.6) else 1)
        return {
            "title|name|product|item": source.abbreviated(f"{brand} {source.mistyped(self.line, 0.05)} {tail} {offer}"),
            **columns,
            **source.optional("description|details|about", 0.4, about, 0.2),
            **source.optional("category|department", 0.3, source.habit("category", [self.kind.department, noun])),
            **source.optional(
                "price|cost|list_price",
                0.75,
                source.habit("price", ["{:.2f}", "${:,.2f}", "{:.0f}.99"]).format(price),
                0.15,
            ),
            **source.optional("barcode|ean|gtin", 0.12, self.barcode, 0.3),
        }


def _always_has_model(world: World) -> bool:
    return world.shares("model number", 0.55)
