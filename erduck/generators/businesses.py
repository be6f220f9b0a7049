"""Companies in groups, venues in chains, and bare names of organisations."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from erduck.generators.source import Row, Source
from erduck.generators.vocabulary import listed
from erduck.generators.world import Address, World

_TRADES = listed("""
    Services, Construction, Engineering, Consulting, Properties, Technology, Logistics, Foods, Motors, Capital, Media,
    Manufacturing, Energy, Management, Design, Healthcare, Insurance, Electrical, Trading, Software, Plastics, Travel,
    Printing, Recruitment, Textiles, Marine, Security, Packaging, Pharmaceuticals, Aviation, Farms, Bakery, Roofing
""")
_LEGAL_FORMS = listed("Limited, Incorporated, LLC, Corporation, Company, GmbH, PLC, and Company, S.A., LLP, B.V.")
_VENUE_KINDS = listed("""
    Cafe=coffee shop, Restaurant=dining, Bar=pub, Kitchen=casual dining, Grill=steakhouse, Pizzeria=italian,
    Market=grocery, Bakery=bread and cakes, Pharmacy=chemist, Salon=hairdresser, Bistro=french, Books=bookshop,
    Noodle House=asian, Deli=sandwiches, Hardware=home improvement, Taqueria=mexican, Florist=flowers, Inn=hotel
""")
_SUBJECTS = listed("""
    Technology, Medicine, Arts, Science, Music, Agriculture, Law, History, Public Health, Economics, Design, Education,
    Marine Research, Transport, Natural History, Engineering, Housing, Chemistry, Architecture, Forestry, Athletics
""")
_INSTITUTIONS = listed("""
    {place} Institute of {subject}, University of {place}, {place} {subject} Association, {name} Foundation,
    {place} General Hospital, {name} Centre for {subject}, {place} Museum of {subject}, Saint {name} School,
    {place} Department of {subject}, {name} Memorial Library, National Society for {subject} and {other},
    {place} Football Club, {name} College of {subject}, {place} City Council, {name} {subject} Laboratory
""")


def _trading_name(world: World) -> str:
    word, surname = world.choice(world.words), world.skewed(world.surnames)
    forms = [
        word,
        word,
        surname,
        f"{world.skewed(world.words)} {word}",
        f"{surname} and {world.choice(world.surnames)}",
    ]
    return world.choice([*forms, f"{surname} Brothers", world.letters(3)])


def _company_name(source: Source, name: str, legal_form: str) -> str:
    keeps_form = source.habit("legal form", [True, True, False]) != source.slips(0.15)
    article = "The " if source.slips(0.03) else ""
    ending = source.habit("comma", [" ", " ", ", "]) + legal_form if keeps_form else ""
    return source.abbreviated(article + source.mistyped(name, 0.12) + ending)


@dataclass(frozen=True)
class Company:
    name: str
    trade: str
    legal_form: str
    office: Address
    phone: str
    site: str
    registration: str
    staff: int

    @classmethod
    def new(cls, world: World) -> Self:
        name, trade, office = _trading_name(world), world.skewed(_TRADES), world.address()
        site = "".join(filter(str.isalpha, name + world.choice(["", trade]))).lower() + ".example"
        legal_form, staff = world.skewed(_LEGAL_FORMS), world.skewed(range(1, 5000))
        return cls(name, trade, legal_form, office, world.phone(office.town), site, world.digits(8), staff)

    def relative(self, world: World) -> Self:
        other = self.new(world)
        if world.chance(0.4):  # a tenant of the same building, behind the same switchboard
            return replace(other, office=self.office, phone=self.phone)
        if world.chance(0.5):  # a sister company
            return replace(other, name=self.name, office=self.office, phone=self.phone, site=self.site)
        return replace(other, name=self.name)

    def identity(self, world: World) -> Hashable:
        return self.name, self.trade

    def row(self, source: Source) -> Row:
        world = source.world
        office = world.address(self.office.town) if source.slips(0.08) else self.office
        phone = world.phone(office.town) if source.slips(0.12) else self.phone
        site = source.habit("site", ["{}", "www.{}", "https://www.{}/"]).format(self.site)
        staff = round(self.staff * world.uniform(0.8, 1.25)) if source.slips(0.5) else self.staff
        name = f"{self.name} {self.trade}{' Group' if source.slips(0.03) else ''}"
        return {
            "name|company|company_name|supplier": _company_name(source, name, self.legal_form),
            **(source.address(office) if source.records("address", 0.85) else {}),
            **source.optional("phone|telephone|switchboard", 0.55, source.phone(phone), 0.15),
            **source.optional("website|url|domain", 0.4, site, 0.2),
            **source.optional("registration|company_number|tax_number", 0.2, source.mistyped(self.registration), 0.25),
            **source.optional("industry|sector", 0.3, world.skewed(_TRADES) if source.slips(0.2) else self.trade),
            **source.optional("employees|staff", 0.2, str(staff)),
        }


@dataclass(frozen=True)
class Venue:
    name: str
    kind: str
    address: Address
    phone: str
    position: tuple[float, float]

    @classmethod
    def new(cls, world: World) -> Self:
        address = world.address()
        name = world.choice([_trading_name(world), f"{world.skewed(world.given_names)}'s", world.skewed(world.words)])
        position = world.gauss(address.town.latitude, 0.03), world.gauss(address.town.longitude, 0.03)
        return cls(name, world.skewed(_VENUE_KINDS), address, world.phone(address.town), position)

    def relative(self, world: World) -> Self:
        other = self.new(world)
        phone = self.phone if world.chance(0.25) else other.phone
        if world.chance(0.6):  # another branch of the chain
            return replace(other, name=self.name, kind=self.kind, phone=phone)
        return replace(other, address=self.address, position=self.position, phone=phone)  # in the same mall

    def identity(self, world: World) -> Hashable:
        return self.name, self.address.street

    def row(self, source: Source) -> Row:
        world = source.world
        kind, category = self.kind.split("=")
        form = "{0} {1}"
        if source.slips(0.3):
            form = world.choice(
                ["{0}", "{0}", "The {0} {1}", "{1} {0}", "{0} {1} ({2})", "{0} - {2}", "{0} {1} and Bar"]
            )
        name = form.format(source.mistyped(self.name), kind, self.address.town.name)
        phone = world.phone(self.address.town) if source.slips(0.08) else self.phone
        row = {
            "name|venue|business|title": source.abbreviated(name),
            **source.address(self.address),
            **source.optional("phone|telephone|tel", 0.8, source.phone(phone)),
            **source.optional("category|type|cuisine", 0.6, source.habit("category", [kind, category])),
            **source.optional("rating|stars", 0.15, f"{world.triangular(1, 5, 4.3):.1f}"),
        }
        if source.records("position", 0.3):
            places = source.habit("decimals", [3, 4, 6])
            for names, degrees in zip(["lat|latitude", "lon|longitude"], self.position, strict=True):
                row[names] = f"{world.gauss(degrees, 0.0004):.{places}f}"
        return row


@dataclass(frozen=True)
class Organisation:
    form: str
    parts: dict[str, str]
    legal_form: str

    @classmethod
    def new(cls, world: World) -> Self:
        parts = {
            "place": world.choice([world.address().town.name, world.choice(world.words)]),
            "name": world.choice(world.surnames),
            "brand": _trading_name(world),
            "trade": world.skewed(_TRADES),
            "subject": world.skewed(_SUBJECTS),
            "other": world.choice(_SUBJECTS),
        }
        if world.chance(1.6 * world.trait("share of companies") - 0.3):
            return cls("{brand} {trade}", parts, world.skewed(_LEGAL_FORMS))
        return cls(world.skewed(_INSTITUTIONS), parts, "")

    def relative(self, world: World) -> Self:
        other = self.new(world)
        if not self.legal_form and world.chance(0.3):
            return replace(self, form=world.skewed(_INSTITUTIONS))
        part = world.choice([part for part in self.parts if f"{{{part}}}" in self.form])
        return replace(self, parts={**self.parts, part: other.parts[part]})

    def identity(self, world: World) -> Hashable:
        return frozenset(self.form.format(**self.parts).split())

    def row(self, source: Source) -> Row:
        name = self.form.format(**self.parts)
        if self.legal_form:
            name = _company_name(source, name, self.legal_form)
        else:
            acronym = "".join(word[0] for word in name.split() if word.istitle())
            head, of, tail = name.partition(" of ")
            if of and source.slips(0.15):
                name = source.world.choice([f"{tail} {head}", f"{head} {tail}", f"{head} for {tail}"])
            name = source.abbreviated(source.mistyped(name, 0.15))
            if source.slips(0.2):
                name = source.world.choice(
                    [f"The {name}", f"{name} ({acronym})", f"{acronym} - {name}", f"{name}, The"]
                )
        return {"name|organisation|institution|payee": name}
