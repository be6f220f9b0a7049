"""Installs erduck and its checkers under .venv, then runs ruff, mypy and the tests. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Pinned, so that a new release cannot fail an unchanged tree. Apart, as mypy and dbt need different pathspecs.
LINTERS = ["mypy==2.5.0", "ruff==0.17.8"]


def environment(folder: Path, *requirements: str) -> Path:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    run(python, "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)
    return python


def run(python: Path, module: str, *arguments: str) -> None:
    print(module, *arguments, flush=True)
    if status := subprocess.call([python, "-m", module, *arguments], cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    project = environment(ROOT / ".venv", "--editable", ".[test]")
    linters = environment(ROOT / ".venv" / "linters", *LINTERS)
    run(linters, "ruff", "check")
    run(linters, "ruff", "format", "--check")
    run(linters, "mypy", "--python-executable", str(project))
    run(project, "pytest", *sys.argv[1:])
