"""Publications with their follow-ups, and films with their sequels and remakes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from erduck.generators.source import Row, Source
from erduck.generators.vocabulary import listed
from erduck.generators.world import World

_TOPICS = listed("""
    growth, networks, risk, learning, soil, protein, climate, markets, memory, transport, energy, language, cells,
    water, policy, imaging, migration, sleep, alloys, inflation, sensors, infection, forests, turbulence, voting,
    enzymes, graphs, diet, sediment, vaccines, labour, catalysis, galaxies, housing, stress, polymers, rainfall, trade
""")
_QUALITIES = listed("""
    early, urban, adaptive, thermal, social, chronic, robust, regional, molecular, seasonal, nonlinear, rural, optimal,
    coastal, genetic, rapid, sparse, long-term, magnetic, informal, acute, stochastic, tropical, low-cost, spatial
""")
_PAPER_TITLES = listed("""
    {q} {t} and {r} {u} in {x}, the effect of {q} {t} on {x} {u}, {x}: a {q} approach to {t} {u},
    {q} {x} {t} for {r} {u}, a study of {t} in {q} {x} {u}, towards {q} {t} with {x}, measuring {x} {t} under {r} {u},
    on the {q} {t} of {x}, {t} and {u}: evidence from {x}, modelling {q} {t} using {r} {x}
""")
_OUTLETS = listed("""
    Journal of {} Research, International Conference on {}, {} Review, Transactions on {}, Annals of {},
    Proceedings of the National Symposium on {}, {} Letters
""")
_FILM_WORDS = listed("""
    Night, Love, Man, Day, House, Girl, Road, Heart, City, War, Summer, Shadow, Blood, Dream, River, King, Secret, Fire,
    Island, Ghost, Moon, Storm, Stranger, Winter, Garden, Promise, Hunter, Mirror, Train, Wolf, Letter, Desert, Thief
""")
_FILM_QUALITIES = listed(
    "Last, Dark, Little, Lost, Red, Long, Wild, Silent, Broken, Golden, Hidden, Cold, Final, Sweet"
)
_FILM_TITLES = listed("The {q} {t}, {x}, {t} of the {u}, {q} {t}, The {t} of {x}, A {t} in {x}, {x}'s {t}, {t} and {u}")
_GENRES = listed("Drama, Comedy, Thriller, Action, Romance, Horror, Documentary, Crime, Animation, Western")
_NUMERALS = ["", "", "II", "III", "IV", "V", "VI"]


def _title(world: World, forms: list[str], qualities: list[str], things: list[str]) -> str:
    q, r, t, u = world.skewed(qualities), world.choice(qualities), world.skewed(things), world.choice(things)
    title = world.choice(forms).format(q=q, r=r, t=t, u=u, x=world.skewed(world.words))
    return title[0].upper() + title[1:]


def _credits(source: Source, names: list[tuple[str, str]]) -> str:
    most = source.habit("names listed", [9, 9, 3, 2])
    shown = source.world.sample(names, len(names)) if source.slips(0.08) else names
    text = source.habit("between names", [", ", "; ", " and "]).join(source.person(name) for name in shown[:most])
    return text + (source.habit("and others", ["", " et al."]) if len(names) > most else "")


@dataclass(frozen=True)
class Publication:
    title: str
    authors: list[tuple[str, str]]
    outlet: str
    year: int
    pages: tuple[int, int]

    @classmethod
    def new(cls, world: World) -> Self:
        authors = [world.person() for _ in range(world.choice([1, 2, 2, 3, 3, 4, 6]))]
        outlet = world.skewed(_OUTLETS).format(world.skewed(_TOPICS[: 2 + int(world.trait("outlets") * 30)]).title())
        page = world.randint(1, 900)
        title = _title(world, _PAPER_TITLES, _QUALITIES, _TOPICS)
        return cls(title, authors, outlet, world.randint(1985, 2024), (page, page + world.randint(3, 30)))

    def relative(self, world: World) -> Self:
        other = self.new(world)
        if world.chance(0.25):  # in the same issue
            return replace(other, outlet=self.outlet, year=self.year)
        words = self.title.split()
        cut = world.randint(2, len(words) - 1)
        follow_up = " ".join(words[:cut] + other.title.lower().split()[-2:])
        title = world.choice(
            [other.title, other.title, follow_up, follow_up, f"{self.title}: part {world.randint(2, 4)}"]
        )
        authors = self.authors[: world.randint(1, 6)] + other.authors[: world.randint(0, 1)]
        outlet = world.choice([self.outlet, other.outlet])
        return replace(other, title=title, authors=authors, outlet=outlet, year=self.year + world.randint(0, 3))

    def identity(self, world: World) -> Hashable:
        return self.title.lower()

    def row(self, source: Source) -> Row:
        world = source.world
        first, *middle, last = self.title.split()
        title = source.mistyped(" ".join([first, *source.thinned(middle, 0.02), last]), 0.2)
        if source.slips(0.04):
            title += world.choice([" (extended abstract)", " [PDF]", ". In press"])
        acronym = "".join(word[0] for word in self.outlet.split() if word.istitle())
        outlet = source.habit("outlet", [self.outlet, source.abbreviated(self.outlet), acronym])
        year = self.year + (world.choice([-1, 1]) if source.slips(0.04) else 0)
        row = {
            "title|paper|article": title,
            **source.optional("authors|author|creators", 0.95, _credits(source, self.authors), 0.03),
            **source.optional("journal|published_in|outlet", 0.8, outlet, 0.15),
            **source.optional("year|published", 0.85, str(year), 0.12),
            **source.optional(
                "pages|page_range", 0.35, source.habit("pages", ["{}-{}", "pp. {}-{}", "{}"]).format(*self.pages), 0.2
            ),
        }
        if source.layout("one citation", [True, False, False, False, False, False]):
            parts = [part for part in row.values() if part]
            return {"citation|reference": ". ".join(parts[1::-1] + parts[2:])}
        return row


@dataclass(frozen=True)
class Film:
    title: str
    part: int
    year: int
    director: tuple[str, str]
    cast: list[tuple[str, str]]
    genre: str
    minutes: int

    @classmethod
    def new(cls, world: World) -> Self:
        title = _title(world, _FILM_TITLES, _FILM_QUALITIES, _FILM_WORDS)
        cast = [world.person() for _ in range(4)]
        return cls(
            title, 1, world.randint(1950, 2020), world.person(), cast, world.skewed(_GENRES), world.randint(78, 170)
        )

    def relative(self, world: World) -> Self:
        other = self.new(world)
        if world.chance(0.2):  # a remake
            return replace(other, title=self.title, genre=self.genre)
        crew = replace(
            other, director=self.director, cast=self.cast[:2] + other.cast[2:], year=self.year + world.randint(1, 4)
        )
        if world.chance(0.4):
            return crew
        return replace(crew, title=self.title, part=min(self.part + 1, len(_NUMERALS) - 1), genre=self.genre)

    def identity(self, world: World) -> Hashable:
        return self.title, self.part, self.year // 20

    def row(self, source: Source) -> Row:
        world = source.world
        title = source.mistyped(self.title)
        if title.startswith("The ") and source.habit("article last", [True, False, False]):
            title = f"{title[4:]}, The"
        if self.part > 1:
            title += source.habit("sequel", [" {0}", " {0}", " {1}", ": Part {1}"]).format(
                self.part, _NUMERALS[self.part]
            )
        if source.slips(0.08):
            title += world.choice([" (Director's Cut)", " [DVD]", " - Special Edition", " (film)"])
        year = str(self.year + (world.choice([-1, 1]) if source.slips(0.08) else 0))
        row: Row = {"title|film|movie": title, "year|released": year}
        if source.layout("year in title", [True, False, False, False]):
            row = {"title|film|movie": f"{title} ({year})"}
        minutes = self.minutes + (world.randint(-4, 4) if source.slips(0.4) else 0)
        return {
            **row,
            **source.optional("director|directed_by", 0.75, source.person(self.director)),
            **source.optional("cast|starring|actors", 0.5, _credits(source, self.cast)),
            **source.optional("genre|category", 0.5, world.skewed(_GENRES) if source.slips(0.2) else self.genre),
            **source.optional(
                "runtime|minutes|length", 0.45, source.habit("runtime", ["{}", "{} min"]).format(minutes)
            ),
        }
