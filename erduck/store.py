"""erduck's folder: named items, each a folder of files and a manifest that vouches for them.

Files are named by their content and the manifest is replaced last, so a reader sees an item whole or not at all.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import filelock
import platformdirs

from erduck.errors import ErduckError
from erduck.runtime import checkpoint, current, notify

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_NAME = re.compile(r"\w([\w.-]{0,98}\w)?", re.ASCII)
_FILE = re.compile(r"(?P<stem>[a-z]+)-(?P<digest>[0-9a-f]{16})(?P<suffix>\.[a-z]+)")

Found = TypeVar("Found")


class Item(NamedTuple):
    facts: dict[str, Any]
    files: dict[str, bytes]


class Damaged(ErduckError):
    """A stored item is not as it was written."""


def require_external_access() -> None:
    if not current().external_access:
        raise ErduckError(
            "The library and the language models are files and downloads, which this connection forbids "
            "(enable_external_access is false). The matchers 'fast' and 'zeroer' need neither."
        )


def home() -> Path:
    require_external_access()
    return Path(os.environ.get("ERDUCK_HOME") or platformdirs.user_data_dir("erduck", appauthor=False)).expanduser()


def digest(content: Any) -> str:
    """A short fingerprint of bytes, or of anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:16]


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


@dataclass(frozen=True)
class Shelf:
    """The items of one kind. Names ignore letter case, as some file systems do."""

    folder: str
    noun: str
    drop_function: str

    def names(self) -> list[str]:
        with self._reporting_disk_faults():
            found = (manifest.parent.name for manifest in (home() / self.folder).glob(f"*/{MANIFEST}"))
            return sorted(name for name in found if _NAME.fullmatch(name))

    def each(self, find: Callable[[str], Found | None]) -> list[Found]:
        """What `find` makes of each item. A damaged one is reported and skipped, so that the others stay in reach."""
        found = []
        for name in self.names():
            try:
                found.append(find(name))
            except Damaged as error:
                notify(str(error))
        return [item for item in found if item is not None]

    def facts(self, name: str) -> dict[str, Any] | None:
        """What an item says about itself, or None if there is no such item."""
        manifest = self._manifest(name)
        return manifest and manifest["facts"]

    def read(self, name: str) -> Item | None:
        while manifest := self._manifest(name):
            try:
                return Item(manifest["facts"], dict(self._read_file(name, file) for file in manifest["files"]))
            except Damaged:
                if self._manifest(name) == manifest:  # else another process has just replaced or dropped it
                    raise
        return None

    def write(self, name: str, item: Item) -> None:
        """Create or replace an item. The caller holds its lock."""
        folder = self._path(name)
        files = {f"{Path(file).stem}-{digest(data)}{Path(file).suffix}": data for file, data in item.files.items()}
        body = {"facts": item.facts, "files": sorted(files)}
        files[MANIFEST] = json.dumps({"format": FORMAT_VERSION, "digest": digest(body), **body}, indent=1).encode()
        with self._reporting_disk_faults():
            if folder.is_symlink():
                folder.unlink()
            folder.mkdir(parents=True, exist_ok=True)
            for file, data in files.items():
                write_whole(folder / file, data)
            for leftover in folder.iterdir():
                if leftover.name not in files and _FILE.fullmatch(leftover.name):
                    leftover.unlink()

    def drop(self, name: str) -> bool:
        """Remove an item, damaged or not, and say whether there was one."""
        folder = self._path(name)
        with self.locked(name), self._reporting_disk_faults():
            existed = (folder / MANIFEST).exists()
            if folder.is_symlink():
                folder.unlink()
            elif folder.exists():
                (folder / MANIFEST).unlink(missing_ok=True)
                shutil.rmtree(folder)
            return existed

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Keep other writers of this name waiting. The system frees the lock of a killed process."""
        lock = filelock.FileLock(home() / "locks" / f"{self.folder}-{self._path(name).name}")
        while not lock.is_locked:
            checkpoint()
            with self._reporting_disk_faults(), suppress(filelock.Timeout):
                lock.acquire(timeout=0.2)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def parsing(self, name: str) -> Iterator[None]:
        """Report an item whose files are whole, but do not hold what its kind should."""
        try:
            yield
        except (ErduckError, MemoryError):
            raise
        except Exception as error:  # Arrow, safetensors and tokenizers share no base class
            raise self._damaged(name, f"its content cannot be read ({first_line(error)})") from error

    def _damaged(self, name: str, cause: str) -> Damaged:
        return Damaged(
            f"The {self.noun} {name!r} in {home()} is damaged: {cause}. "
            f"Remove it with CALL {self.drop_function}({name!r}) and make it again."
        )

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise ErduckError(
                f"{name[:100]!r} cannot name a {self.noun}. "
                "Use 1 to 100 letters, digits and underscores, with dots or hyphens only between them."
            )
        return home() / self.folder / name.lower()

    def _manifest(self, name: str) -> dict[str, Any] | None:
        try:
            manifest = json.loads((self._path(name) / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT_VERSION:
                raise ErduckError(
                    f"The {self.noun} {name!r} has format version {manifest['format']}, and this erduck reads "
                    f"up to version {FORMAT_VERSION}. Upgrade erduck."
                )
            body = {"facts": dict(manifest["facts"]), "files": [str(file) for file in manifest["files"]]}
            if manifest["digest"] != digest(body):
                raise self._damaged(name, f"{MANIFEST} has changed since it was written")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise self._damaged(name, f"{MANIFEST} cannot be read") from error
        return body

    def _read_file(self, name: str, file: str) -> tuple[str, bytes]:
        parts = _FILE.fullmatch(file)
        if not parts:
            raise self._damaged(name, f"{MANIFEST} lists {file[:100]!r}, which is not one of its files")
        try:
            data = (self._path(name) / file).read_bytes()
        except OSError as error:
            raise self._damaged(name, f"{file} cannot be read") from error
        if digest(data) != parts["digest"]:
            raise self._damaged(name, f"{file} has changed since it was written")
        return parts["stem"] + parts["suffix"], data

    @contextmanager
    def _reporting_disk_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ErduckError(
                f"erduck cannot use its folder {home()}: {error.strerror}. Set ERDUCK_HOME to a writable folder."
            ) from error


def write_whole(path: Path, data: bytes, partial_name: str = ".partial") -> None:
    """Whatever fails, the path holds all the old bytes or all the new."""
    partial = path.with_name(partial_name)
    partial.unlink(missing_ok=True)
    try:
        with partial.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
