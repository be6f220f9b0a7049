"""Checks an index's files against the checksums in its manifest, once for as long as a file stays untouched."""

import mmap
import zlib
from pathlib import Path

from erduck.runtime import in_chunks
from erduck.store import digest

_BLOCK = 1 << 26
_MOST_KNOWN = 1_000

Stamp = tuple[Path, int, int, int]
_known: dict[Stamp, str] = {}


def checksum(path: Path) -> str:
    """A file that has not changed since it was last read is not read again."""
    status = path.stat()
    stamp = (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if (found := _known.get(stamp)) is None:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        found = _known[stamp] = digest(in_chunks(lambda start, stop: _crc(path, start, stop), status.st_size, _BLOCK))
    return found


def _crc(path: Path, start: int, stop: int) -> int:
    if start == stop:
        return 0
    with (
        path.open("rb") as file,
        mmap.mmap(file.fileno(), stop - start, access=mmap.ACCESS_READ, offset=start) as block,
    ):
        return zlib.crc32(block)
