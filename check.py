"""Installs erduck and its checkers under .venv, then runs ruff, mypy and the tests. Arguments go to pytest."""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Pinned, so that a new release cannot fail an unchanged tree. Apart, as mypy and dbt need different pathspecs.
LINTERS = ["mypy==2.5.0", "ruff==0.17.8"]
# These run once more with no extra installed, and with each dependency at its lowest declared version.
CORE_TESTS = [
    "tests/test_maintenance.py",
    "tests/test_inspection.py",
    "tests/bridge/test_statements.py",
    "tests/indexes/test_changes.py",
]
SIDE_BY_SIDE = ["--numprocesses=2", "--dist=loadfile"]
TEST_TOOLS = ["hypothesis", "pytest", "pytest-timeout"]


def environment(folder: Path, *requirements: str) -> Path:
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    run(python, "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)
    return python


def lowest_versions() -> list[str]:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    return [requirement.replace(">=", "==") for requirement in declared]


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
    run(project, "erduck", "--compile")  # once, and not in both processes
    run(project, "pytest", *(sys.argv[1:] or SIDE_BY_SIDE))
    if not sys.argv[1:]:
        bare = environment(ROOT / ".venv" / "bare", "--editable", ".", *lowest_versions(), *TEST_TOOLS)
        run(bare, "pytest", *CORE_TESTS)
