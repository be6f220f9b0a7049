"""Invented tasks of the shapes that public data lacks."""

import math
from dataclasses import replace

from erduck.generators import DOMAINS, dedupe_task, in_ideographs, link_task
from erduck.tables import Table
from training.invented.arrangement import arranged
from training.invented.listings import LISTINGS, spellings
from training.invented.shapes import SHAPES
from training.invented.typist import Setting
from training.tasks import Labelled

KINDS = (*SHAPES, *DOMAINS, *LISTINGS, "spellings")


def invented(kind: str, rows: int, seed: int, has_relatives: bool = True) -> Labelled:
    """A link or dedupe task of about so many rows."""
    world = Setting(f"{kind} {seed}", rows)
    if kind == "spellings":
        task = spellings(world)
    elif kind not in DOMAINS:
        shape = (SHAPES | LISTINGS)[kind](world)
        task = arranged(shape if has_relatives else shape._replace(relative=None), world)
    else:
        task = _of_domain(kind, rows, seed, world, has_relatives)
    return replace(task, name=world.name, family=f"invented {kind}")


def _of_domain(domain: str, rows: int, seed: int, world: Setting, has_relatives: bool) -> Labelled:
    noise, share = world.choice([0.3, 1, 1, 2]), world.overlap()
    crowding = {"relatives": world.uniform(0.6, 0.95)} if world.chance(0.3) else {}
    crowding = crowding if has_relatives else {"relatives": 0.02}
    script = in_ideographs if world.chance(0.1) else lambda table: table
    if world.chance(0.5):
        a, b, matches = link_task(domain, math.ceil(rows / 2), seed, share, noise, **crowding)
        return Labelled("", "", Table("a", script(a)), Table("b", script(b)), matches)
    largest = world.choice([2, 3, 5, 20])
    table, clusters = dedupe_task(domain, rows, seed, share * (1 - 1 / largest), largest, noise, **crowding)
    return Labelled("", "", Table("t", script(table)), clusters=clusters)
