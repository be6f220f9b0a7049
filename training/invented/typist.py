"""The vocabulary of one invented task, and the habits and slips of whoever wrote its rows."""

import functools
import random
from collections.abc import Sequence

from nicknames import NickNamer

from erduck.generators.vocabulary import ABBREVIATIONS, GIVEN_NAMES, NAME_WORDS, SURNAMES
from erduck.generators.world import Item, World


@functools.cache
def nicknames() -> dict[str, list[str]]:
    return {name.title(): sorted(map(str.title, short)) for name, short in sorted(NickNamer().nickname_lookup.items())}


class Setting(World):
    """Its pools of names and words run from a few dozen, where namesakes abound, to thousands."""

    def __init__(self, seed: str, rows: int) -> None:
        self.rows = rows
        random.Random.__init__(self, seed)
        self._syllables = self.choice([0, 0, 2, 3, 3, 4])
        self._consonants = self.sample("bcdfghjklmnprstvwz", self.randint(10, 18))
        super().__init__(seed)
        known = self.choice([0.0, 0.5, 1.0, 1.0, 1.0])  # the share of the given names that are English
        english = GIVEN_NAMES + self.sample([*nicknames()], 500)
        given = [
            name if self.chance(known) else self.word().title() for name in english[: self.choice([30, 70, 200, 570])]
        ]
        self.given_names = given
        self.surnames = self.pool(SURNAMES, self.choice([45, 150, 1000, 4000]))
        self.words = self.pool([word.title() for word in NAME_WORDS], self.choice([50, 200, 2000]))
        self.noise = self.choice([0.0, 0.3, 0.3, 1.0, 1.0, 2.0])
        self._even = self.chance(0.4)

    def coined(self, real: list[str], count: int, endings: list[str]) -> list[str]:
        return real

    def pool(self, real: Sequence[str], count: int) -> list[str]:
        return [*real, *(self.word().title() for _ in range(min(count, 40 + 4 * self.rows) - len(real)))]

    def word(self) -> str:
        if not self._syllables:
            return super().word()
        letters = (
            self.choice(self._consonants) + self.choice("aeiou")
            for _ in range(max(self._syllables, 2 + (self.rows > 500)))
        )
        return "".join(letters) + self.choice(["", *self._consonants[:4]])

    def draw(self, items: Sequence[Item]) -> Item:
        return self.choice(items) if self._even else self.skewed(items)

    def has_families(self) -> bool:
        """Whether every entity has the same number of relatives, as in a register of couples."""
        return self.rows > 30 and self.shares("families", 0.15)

    def overlap(self) -> float:
        """The share of the entities that have a match."""
        if self.rows < 30:
            return self.choice([0, 0.3, 0.3, 0.5, 0.5, 0.7, 0.7, 1])
        if self.has_families() and self.chance(0.35):
            return 0
        return self.choice([0, 0.005, 0.03, 0.1, 0.2, 0.4, 0.4, 0.6, 0.6, 0.8, 1, 1])


class Typist:
    """One source of rows."""

    def __init__(self, world: Setting, name: str, layout: str, is_register: bool) -> None:
        self.world, self._name, self._layout, self.is_register = world, name, layout, is_register
        self._noise = world.noise * self.habit("care", [0, 0.5, 1, 1, 1.5])

    def habit(self, question: str, answers: Sequence[Item]) -> Item:
        return answers[int(self.world.trait(f"{self._name} {question}") * len(answers))]

    def layout(self, question: str, answers: Sequence[Item]) -> Item:
        owner = "all" if self.world.shares("one layout", 0.7) else self._layout
        return answers[int(self.world.trait(f"{owner} {question}") * len(answers))]

    def slips(self, kind: str, probability: float) -> bool:
        """Each kind of slip is unknown in some tasks, and common in others."""
        return self.world.chance(
            probability * self._noise * self.world.trait(kind) * 2 * self.world.shares(f"{kind}?", 0.7)
        )

    def typed(self, text: str, kind: str, probability: float = 0.15) -> str:
        """Perhaps with a typing error, in a word that is long enough to stay what it is."""
        always = self.habit(f"always mistypes {kind}", [0] * 14 + [1]) or self.world.shares("always mistyped", 0.02)
        if not always and not self.slips(f"typos {kind}", probability):
            return text
        words = text.split(" ")
        long = [at for at, word in enumerate(words) if len(word) >= (7 if any(map(str.isdigit, word)) else 4)]
        if not long:
            return text
        word = words[place := self.world.choice(long)]
        at = self.world.randrange(not self.world.chance(0.1), len(word) - 1)
        key = self.world.choice("0123456789" if word[at].isdigit() else "aeiounrstlmdkh")
        endings = [key + word[at + 1 :], word[at + 1] + word[at] + word[at + 2 :]]
        if not word[at].isdigit():
            endings += [word[at + 1 :], word[at] + word[at:], key + word[at:]]
        words[place] = word[:at] + self.world.choice(endings)
        return " ".join(words)

    def abbreviated(self, text: str) -> str:
        rate = self.habit("abbreviates", [0, 0, 0.3, 1])
        return " ".join(
            ABBREVIATIONS.get(word.lower(), word) if self.world.chance(rate) else word for word in text.split()
        )
