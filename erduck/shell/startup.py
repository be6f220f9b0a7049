"""The SQL that loads erduck into a client other than Python's."""

import contextlib
import os
import zlib
from pathlib import Path

import platformdirs

from erduck.bridge.sql_text import SQL_FOLDER, literal
from erduck.errors import ErduckError

_PACKAGE = Path(__file__).parent.parent
EXTENSION = _PACKAGE / "shell" / "erduck.duckdb_extension"


def loading_sql(keep_unsigned: bool = False) -> str:
    if not EXTENSION.exists():
        raise ErduckError(
            "The shell needs erduck's C extension, which could not be compiled when erduck was installed. Install "
            "a C compiler (gcc, clang, or the Visual Studio build tools), then reinstall erduck with pip's options "
            "--force-reinstall --no-cache-dir. erduck.connect() in Python works without it."
        )
    lock = "" if keep_unsigned else "SET allow_unsigned_extensions = false;\n"
    return f"LOAD {literal(str(EXTENSION))};\n{lock}{_cached_macros()}"


def _cached_macros() -> str:
    """Writing the macros imports NumPy and Arrow, which would delay every prompt."""
    sources = sorted([*SQL_FOLDER.glob("*.sql"), *_PACKAGE.glob("bridge/**/*.py"), _PACKAGE / "options.py"])
    stamp = f"-- erduck {zlib.crc32(b''.join(source.read_bytes() for source in sources)):08x}\n"
    cache = platformdirs.user_cache_path("erduck") / f"macros-{zlib.crc32(bytes(_PACKAGE)):08x}.sql"
    with contextlib.suppress(OSError, UnicodeError):
        if (cached := cache.read_text(encoding="utf-8")).startswith(stamp) and cached.endswith(stamp):
            return cached

    from erduck.bridge.macros import script

    macros = stamp + script() + stamp
    with contextlib.suppress(OSError):
        cache.parent.mkdir(parents=True, exist_ok=True)
        draft = cache.with_suffix(f".{os.getpid()}")
        draft.write_text(macros, encoding="utf-8")
        draft.replace(cache)
    return macros
