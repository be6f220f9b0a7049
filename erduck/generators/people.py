"""People, in households that share a surname, an address and a phone."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from erduck.generators.source import Row, Source
from erduck.generators.vocabulary import MAIL_HOSTS, NICKNAMES, listed
from erduck.generators.world import Address, World

_JOBS = listed("teacher, nurse, clerk, driver, engineer, retired, student, cook, farmer, lawyer, electrician, artist")
_HAS_BIRTH_DATE = 0.65


@dataclass(frozen=True)
class Person:
    given: str
    middle: str
    surname: str
    born: datetime.date
    home: Address
    phone: str
    email: str
    number: str
    job: str

    @classmethod
    def new(cls, world: World, surname: str = "") -> Self:
        given, family = world.person()
        surname = surname or family
        home = world.address()
        mailbox = world.choice(["{0}.{1}", "{0[0]}{1}{2}", "{0}{2}", "{1}.{0}{2}", "{0}_{1}"])
        mailbox = mailbox.format(given, surname, world.digits(2)).lower().replace(" ", "").replace("'", "")
        middle = world.skewed(world.given_names) if world.chance(0.4) else ""
        email = f"{mailbox}@{world.skewed(MAIL_HOSTS)}"
        born = world.date(1935, 2006)
        return cls(
            given, middle, surname, born, home, world.phone(home.town), email, world.digits(9), world.skewed(_JOBS)
        )

    def relative(self, world: World) -> Self:
        other = self.new(world, self.surname if world.chance(0.8) else "")
        if world.chance(0.15):  # a neighbour
            return replace(other, home=self.home._replace(number=other.home.number))
        if world.chance(0.1) and _has_birth_date(world):  # a namesake, who could otherwise pass for a removal
            return replace(other, given=self.given, surname=self.surname, email=f"{world.word()}@{MAIL_HOSTS[0]}")
        return replace(
            other,
            home=self.home,
            phone=self.phone if world.chance(0.7) else other.phone,
            email=self.email if world.chance(0.1) else other.email,
            born=self.born if world.chance(0.02) else other.born,
        )

    def identity(self, world: World) -> Hashable:
        return NICKNAMES.get(self.given, self.given), self.surname, self.home.street

    def row(self, source: Source) -> Row:
        world = source.world
        born = source.optional("born|dob|date_of_birth|birth_date", _HAS_BIRTH_DATE, source.date(self.born), 0.06)
        # Only a birth date leaves enough to go on after a removal, a marriage or a name cut to its initial.
        anchored = _has_birth_date(world) and any(born.values())
        change = world.choice(["home", "home", "surname", "initial"]) if anchored and source.slips(0.14) else ""
        home = world.address() if change == "home" else self.home
        surname = world.skewed(world.surnames) if change == "surname" else source.mistyped(self.surname)
        given = NICKNAMES.get(self.given, self.given) if source.slips(0.2) else source.mistyped(self.given)
        if change == "initial":
            given = given[0]
        given += " " + self.middle[: source.habit("middle name", [0, 0, 0, 1, 20])]
        if source.slips(0.015):
            given, surname = surname, given
        name: Row = {"first_name|given_name|forename": given, "last_name|surname|family_name": surname}
        if source.layout("one name", [True, False, False]):
            form = source.habit("name order", ["{0} {1}", "{0} {1}", "{1}, {0}"])
            name = {"name|full_name|customer": form.format(given, surname)}
        phone = world.phone(home.town) if change == "home" or source.slips(0.1) else self.phone
        email = f"{self.email.partition('@')[0]}@{world.skewed(MAIL_HOSTS)}" if source.slips(0.1) else self.email
        return {
            **name,
            **born,
            **(source.address(home) if not _has_birth_date(world) or source.records("address", 0.8) else {}),
            **source.optional("phone|telephone|contact_number", 0.5, source.phone(phone), 0.15),
            **source.optional("email|mail|email_address", 0.45, source.mistyped(email, 0.04), 0.15),
            **source.optional("member_number|national_number", 0.12, source.mistyped(self.number), 0.15),
            **source.optional("occupation|job", 0.15, world.skewed(_JOBS) if source.slips(0.15) else self.job),
        }


def _has_birth_date(world: World) -> bool:
    return world.shares("born", _HAS_BIRTH_DATE)
