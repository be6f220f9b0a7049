"""Where Numba keeps the compiled kernels.

Numba watches only a kernel's own file, but a kernel also holds other files' subroutines and constants. So each module
gets a folder that is named by all the source that it depends on.
"""

import atexit
import functools
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs

_PACKAGE = Path(__file__).parent
_settings: Any = numba.config


@contextmanager
def caching(module: str) -> Iterator[bool]:
    """Kernels that are declared meanwhile are cached in that module's folder. Yields whether there is one."""
    folder, before = _folder(module), _settings.CACHE_DIR
    _settings.CACHE_DIR = str(folder) if folder else before
    try:
        yield folder is not None
    finally:
        _settings.CACHE_DIR = before


def discard(module: str, kernel: str) -> None:
    if folder := _folder(module):
        for file in folder.glob(f"*/*.{kernel}-*"):
            file.unlink(missing_ok=True)


def is_first_compilation() -> bool:
    """True once for each version of the kernels."""
    if (root := _root()) is None:
        return True
    try:
        (root / f"announced-{_fingerprint('erduck.matching.fast.compare'):08x}").touch(exist_ok=False)
    except OSError:
        return False
    return True


@functools.cache
def _folder(module: str) -> Path | None:
    if (root := _root()) is None:
        return None
    folder = root / f"{module}-{_fingerprint(module):08x}"
    if not folder.exists():
        for stale in root.glob(f"{module}-*"):
            shutil.rmtree(stale, ignore_errors=True)
    return folder if _is_writable(folder) else None


@functools.cache
def _root() -> Path | None:
    """Numba reads only a cache that it can also write to, so a read-only one, as in a container, is copied."""
    own = f"kernels-{zlib.crc32(bytes(_PACKAGE)):08x}"
    given = [Path(folder, own) for folder in [os.environ.get("NUMBA_CACHE_DIR")] if folder]
    roots = [*given, _PACKAGE / "__pycache__" / "kernels", platformdirs.user_cache_path("erduck") / own]
    root = next(filter(_is_writable, roots), None)
    with suppress(OSError):
        if root is None:
            root = Path(tempfile.mkdtemp(prefix="erduck-"))
            atexit.register(shutil.rmtree, root, ignore_errors=True)
        for read_only in roots[: roots.index(root) if root in roots else None]:
            if read_only.is_dir() and not any(root.iterdir()):
                for file in read_only.glob("*/*/*"):
                    (copy := root / file.relative_to(read_only)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
    return root


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK | os.X_OK) and folder.is_dir()


@functools.cache
def _fingerprint(module: str) -> int:
    """Of a module's source and that of the modules that it takes compiled code or constants from."""
    path = _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    if b"erduck.compiled import" not in source:
        return zlib.crc32(source)
    imported = re.findall(r"^from (erduck\.[\w.]+) import", source.decode(), re.MULTILINE)
    return zlib.crc32(source + bytes(str([*map(_fingerprint, imported)]), "ascii"))
