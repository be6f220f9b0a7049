"""Two tables at the extremes: every flat of a few streets, and one row copied many times with typing errors."""

import itertools
import random
import time

import numpy as np
import pyarrow as pa

from erduck import pipeline
from erduck.options import Options
from erduck.tables import Table
from training.damage import mistyped
from training.tasks import from_entities

_STREETS = ["Cutler Road", "Fuller Street", "Glover Avenue", "North Mercer Lane", "South Mercer Lane"]
_SHORT = {"Road": "Rd", "Street": "St", "Avenue": "Ave", "Lane": "Ln", "Flat": "Apt"}


def dense_addresses(count: int, rng: random.Random) -> None:
    homes = [*itertools.product(_STREETS, range(1, count // 50 + 1), range(1, 11))]

    def written(home: int, loosely: bool) -> str:
        street, house, flat = homes[home]
        words = f"Flat {flat}, {house} {street}".split()
        if loosely:
            words = [_SHORT.get(word, word) if rng.random() < 0.5 else word for word in words]
            words[-2] = mistyped(words[-2], rng) if rng.random() < 0.1 else words[-2]
        return " ".join(words)

    a, b = (rng.sample(range(len(homes)), int(share * len(homes))) for share in (0.8, 0.5))
    texts = [written(home, False) for home in a], [written(home, True) for home in b]
    tables = [Table("t", pa.table({"address": column})) for column in (*texts, texts[0] + texts[1])]
    linked = from_entities("", tables[0], tables[1], np.array(a + b))
    stacked = from_entities("", tables[2], None, np.array(a + b))
    for job, quality in {
        "link": linked.link_quality(pipeline.link(*tables[:2], Options()).pairs),
        "dedupe": stacked.cluster_quality(pipeline.dedupe(tables[2], Options()).entity_id),
    }.items():
        print(f"{count:,} addresses, {job}: precision {quality.precision:.1f}, recall {quality.recall:.1f}")


def near_copies(count: int, rng: random.Random) -> None:
    row = {"name": "Bartholomew Nakagawa", "street": "Whitethorn Crescent", "town": "Kirkcudbright"}
    table = Table("t", pa.table({name: [mistyped(value, rng) for _ in range(count)] for name, value in row.items()}))
    started = time.perf_counter()
    entities = len(np.unique(pipeline.dedupe(table, Options()).entity_id))
    print(f"{count:,} near-copies: {entities:,} entities in {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    dense_addresses(50_000, random.Random(0))
    for copies in (5_000, 50_000):
        near_copies(copies, random.Random(0))
