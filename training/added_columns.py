"""Columns that must not cost a task any accuracy: those that say nothing about a row's entity, and true ones."""

import datetime
import string
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from erduck.generators.vocabulary import listed
from erduck.generators.world import World
from erduck.tables import Table
from training.invented.attributes import noise_column
from training.tasks import Labelled

# From a row's place in an order that says nothing, and its entity.
Writer = Callable[[int, int], object]

_ALPHABETS = (
    string.digits,
    string.digits + "abcdef",
    string.digits + string.ascii_uppercase,
    string.digits + string.ascii_uppercase + string.ascii_lowercase,
)
_ACTIONS = listed(
    "Reviewed, Imported, Approved, Edited, Verified, Called, Merged, Sent, Closed, Entered, Pending, Seen"
)
_LINKS = listed("in batch, per request, see case, by desk, from file, ref, during run, on sheet, job no, for order")


def with_added_columns(task: Labelled, rng: np.random.Generator) -> Labelled:
    world, entities = World(f"added {rng.integers(1 << 30)}"), task.entities().tolist()
    makers = [_key, _key, _note, _note, _note, _batch, _moment, _remark, _drawn, _drawn, _measure]
    makers += [_true_key, _true_key, _true_category, _true_category]
    chosen = world.choices(makers, k=world.choice([1, 1, 1, 1, 1, 2, 2, 3, 4]))
    chosen = [_measure] * world.randint(5, 28) if world.chance(0.04) and len(entities) < 2500 else chosen
    places = rng.permutation(len(entities)).tolist()
    tables, first = [task.a, task.b], len(task.a)
    for number, maker in enumerate(chosen):
        write, gaps = maker(world, len(entities)), world.choice([0, 0, 0, 0, 0, 0.3, 0.7])
        values = [None if gaps and world.chance(gaps) else write(*row) for row in zip(places, entities, strict=True)]
        texts = pa.array([value if value is None else str(value) for value in values], pa.string())
        lacking = world.choice([0, 1, *[None] * 10]) if task.b is not None else 1
        for side, (table, own) in enumerate(zip(tables, (texts[:first], texts[first:]), strict=True)):
            if table is not None and side != lacking:
                tables[side] = Table(table.name, table.columns.append_column(f"extra_{number}_added", own))
    return replace(task, a=tables[0], b=tables[1])


def _coded(world: World, rows: int, is_random: bool) -> Callable[[int], str]:
    """Distinct codes that count up behind a common prefix, or that look random."""
    alphabet, start = world.choice(_ALPHABETS), world.choice([0, 0, world.randrange(10**6)])
    least = 1 + int(np.log(rows + 1) / np.log(len(alphabet)))
    width = least + (world.randint(3, 12) if is_random else world.choice([0, 0, 1, 4]))
    size, step = len(alphabet) ** width, 3**97 if is_random else world.choice([1, 1, 1, 7, 13])
    prefix = world.choice(
        ["", "", f"{world.letters(3)}-", "".join(world.choices(alphabet + "0" * 20, k=world.randint(5, 14)))]
        + [f"https://{world.word()}.example/{world.word()}/", f"{world.word()}_"] * (not is_random)
    )

    def code(number: int) -> str:
        number = (number + start + is_random) * step % size
        return prefix + "".join(
            alphabet[number // len(alphabet) ** at % len(alphabet)] for at in reversed(range(width))
        )

    return code


def _key(world: World, rows: int) -> Writer:
    code = _coded(world, rows, world.chance(0.3))
    return lambda place, _: code(place)


def _run(world: World) -> Callable[[int], int]:
    """A number that so many rows share, exactly or by chance."""
    size, start, is_even = (
        int(2 * 150 ** world.random()),
        world.choice([1, 100, world.randrange(10**5)]),
        world.chance(0.5),
    )
    return lambda place: start + (place if is_even else int(abs(world.gauss(place, 2 * size)))) // size


def _note(world: World, rows: int) -> Writer:
    actions = world.sample(_ACTIONS, world.choice([1, 2, 3, 4, 8]))
    links = [world.choice([*_LINKS, f"{world.word()} {world.word()}"]) for _ in range(world.choice([1, 1, 1, 3]))]
    people = [" ".join(world.person()) for _ in range(world.choice([2, 6, 30]))]
    form = world.choice(
        ["{0} {1} {2}"] * 4 + ["{1} {2}: {0}", "{0} by {3}", "{0} by {3}, {1} {2}", "{0} {4}", "{1} #{2}"]
    )
    run, day = _run(world), world.date(2015, 2024)
    return lambda place, _: form.format(
        world.choice(actions),
        world.choice(links),
        (own := run(place)),
        world.choice(people),
        day + datetime.timedelta(own % 3000),
    )


def _batch(world: World, rows: int) -> Writer:
    run, form = _run(world), world.choice(["{}", "B{:05}", "export_{}.csv", world.word() + " {}"])
    return lambda place, _: form.format(run(place))


def _moment(world: World, rows: int) -> Writer:
    start, seconds = datetime.datetime(world.randint(2012, 2025), 1, 1), int(10 ** world.uniform(0, 4.3))
    length = world.choice([10, 16, 19, 19])
    return lambda place, _: str(start + datetime.timedelta(seconds=place * seconds))[:length]


def _remark(world: World, rows: int) -> Writer:
    """Stock phrases, or free text."""
    words, most = world.sample(world.words, world.choice([15, 200, 3000])), world.choice([3, 6, 15])

    def phrase() -> str:
        return " ".join(world.skewed(words) for _ in range(world.randint(1 + most // 2, most)))

    stock = [phrase() for _ in range(2 + rows // world.choice([3, 10, 40, 200]))] if world.chance(0.6) else []
    draw = world.choice([world.choice, world.skewed])
    return lambda *_: draw(stock) if stock else phrase()


def _drawn(world: World, rows: int) -> Writer:
    draw = noise_column(world)
    return lambda *_: draw()


def _measure(world: World, rows: int) -> Writer:
    most, decimals = world.choice([5, 10, 100, 1000, 10**5]), world.choice([0, 0, 0, 1, 2])
    return lambda *_: f"{world.uniform(0, most):.{decimals}f}"


def _true_key(world: World, rows: int) -> Writer:
    code, share = _coded(world, rows, True), world.choice([0.15, 0.3, 0.5, 0.5, 0.8])
    return lambda _, entity: code(entity) if world.chance(share) else None


def _true_category(world: World, rows: int) -> Writer:
    form = world.choice(["{0}", "{0}", "{1} {2}", "{1} {2:x}", "{2}"])
    stem = world.word()
    levels = [form.format(world.word(), stem, level) for level in range(int(2 * 60 ** world.random()))]
    draw, of_entity = world.choice([world.choice, world.skewed]), {}
    return lambda _, entity: of_entity.setdefault(entity, draw(levels))
