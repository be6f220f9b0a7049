"""An index's folder. A change writes new files and then replaces the manifest, so a reader sees it whole or not at all.

The rows, their states, the sample of queries, the labels and the receipts last. All else derives from them, and is made
again if it is damaged, or by an erduck whose features, weights or tables of letters and names differ.
"""

import functools
import secrets
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from erduck.errors import ErduckError
from erduck.indexes.checksums import checksum
from erduck.indexes.segments import PACKER
from erduck.matching.fast.network import weights_path
from erduck.pipeline.model_files import features_version
from erduck.store import Store, digest

STORE = Store("indexes", "index", "er_index_drop", is_private=True)
FORMAT_VERSION = 2


class Facts(NamedTuple):
    """What the manifest holds. A file is given by its name."""

    options: dict[str, Any]
    id_column: str | None
    id_type: str
    types: dict[str, str]  # of the columns that are evidence
    other_columns: list[str]  # that the table had
    has_entities: bool
    source: str  # a digest of what the index was made from, until it is changed
    queries: str | None = None
    query_types: dict[str, str] | None = None
    labels: str | None = None
    revision: int = 0
    rows: int = 0
    segments: tuple[dict[str, str], ...] = ()  # the files `rows`, `states` and `derived`
    derived_by: str = ""
    fitted_rows: int = 0
    model: str = ""
    layouts: dict[str, str] | None = None
    notations: dict[str, str] = {}  # noqa: RUF012  # by column, once its values have shown it
    fillers: list[list[int]] = []  # noqa: RUF012  # by rule, the hashes of the values that identify nobody
    receipts: Sequence[tuple[str, str]] = ()  # each call's digest and file, the latest last
    checksums: dict[str, str] = {}  # noqa: RUF012  # by file; format 1 has none
    format: int = FORMAT_VERSION

    def files(self) -> list[str]:
        own = [self.queries, self.labels, self.model, *(self.layouts or {}).values(), *dict(self.receipts).values()]
        return [*filter(None, own), *(file for segment in self.segments for file in segment.values())]


def find_facts(name: str) -> Facts | None:
    if (facts := STORE.facts(name)) is None:
        return None
    with STORE.parsing(name):
        if facts["format"] > FORMAT_VERSION:
            raise ErduckError(f"The index {name!r} was written by a newer erduck. Upgrade erduck.")
        return Facts(**facts)._replace(segments=tuple(facts["segments"]))


def read_facts(name: str) -> Facts:
    if (facts := find_facts(name)) is None:
        known = ", ".join(STORE.names()) or "there is none yet"
        raise ErduckError(f"There is no index {name!r}. CALL er_index(name, table) makes one ({known}).")
    return facts


def derivation() -> str:
    """Changes with the features, the weights and the tables of letters and names that the derived files depend on."""
    return _derivation(weights_path())


@functools.cache
def _derivation(weights: Path) -> str:
    tables = [version("anyascii"), version("nicknames"), unicodedata.unidata_version]
    return digest([features_version(), PACKER.layout(), checksum(weights) if weights.is_file() else None, tables])


def checked(name: str, facts: Facts, file: str) -> Path:
    """A file that has no checksum yet is of format 1, or was written just now."""
    path = STORE.path(name) / file
    if file in facts.checksums and checksum(path) != facts.checksums[file]:
        raise STORE.damaged(name, f"{file} has changed since it was written")
    return path


def read_rows(name: str, facts: Facts, file: str) -> pa.Table:
    with STORE.parsing(name), pa.memory_map(str(checked(name, facts, file))) as mapped:
        table = pa.ipc.open_file(mapped).read_all()
        table.validate(full=facts.format < FORMAT_VERSION)
    return table


def read_states(name: str, facts: Facts, file: str) -> NDArray[np.int64]:
    return read_rows(name, facts, file).column(0).combine_chunks().to_numpy()


class Writer:
    """Holds an index's lock. What it writes counts only once it commits."""

    def __init__(self, name: str) -> None:
        self.name, self.folder = name, STORE.path(name)

    def put(self, file: str, pieces: Iterable[bytes | memoryview]) -> str:
        with self._new_file(file) as (name, stream):
            stream.writelines(pieces)
        return name

    def put_rows(self, stem: str, rows: pa.Table) -> str:
        with self._new_file(f"{stem}.arrow") as (name, stream), pa.ipc.new_file(stream, rows.schema) as writer:
            writer.write_batch(pa.record_batch([c.combine_chunks() for c in rows.columns], schema=rows.schema))
        return name

    def commit(self, facts: Facts) -> None:
        with STORE.reporting_disk_faults():
            checksums = {file: facts.checksums.get(file) or checksum(self.folder / file) for file in facts.files()}
        STORE.commit(self.name, facts._replace(checksums=checksums, format=FORMAT_VERSION)._asdict(), facts.files())

    @contextmanager
    def _new_file(self, file: str) -> Iterator[tuple[str, Any]]:
        name = f"{Path(file).stem}-{secrets.token_hex(8)}{Path(file).suffix}"
        with STORE.reporting_disk_faults(), STORE.new_file(self.name, name) as stream:
            yield name, stream


@contextmanager
def writing(name: str) -> Iterator[Writer]:
    with STORE.locked(name):
        try:
            yield Writer(name)
        finally:
            STORE.sweep(name)
