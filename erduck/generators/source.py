"""A system that records entities: its columns, its habits of writing and its mistakes."""

import datetime
import string
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Protocol, Self

from erduck.generators.vocabulary import ABBREVIATIONS, MONTHS
from erduck.generators.world import Address, Item, World

Row = dict[str, str | None]


class Entity(Protocol):
    @classmethod
    def new(cls, world: World) -> Self: ...

    def relative(self, world: World) -> Self:
        """A different entity that is easily mistaken for this one."""

    def identity(self, world: World) -> Hashable:
        """Facts that every source records. No two entities of a task have the same."""

    def row(self, source: "Source") -> Row:
        """The entity as `source` writes it. A key lists the names that the column may have, between bars."""


class Source:
    """Sources with one `layout` have the same columns; sources with one `style` write values the same way."""

    def __init__(self, world: World, layout: str, style: str, noise: float) -> None:
        self.world = world
        self._layout = layout
        self._style = style
        self._noise = noise * (0.3 + 1.4 * world.trait(f"care {style}"))

    def write(self, entity: Entity) -> Row:
        case = getattr(str, self.habit("case", ["strip", "strip", "strip", "lower", "upper"]))
        plain = self.habit("accents dropped", [False, True])
        row: Row = {}
        for names, value in entity.row(self).items():
            text = case(" ".join((value or "").split()))
            if plain and not text.isascii():
                text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
            row[self.layout(names, names.split("|"))] = text or None
        return row

    def layout(self, question: str, answers: Sequence[Item]) -> Item:
        """This source's answer to a question about columns. In half of the worlds all sources agree."""
        owner = "all" if self.world.shares("layout", 0.5) else self._layout
        return answers[int(self.world.trait(f"layout {owner} {question}") * len(answers))]

    def habit(self, question: str, answers: Sequence[Item]) -> Item:
        return answers[int(self.world.trait(f"habit {self._style} {question}") * len(answers))]

    def records(self, fact: str, probability: float) -> bool:
        """Whether this source has a column for `fact`: because all have, or now and then on its own."""
        return self.world.shares(fact, probability) or self.layout(f"has {fact}", [True, False, False, False, False])

    def optional(self, names: str, probability: float, value: str | None, missing: float = 0.1) -> Row:
        """A column that some sources lack, and that some rows leave empty."""
        if not self.records(names.partition("|")[0], probability):
            return {}
        return {names: None if self.slips(missing * self.habit(f"gaps {names}", [0, 0.5, 1, 1, 3])) else value}

    def slips(self, probability: float) -> bool:
        return self.world.chance(min(probability * self._noise, 0.8))

    def mistyped(self, text: str, probability: float = 0.08) -> str:
        """Perhaps one slip of the keyboard. In text with letters it spares digits, which tell relatives apart."""
        if len(text) < 4 or not self.slips(probability):
            return text
        keys = string.digits if text.isdigit() else "aeiouaeioulnrstmdchky"
        at = self.world.randrange(1, len(text) - 1)
        if not (text.isdigit() or text[at - 1 : at + 2].isalpha()):
            return text
        head, here, tail, key = text[:at], text[at], text[at + 1 :], self.world.choice(keys)
        return head + self.world.choice([key + tail, tail, here + here + tail, tail[0] + here + tail[1:]])

    def abbreviated(self, text: str) -> str:
        rate = self.habit("abbreviates", [0.0, 0.1, 0.5, 1.0])
        stop = self.habit("full stops", ["", "", "."])
        words = text.split()
        for at, word in enumerate(words):
            if (short := ABBREVIATIONS.get(word.lower())) and self.world.chance(rate):
                words[at] = (short.title() if word.istitle() else short) + (stop if short.isalpha() else "")
        return " ".join(words)

    def thinned(self, words: Sequence[str], probability: float) -> list[str]:
        return [word for word in words if not self.slips(probability)]

    def date(self, day: datetime.date) -> str:
        if self.slips(0.05):
            day += datetime.timedelta(self.world.choice([-365, -30, -10, -1, 1, 10, 31, 365]))
        month = MONTHS[day.month - 1]
        forms = ["%Y-%m-%d", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", f"{day.day} {month[:3]} %Y"]
        return day.strftime(self.layout("date", forms))

    def phone(self, digits: str) -> str:
        digits = self.mistyped(digits, 0.04)
        form = self.habit("phone", ["{}{}{}", "{}-{}-{}", "({}) {}-{}", "{} {} {}", "+1 {} {} {}", "{}.{}.{}"])
        return form.format(digits[:3], digits[3:6], digits[6:])

    def person(self, name: tuple[str, str]) -> str:
        """An author or a director."""
        form = self.habit("credit", ["{0} {1}", "{0} {1}", "{0[0]}. {1}", "{1}, {0[0]}.", "{1} {0[0]}", "{1}, {0}"])
        return form.format(name[0], self.mistyped(name[1], 0.04))

    def address(self, address: Address) -> Row:
        unit = address.unit if self.habit("units", [True, True, False]) and not self.slips(0.2) else ""
        number = "" if self.slips(0.02) else address.number
        street = self.abbreviated(f"{self.mistyped(address.street, 0.1)} {unit}")
        line = self.layout("number first", ["{0} {1}", "{0} {1}", "{1} {0}"]).format(number, street)
        place = {
            **self.optional("city|town|locality", 0.9, self.abbreviated(self.mistyped(address.town.name)), 0.04),
            **self.optional("region|state|county", 0.35, address.town.region),
            **self.optional("postcode|zip|postal_code", 0.7, self.mistyped(address.postcode, 0.05)),
        }
        match self.layout("address", ["one column", "line", "line", "parts"]):
            case "one column":
                return {"address|location|full_address": ", ".join(filter(None, [line.strip(), *place.values()]))}
            case "line":
                return {"street|address|address_line": line, **place}
        return {"house_number|number": number, "street|street_name|road": street, **place}
