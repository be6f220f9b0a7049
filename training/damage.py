"""Makes a task harder in ways that it did not have, so that training sees every degree of agreement among matches."""

import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erduck.arrays import join_texts
from erduck.tables import Table
from training.invented.typist import nicknames
from training.tasks import Labelled

Values = list[str | None]


def degraded(task: Labelled, rng: np.random.Generator) -> Labelled:
    """Each column may get its own kind and rate of damage. The most varied text column gets the least."""
    chance = random.Random(int(rng.integers(1 << 30)))
    share = chance.choice([0.3, 0.6, 1])

    def damaged(table: Table) -> Table:
        columns = [column.to_pylist() for column in table.columns.columns]
        spared = max(columns, key=lambda values: len({value for value in values if value and not value[-1].isdigit()}))
        for values in columns:
            if chance.random() < share or len(columns) == 1:
                rate, harm = (
                    chance.choice([0.1, 0.3, 0.5, 0.8, 0.95]),
                    _harm(values, values is spared or holds_given_names(values), chance),
                )
                values[:] = [harm(value) if value and chance.random() < rate else value for value in values]
        return with_values(table, columns)

    if task.b is None:
        return replace(task, a=damaged(task.a))
    return replace(task, a=damaged(task.a) if chance.random() < 0.4 else task.a, b=damaged(task.b))


def mistyped(text: str, chance: random.Random) -> str:
    """With one letter lost, doubled or replaced. A short text would become another, so it stays."""
    if len(text) <= 4:
        return text
    at = chance.randrange(1, len(text) - 1)
    return text[:at] + chance.choice(["", chance.choice(text), text[at] * 2]) + text[at + 1 :]


def holds_given_names(values: Values) -> bool:
    """Another given name means a relative far more often than a mistake."""
    return sum(any(word.title() in nicknames() for word in (value or "").split()) for value in values[:50]) > 15


def with_derived_columns(task: Labelled, rng: np.random.Generator) -> Labelled:
    """Columns that repeat others, as a full name repeats its parts."""
    tables = [task.a] if task.b is None else [task.a, task.b]
    names = [name for name in task.a.columns.column_names if name in tables[-1].columns.column_names][:4]
    for number in range(int(rng.integers(1, 4)) * bool(names)):
        parts, is_cut = rng.permutation(names)[: rng.integers(1, 3)], rng.random() < 0.3
        for side, table in enumerate(tables):
            texts = join_texts([table.columns[name] for name in parts]).cast(pa.string())
            texts = pc.replace_substring_regex(texts, " .*", "") if is_cut else texts
            tables[side] = Table(table.name, table.columns.append_column(f"derived_{number}", texts))
    return replace(task, a=tables[0], b=None if task.b is None else tables[1])


def _harm(values: Values, gently: bool, chance: random.Random) -> Callable[[str], str | None]:
    known = [value for value in values if value] or [""]
    words = [word for value in known[:500] for word in value.split()] or [""]
    extras, drift = (
        chance.choice([words, chance.choices(words, k=5), [*map(str, range(1950, 2025))]]),
        chance.choice([0.003, 0.03, 0.2]),
    )

    def with_more_words(value: str) -> str:
        more = chance.choices(extras, k=chance.randint(1, 1 + len(value.split()) // 2))
        return " ".join([value, *more] if chance.random() < 0.7 else [*more, value])

    def with_fewer_words(value: str) -> str:
        return " ".join(word for word in value.split() if chance.random() < 0.7) or value

    def drifted(value: str) -> str:
        if len(value) == 10 and value[4] == "-" and value[8:].isdigit():
            return f"{value[:8]}{min(max(int(value[8:]) + chance.randint(-4, 4), 1), 28):02}"
        whole, _, decimals = value.partition(".")
        if (whole + decimals).isdecimal():
            return f"{float(value) * chance.gauss(1, drift):.{len(decimals)}f}"
        return with_fewer_words(with_more_words(value))

    def cut(value: str) -> str:
        return value[: max(4, int(len(value) * chance.uniform(0.5, 1)))]

    gentle = [with_more_words, with_more_words, with_fewer_words, lambda value: mistyped(value, chance), drifted, cut]
    return chance.choice(
        gentle if gently else [*gentle, drifted, lambda _: None, *[lambda _: chance.choice(known)] * 4]
    )


def with_look_alikes(task: Labelled, rng: np.random.Generator) -> Labelled:
    """Adds rows that resemble each other and are all different things, as with boilerplate or garbled text."""
    chance = random.Random(int(rng.integers(1 << 30)))
    junk = ["".join(chance.choices("aeoxz13", k=chance.randint(1, 4))) for _ in range(chance.choice([4, 10, 30]))]
    count, shared = min(chance.choice([10, 40, 150]), len(task.a) // 3), chance.choice([0, 0, 0.3])

    def crowded(table: Table) -> Table:
        columns = [column.to_pylist() for column in table.columns.columns]
        for values in columns:
            drawn, is_shared = chance.choices(values, k=count), chance.random() < shared and len(columns) > 3
            is_text = len({*drawn}) > count / 2 and any(value and value[-1].isalpha() for value in drawn)
            garbled = [value and " ".join(chance.choices(junk, k=2 + len(value) // 4)) for value in drawn]
            values += drawn[:1] * count if is_shared else garbled if is_text else drawn
        return with_values(table, columns)

    if task.b is not None:
        return replace(task, a=crowded(task.a), b=crowded(task.b)) if len(task.b) else task
    return replace(
        task, a=crowded(task.a), clusters=np.append(task.entities(), len(task.a) + np.arange(count, dtype=np.int32))
    )


def with_values(like: Table, columns: list[Values]) -> Table:
    return Table(
        like.name,
        pa.Table.from_arrays([pa.array(values, pa.string()) for values in columns], like.columns.column_names),
    )
