"""The names, places and chance events of one task."""

import datetime
import random
import string
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from erduck.generators.vocabulary import GIVEN_NAMES, NAME_WORDS, SURNAMES, listed

Item = TypeVar("Item")

_ONSETS = listed("m, b, k, l, r, s, t, d, h, n, v, p, g, f, c, w, j, br, st, ch, z, tr, sh, gr, kr, th, cl, y, fl, qu")
_VOWELS = listed("a, e, o, i, u, a, e, o, i, a, e, u, ai, ea, ou, ie, y, oo, é, ö")
_CODAS = listed(", , , n, r, l, s, m, t, ck, nd, rt, ll, ng, x")
_STREET_KINDS = listed("Street, Road, Avenue, Lane, Drive, Way, Place, Court, Boulevard, Square, Terrace")


class Town(NamedTuple):
    name: str
    region: str
    postal_area: str
    dialling_code: str
    latitude: float
    longitude: float


class Address(NamedTuple):
    number: str
    street: str
    unit: str
    town: Town
    postcode: str


class World(random.Random):
    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self._traits: dict[str, float] = {}
        self.name = seed
        self.given_names = self.coined(GIVEN_NAMES, 500, listed(", a, o, ia, el, an, ina"))
        self.surnames = self.coined(SURNAMES, 6000, listed(", , son, er, ez, ski, ini, ley, man, ova, ton, berg"))
        self.words = self.coined(
            [word.title() for word in NAME_WORDS], 4000, listed(", , , , , a, on, ex, is, field, wood")
        )
        self._lettered_postcodes = self.chance(0.35)
        regions = [self.word().title() for _ in range(self.randint(2, 12))]
        self._towns = [self._town(self.skewed(regions)) for _ in range(self.choice([3, 12, 60, 400]))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def trait(self, name: str) -> float:
        """A number in [0, 1) that is the same each time this world is asked for `name`."""
        if name not in self._traits:
            self._traits[name] = random.Random(f"{self.name} {name}").random()
        return self._traits[name]

    def shares(self, fact: str, probability: float) -> bool:
        """Whether every source of this world records `fact`."""
        return self.trait(fact) < probability

    def skewed(self, items: Sequence[Item]) -> Item:
        """Draw by a Zipf-Mandelbrot law: the item at rank r has a weight of 1 / (r + 4)."""
        return items[int(4 * (1 + len(items) / 4) ** self.random()) - 4]

    def digits(self, count: int) -> str:
        return f"{self.randrange(10**count):0{count}}"

    def letters(self, count: int) -> str:
        return "".join(self.choices(string.ascii_uppercase, k=count))

    def word(self) -> str:
        syllables = [self.skewed(_ONSETS) + self.skewed(_VOWELS) for _ in range(self.choice([1, 2, 2, 2, 2, 2, 3]))]
        join = self.skewed(_CODAS) if len(syllables) == 2 and self.chance(0.5) else ""
        return join.join(syllables) + self.skewed(_CODAS[3:] if len(syllables) == 1 else _CODAS)

    def coined(self, real: list[str], count: int, endings: list[str]) -> list[str]:
        """The real words, followed by a long tail of invented ones."""
        return real + [(self.word() + self.choice(endings)).title() for _ in range(count)]

    def person(self) -> tuple[str, str]:
        return self.skewed(self.given_names), self.skewed(self.surnames)

    def date(self, first_year: int, last_year: int) -> datetime.date:
        return datetime.date(self.randint(first_year, last_year), 1, 1) + datetime.timedelta(self.randrange(365))

    def address(self, town: Town | None = None) -> Address:
        town = town or self.skewed(self._towns)
        street = f"{self.skewed(self.words)} {self.skewed(_STREET_KINDS)}"
        unit = f"{self.choice(['Apartment', 'Unit', 'Suite'])} {self.randint(1, 40)}" if self.chance(0.15) else ""
        local = f" {self.digits(1)}{self.letters(2)}" if self._lettered_postcodes else self.digits(1)
        return Address(str(self.skewed(range(1, 900))), street, unit, town, town.postal_area + local)

    def phone(self, town: Town) -> str:
        return town.dialling_code + self.digits(7)

    def _town(self, region: str) -> Town:
        name = self.word().title() + self.choice(["", "", "ton", "ford", "ville", "burg", " Bay", " Heights"])
        prefix = self.choice(["Saint ", "North ", "Mount ", "Port "]) if self.chance(0.1) else ""
        area = self.letters(2) + self.digits(1) if self._lettered_postcodes else self.digits(4)
        return Town(
            prefix + name, region, area, str(self.randint(201, 989)), self.uniform(35, 55), self.uniform(-9, 25)
        )
