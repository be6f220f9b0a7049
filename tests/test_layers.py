"""Imports run down the layers only."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "erduck"
LAYERS = [
    "__init__ __main__ dbt shell",
    "bridge",
    "inspection",
    "indexes",
    "pipeline",
    "matching",
    "selection",
    "generators neural",
    "profiles",
    "filtering",
    "clustering",
    "execution hashing pairs",
    "arrays packing sorting store",
    "spilling",
    "file_allocator",
    "compiled",
    "kernel_cache options runtime tables",
    "errors",
]
DEPTHS = {part: depth for depth, parts in enumerate(LAYERS) for part in parts.split()}


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, part, (prefix + alias.name).split(".")) for alias in node.names)


def test_no_module_imports_from_a_layer_above_it():
    ours = [(path, part, name[1]) for path, part, name in imports() if name[0] == "erduck" and len(name) > 1]
    assert len(ours) > 500
    assert [(path.name, used) for path, part, used in ours if DEPTHS[used] < DEPTHS[part]] == []


def test_only_the_ways_in_import_duckdb():
    assert {part for _, part, name in imports() if name[0] == "duckdb"} == {"__init__", "bridge", "shell"}
