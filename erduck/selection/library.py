"""The library of labelled table pairs: the built-in entries, which are generated, and those that users add."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import resources
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from erduck.errors import ErduckError
from erduck.generators import DOMAINS, link_task
from erduck.pairs import Pairs, distinct
from erduck.store import Item, Store, digest
from erduck.tables import Table

STORE = Store("library", "library entry", "er_library_drop")

# A built-in entry is several tasks, as one task has one layout and one kind of damage. Each is (overlap, noise).
BUILT_IN_PARTS = [(0.5, 0.3), (0.6, 1.0), (0.3, 0.5), (0.5, 0.7), (0.3, 0.2), (0.6, 0.5), (0.4, 1.5), (0.3, 0.5)]
BUILT_IN_ROWS = 1000  # enough for a row to have neighbours that look like it by chance


class Labelled(NamedTuple):
    a: Table
    b: Table
    matches: Pairs


@dataclass(frozen=True)
class Entry:
    name: str
    built_in: bool
    a_rows: int
    b_rows: int
    matches: int
    fingerprint: str  # changes with the content
    parts: Callable[[], list[Labelled]]


def entries() -> list[Entry]:
    return sorted([*map(_built_in, DOMAINS), *STORE.each(_added)], key=lambda entry: entry.name)


def find_entry(name: str) -> Entry:
    if found := _built_in(name.lower()) if name.lower() in DOMAINS else _added(name):
        return found
    known = ", ".join(sorted([*DOMAINS, *STORE.names()]))
    raise ErduckError(f"The library has no entry {name!r}. It has {known}; er_library_add adds more.")


def add_entry(name: str, labelled: Labelled, overwrite: bool = False) -> Entry:
    _refuse_built_in(name)
    matches = distinct(labelled.matches)
    if not len(matches.a):
        raise ErduckError(f"The library entry {name!r} would have no match, so no matcher could learn from it.")
    tables = {"a": labelled.a.columns, "b": labelled.b.columns, "matches": pa.table(matches._asdict())}
    files = {f"{table}.parquet": _parquet(columns) for table, columns in tables.items()}
    files["types.json"] = json.dumps({"a": labelled.a.types, "b": labelled.b.types}).encode()
    facts = {"a_rows": len(labelled.a), "b_rows": len(labelled.b), "matches": len(matches.a)}
    item = Item({**facts, "fingerprint": digest([digest(data) for data in files.values()])}, files)
    with STORE.locked(name):
        if not overwrite and (stored := STORE.read(name)):
            if not _same(_labelled(name, stored), labelled._replace(matches=matches)):
                raise ErduckError(
                    f"The library already has a different entry {name!r}. Pass overwrite := true to replace it."
                )
        else:
            STORE.write(name, item)
        return find_entry(name)


def drop_entry(name: str) -> bool:
    _refuse_built_in(name)
    return STORE.drop(name)


def _refuse_built_in(name: str) -> None:
    if name.lower() in DOMAINS:
        raise ErduckError(f"{name!r} is a built-in library entry, which cannot be replaced or dropped.")


def _built_in(domain: str) -> Entry:
    rows = BUILT_IN_ROWS * len(BUILT_IN_PARTS)
    matches = sum(round(BUILT_IN_ROWS * overlap) for overlap, _ in BUILT_IN_PARTS)
    fingerprint = digest([domain, BUILT_IN_PARTS, BUILT_IN_ROWS, _generators_fingerprint()])
    return Entry(domain, True, rows, rows, matches, fingerprint, partial(_generate, domain))


def _generate(domain: str) -> list[Labelled]:
    tasks = (link_task(domain, BUILT_IN_ROWS, seed, *settings) for seed, settings in enumerate(BUILT_IN_PARTS))
    return [Labelled(Table("a", a), Table("b", b), matches) for a, b, matches in tasks]


@cache
def _generators_fingerprint() -> str:
    """The generators are seeded, so their source stands for their output and is far quicker to get."""
    files = resources.files("erduck.generators").iterdir()
    return digest(sorted(digest(file.read_bytes()) for file in files if file.name.endswith(".py")))


def _added(name: str) -> Entry | None:
    if (facts := STORE.facts(name)) is None:
        return None

    def parts() -> list[Labelled]:
        item = STORE.read(name)
        if item is None or item.facts != facts:
            raise ErduckError(f"The library entry {name!r} was changed while it was in use. Run the query again.")
        return [_labelled(name, item)]

    with STORE.parsing(name):
        counts = int(facts["a_rows"]), int(facts["b_rows"]), int(facts["matches"])
        return Entry(name.lower(), False, *counts, facts["fingerprint"], parts)


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def _labelled(name: str, item: Item) -> Labelled:
    with STORE.parsing(name):
        a, b, matches = (
            pq.ParquetFile(pa.BufferReader(item.files[f"{table}.parquet"])).read(use_threads=False)
            for table in ("a", "b", "matches")
        )
        types = json.loads(item.files["types.json"])
        pairs = Pairs(*(matches[side].to_numpy().astype(np.int32) for side in "ab"))
        if any(rows.min() < 0 or rows.max() >= len(table) for rows, table in zip(pairs, (a, b), strict=True)):
            raise ValueError("a match names a row that does not exist")
        return Labelled(Table("a", a, types["a"]), Table("b", b, types["b"]), pairs)


def _same(one: Labelled, other: Labelled) -> bool:
    """Compares values, as another version of Arrow writes other bytes for them."""
    tables = zip(one[:2], other[:2], strict=True)
    return all(x.columns.equals(y.columns) for x, y in tables) and np.array_equal(one.matches, other.matches)
