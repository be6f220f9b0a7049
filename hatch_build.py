"""Compiles the shell's extension during a build. Without a C compiler, the package is built without it."""

import os
import platform
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

EXTENSION = "erduck/shell/erduck.duckdb_extension"


class ExtensionHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        target = Path(self.root, EXTENSION)
        try:
            library = compiled(target.with_name("shim.c"))
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"Building erduck without its shell, whose extension did not compile: {error}")
            return
        # A new file, because a running shell may have the old one mapped.
        target.unlink(missing_ok=True)
        target.write_bytes(library + footer())
        build_data["artifacts"].append(EXTENSION)
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")


def compiled(source: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        if sys.platform == "win32" and "CC" not in os.environ:
            command = ["cl", "/nologo", "/O2", "/std:c11", "/LD", str(source), "/Fe:shim.dll"]
        else:
            compiler = compiler_command(os.environ.get("CC", "cc"))
            command = [*compiler, "-O2", "-shared", "-fPIC", "-pthread", str(source), "-o", "shim.dll"]
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "shim.dll").read_bytes()


def compiler_command(text: str) -> list[str]:
    """A backslash is part of a Windows path, and an unquoted path may hold spaces."""
    return [text] if Path(text).is_file() else shlex.split(text.replace("\\", "\\\\"))


def footer() -> bytes:
    """The metadata that DuckDB reads from an extension's last 512 bytes, ending in an empty signature."""
    system = {"darwin": "osx", "win32": "windows"}.get(sys.platform, platform.system().lower())
    machine = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "amd64"
    libc = "_musl" if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "") else ""
    format_version, c_api_version = "4", "v1.5.6"
    fields = ["", "", "", "C_STRUCT", "", c_api_version, f"{system}_{machine}{libc}", format_version]
    return b"".join(field.encode().ljust(32, b"\0") for field in fields) + bytes(256)
