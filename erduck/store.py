"""erduck's folder: named items, each a folder of files and a manifest that vouches for them.

Files are named by their content and the manifest is replaced last, so a reader sees an item whole or not at all.
"""

import errno
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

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


class DiskFault(ErduckError):
    """erduck's folder cannot be read or written."""


def require_external_access() -> None:
    if not current().external_access:
        raise ErduckError(
            "Indexes, the library and the language models are files and downloads, which this connection forbids "
            "(enable_external_access is false). Linking with the matchers 'fast' and 'zeroer' needs neither."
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
class Store:
    """The items of one kind. Names ignore letter case, as some file systems do."""

    folder: str
    noun: str
    drop_function: str
    is_private: bool = False  # only their owner may read them

    def names(self) -> list[str]:
        with self.reporting_disk_faults():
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
        files = {f"{Path(file).stem}-{digest(data)}{Path(file).suffix}": data for file, data in item.files.items()}
        with self.reporting_disk_faults():
            for file, data in files.items():
                write_whole(self._made_folder(name) / file, data)
        self.commit(name, item.facts, [*files])
        self.sweep(name)

    @contextmanager
    def new_file(self, name: str, file: str) -> Iterator[BinaryIO]:
        with _durable(self._made_folder(name) / file, self.is_private) as stream:
            yield stream

    def commit(self, name: str, facts: dict[str, Any], files: list[str]) -> None:
        """Make those files the item. The caller holds its lock."""
        body = {"facts": facts, "files": sorted(files)}
        manifest = json.dumps({"format": FORMAT_VERSION, "digest": digest(body), **body}, indent=1).encode()
        with self.reporting_disk_faults():
            folder = self._made_folder(name)
            _sync_folder(folder)
            write_whole(folder / MANIFEST, manifest, is_private=self.is_private)
            _sync_folder(folder)

    def sweep(self, name: str) -> None:
        """Delete the files that the manifest does not list: old ones, and those of a writer that failed."""
        with suppress(Damaged, DiskFault), self.reporting_disk_faults():
            listed = (self._manifest(name) or {}).get("files", [])
            for leftover in self.path(name).glob("*"):
                if leftover.name not in listed and _FILE.fullmatch(leftover.name):
                    with suppress(OSError):
                        leftover.unlink()
            self._report_leftovers(name, listed)

    def _report_leftovers(self, name: str, listed: list[str]) -> None:
        """Windows refuses to delete a file that is mapped. The change has been made all the same."""
        if any(file.name not in listed and _FILE.fullmatch(file.name) for file in self.path(name).glob("*")):
            notify(f"old files of the {self.noun} {name!r} are still in use; its next change or drop deletes them")

    def _made_folder(self, name: str) -> Path:
        folder = self.path(name)
        if folder.is_symlink():
            folder.unlink()
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.mkdir(0o700 if self.is_private else 0o777)
            _sync_folder(folder.parent)
        return folder

    def drop(self, name: str) -> bool:
        """Remove an item, damaged or not, and say whether there was one."""
        folder = self.path(name)
        with self.locked(name), self.reporting_disk_faults():
            existed = (folder / MANIFEST).exists()
            if folder.is_symlink():
                folder.unlink()
            elif folder.exists():
                (folder / MANIFEST).unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                self._report_leftovers(name, [])
            return existed

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Keep other writers of this name waiting. The system frees the lock of a killed process."""
        lock = filelock.FileLock(home() / "locks" / f"{self.folder}-{self.path(name).name}")
        while not lock.is_locked:
            checkpoint()
            with self.reporting_disk_faults(), suppress(filelock.Timeout):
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
            self._check_system(error)
            raise self.damaged(name, f"its content cannot be read ({first_line(error)})") from error

    def _check_system(self, error: Exception) -> None:
        """A read that the system refused says nothing against the item."""
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT, errno.EISDIR, errno.EINVAL):
            with self.reporting_disk_faults():
                raise error

    def damaged(self, name: str, cause: str) -> Damaged:
        return Damaged(
            f"The {self.noun} {name!r} in {home()} is damaged: {cause}. "
            f"Remove it with CALL {self.drop_function}({name!r}) and make it again."
        )

    def path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise ErduckError(
                f"{name[:100]!r} cannot name a {self.noun}. "
                "Use 1 to 100 letters, digits and underscores, with dots or hyphens only between them."
            )
        return home() / self.folder / name.lower()

    def _manifest(self, name: str) -> dict[str, Any] | None:
        try:
            manifest = json.loads((self.path(name) / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT_VERSION:
                raise ErduckError(
                    f"The {self.noun} {name!r} has format version {manifest['format']}, and this erduck reads "
                    f"up to version {FORMAT_VERSION}. Upgrade erduck."
                )
            body = {"facts": dict(manifest["facts"]), "files": [str(file) for file in manifest["files"]]}
            if manifest["digest"] != digest(body):
                raise self.damaged(name, f"{MANIFEST} has changed since it was written")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            self._check_system(error)
            raise self.damaged(name, f"{MANIFEST} cannot be read") from error
        return body

    def _read_file(self, name: str, file: str) -> tuple[str, bytes]:
        parts = _FILE.fullmatch(file)
        if not parts:
            raise self.damaged(name, f"{MANIFEST} lists {file[:100]!r}, which is not one of its files")
        try:
            data = (self.path(name) / file).read_bytes()
        except OSError as error:
            self._check_system(error)
            raise self.damaged(name, f"{file} cannot be read") from error
        if digest(data) != parts["digest"]:
            raise self.damaged(name, f"{file} has changed since it was written")
        return parts["stem"] + parts["suffix"], data

    @contextmanager
    def reporting_disk_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else first_line(error)
            raise DiskFault(
                f"erduck cannot use its folder {home()}: {cause}. Set ERDUCK_HOME to a writable folder."
            ) from error


def write_whole(path: Path, data: bytes, partial_name: str = ".partial", is_private: bool = False) -> None:
    """Whatever fails, the path holds all the old bytes or all the new."""
    partial = path.with_name(partial_name)
    partial.unlink(missing_ok=True)
    try:
        with _durable(partial, is_private) as file:
            if path.is_file():
                shutil.copymode(path, partial)
            file.write(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _durable(path: Path, is_private: bool) -> Iterator[BinaryIO]:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if is_private else 0o666)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
