"""Compiled kernels are cached, and a cache that cannot be used never stops a query."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
HASH = "from erduck import arrays, hashing; print(hashing.hash_texts(arrays.text_array(['a'])))"


@pytest.fixture
def site(tmp_path):
    shutil.copytree(ROOT / "erduck", tmp_path / "erduck", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(folder, script=HASH, **variables):
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": ""} | variables
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.count("once per install")


def test_a_cut_cache_file_is_compiled_again_and_the_notice_comes_once(site):
    hashed, notices = run(site)
    assert notices == 1
    for pattern, size in (("*.nbi", 0), ("*.nbc", 200)):
        (file,) = site.rglob(pattern)
        file.write_bytes(file.read_bytes()[:size])
        assert [run(site), run(site)] == [(hashed, 0)] * 2


def test_a_change_to_inlined_code_reaches_the_kernel(site):
    hashed = run(site)[0]
    source = site / "erduck" / "compiled.py"
    source.write_text(source.read_text().replace("0xC2B2AE3D27D4EB4F", "0xC2B2AE3D27D4EB51"))
    assert run(site)[0] != hashed


def test_no_folder_need_be_writable(site):
    (site / "erduck" / "__pycache__").touch()  # a file, which even root cannot write into
    assert run(site, XDG_CACHE_HOME=str(site / "erduck" / "__pycache__"))[0] == run(ROOT)[0]


def test_the_compile_command_reaches_every_kernel():
    script = """
import importlib, pathlib, erduck.compiled, erduck.shell.warm_up
for path in pathlib.Path("erduck").rglob("*.py"):
    if "@kernel" in path.read_text():
        importlib.import_module(".".join(path.with_suffix("").parts))
erduck.shell.warm_up.compile_kernels()
print([function.__name__ for function, kernel in erduck.compiled.KERNELS.items() if not kernel.signatures])
print([function.__name__ for function, kernel in erduck.compiled.KERNELS.items() if len(kernel.signatures) > 2])"""
    assert run(ROOT, script)[0].split("\n") == ["[]", "[]", ""]
