"""A saved fast model's folder.

Its description, its sample of rows and its labels last. What was learned from them is of one version of the features.
"""

import functools
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from erduck.errors import ErduckError
from erduck.matching.catalogue import STORE
from erduck.matching.fast.context import EDGE, Context
from erduck.matching.fast.missing_words import WordHabits
from erduck.matching.fast.model import Model
from erduck.matching.fast.network import Fitted, Network, features_id
from erduck.matching.fast.patterns import Patterns
from erduck.matching.fast.pooling import TaskParameters
from erduck.matching.fast.scores import Frozen, Learned
from erduck.options import Relation
from erduck.packing import Packer
from erduck.pipeline.learning import Lesson
from erduck.profiles.columns import Reading
from erduck.profiles.schema import Schema
from erduck.profiles.stacking import Source, Stacking
from erduck.profiles.statistics import TermStats
from erduck.store import Item, digest

FORMAT_VERSION = 1


class Description(NamedTuple):
    """It is stored by position, as are the tuples in it, so a further field goes last and has a default."""

    schemas: Sequence[Schema]  # of one table or two
    stacking: Stacking | None  # if the one table was stacked from a list
    fillers: Sequence[Sequence[int]]
    relation: Relation
    records: tuple[int, int]
    names: Sequence[str]  # of the tables


class Facts(NamedTuple):
    """What the manifest holds."""

    options: dict[str, Any]
    description: Description
    source: str  # a digest of what it was fitted on
    features: str
    learned: str  # a digest of that file


class Trained(NamedTuple):
    learned: Learned
    lesson: Lesson | None
    correction: tuple[float, float]  # as much of the lesson as an index can keep


class Contents(NamedTuple):
    samples: list[pa.Table]  # by schema
    labels: pa.Table | None
    trained: Trained | None  # None if it is for other features


DESCRIBING = (Description, Schema, Reading, Stacking, Source)
LEARNED = (Learned, TermStats, Frozen, Model, TaskParameters, Fitted, Network, Context, WordHabits, Patterns)
_PACKER = Packer([*DESCRIBING, *LEARNED, Trained, Lesson], [EDGE])


@functools.cache
def features_version() -> str:
    return digest([features_id(), _PACKER.layout()])


def find_facts(name: str) -> Facts | None:
    """None unless a fast model has that name."""
    facts = STORE.facts(name)
    if facts is None or "description" not in facts:
        return None
    with STORE.parsing(name):
        if facts.pop("format") > FORMAT_VERSION:
            raise ErduckError(f"The model {name!r} was written by a newer erduck. Upgrade erduck.")
        return Facts(**facts | {"description": _PACKER.from_json(facts["description"])})


def read_contents(name: str, facts: Facts) -> Contents:
    item = STORE.read(name)
    if item is None or item.facts.get("learned") != facts.learned or item.facts["source"] != facts.source:
        raise ErduckError(f"The model {name!r} was replaced or dropped during this query. Run it again.")
    with STORE.parsing(name):
        tables = {file: _from_arrow(data) for file, data in item.files.items() if file.endswith(".arrow")}
        is_current = facts.features == features_version()
        trained = _PACKER.unpacked(bytearray(zlib.decompress(item.files["learned.zlib"]))) if is_current else None
        samples = [tables[f"{side}.arrow"] for side in "ab"[: len(facts.description.schemas)]]
    return Contents(samples, tables.get("labels.arrow"), trained)


def write_model(name: str, options: dict[str, Any], description: Description, source: str, contents: Contents) -> None:
    """The caller holds the name's lock."""
    tables = dict(zip("ab", contents.samples, strict=False)) | {"labels": contents.labels}
    files = {f"{stem}.arrow": _to_arrow(table) for stem, table in tables.items() if table is not None}
    files["learned.zlib"] = zlib.compress(b"".join(_PACKER.packed(contents.trained)), 1)  # the counts are mostly zeros
    facts = Facts(options, _PACKER.to_json(description), source, features_version(), digest(files["learned.zlib"]))
    replace(STORE, is_private=True).write(name, Item(facts._asdict() | {"format": FORMAT_VERSION}, files))


def _to_arrow(table: pa.Table) -> bytes:
    with pa.ipc.new_file(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _from_arrow(data: bytes) -> pa.Table:
    table = pa.ipc.open_file(data).read_all()
    table.validate(full=True)
    return table
